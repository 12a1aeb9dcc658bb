import io
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pytest
from helpers import NEWS, PROSE, demo, write

import evalkit
from evalkit.cli import corpora as commands
from evalkit.corpora import catalogue
from evalkit.scenario.plan import make_plan
from evalkit.scenario.schema import BUILT_IN, Scenario


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Put a file on a mirror on the loopback interface."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "www"))
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    monkeypatch.setenv("EVALKIT_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield lambda url, content: write(tmp_path / "www" / unquote(url.partition("://")[2]), content)
    server.shutdown()
    server.server_close()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(name, content):
    buffer, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(content)
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def words(name):
    corpus = demo(name, 40)
    return zip(*(corpus.sentences(layer) for layer in ("form", "lemma", "pos", "joint")), strict=True)


def as_conll09(name, features=True, width=15):
    def row(s, n, form, lemma, pos, joint):
        cells = [f"{s}_{n}", form, lemma, "_", pos.replace("PAV", "PROAV" if features else "PAV"), "_"]
        return "\t".join([*cells, joint.partition("\t")[2].lower() if features else "_", *"_" * 8][:width]) + "\n"

    return "\n".join(
        "".join(row(s, n, *word) for n, word in enumerate(zip(*sentence, strict=True), 1))
        for s, sentence in enumerate(words(name), 1)
    )


def as_tiger_xml(name):
    def token(form, lemma, pos, joint):
        features = " ".join(
            '{}="{}"'.format(*f.lower().split("=")) for f in joint.partition("\t")[2].split("|") if "=" in f
        )
        return f"<t word='{form}' lemma='{lemma}' pos='{pos}' {features}/>"

    body = "".join(
        f"<s><graph><terminals>{''.join(map(token, *sentence))}</terminals></graph></s>\n" for sentence in words(name)
    )
    return f"<?xml version='1.0' encoding='ISO-8859-1'?>\n<corpus>{body}</corpus>".encode(
        "latin-1", "xmlcharrefreplace"
    )


def test_any_treebank_is_fetched_by_name_and_release(cli, serve):
    files = {
        "UD-r2.9/x-train.conllu": NEWS.read_text(),
        "UD-r2.9/x-train.txt": "Der Text.",
        "UD-r2.9/LICENSE.txt": "Be kind",
    }
    serve("https://github.com/UniversalDependencies/UD_Some-Bank/archive/refs/tags/r2.9.zip", zipped(files))
    assert "Be kind" in cli("corpora", "fetch", "UD_Some-Bank@2.9").stderr
    assert evalkit.check("UD_Some-Bank@2.9").files["words"].tolist() == [len(demo())]
    assert "answered 404" in cli("corpora", "fetch", "UD_Some-Bank@2.8", code=1).stderr


def test_a_download_with_the_wrong_checksum_leaves_nothing(cli, serve):
    serve(catalogue.ENTRIES["proiel"].files[0]["url"], NEWS.read_bytes())
    assert "checksum" in cli("corpora", "fetch", "proiel", code=1).stderr
    assert not list(catalogue.fetched_folder().iterdir())


def test_the_latin_corpora_match_their_checksums_and_each_other(cli, serve, real):
    for name in ("capitularies", "proiel"):
        for file in catalogue.ENTRIES[name].files:
            serve(file["url"], (real / "originals" / file["name"]).read_bytes())
        assert "Credit: " in cli("corpora", "fetch", name).stderr
    across = make_plan(Scenario.load("proiel-to-capitularies")).evaluations[1]
    assert across.tasks == ["pos", "joint", "pipeline", "lemma"]
    assert across.categories is None
    assert any("lacks punctuation" in note for note in across.notes)


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    folder = evalkit.add_corpus("mine", write("a.zip", zipped({"../../../a.conllu": PROSE.read_text()})))
    assert list(tmp_path.rglob("a.conllu")) == [folder / "a.conllu"]


def test_a_bad_file_does_not_replace_an_added_corpus(cli):
    cli("corpora", "add", "mine", write("mine.dat", "a\tb\tX\n"), "--columns", "form,lemma,xpos")
    assert "bad.conllu:1:" in cli("corpora", "add", "mine", write("bad.conllu", "oops\n"), code=1).stderr
    assert evalkit.check("mine").layers["layer"].tolist() == ["form", "lemma", "xpos"]
    assert "mine" in cli("list", "corpora").stdout


def test_without_a_terminal_tiger_is_never_downloaded(cli, serve):
    message = cli("run", "--scenario", "tiger-to-tgermacorp", code=1).stderr
    for wanted in (
        "evalkit corpora add tiger PATH",
        "evalkit corpora add tgermacorp PATH",
        "ims.uni-stuttgart.de",
        "gsd-to-lit",
        "demo",
    ):
        assert wanted in message


@pytest.mark.parametrize("answer", ["y", "n"])
def test_at_a_terminal_the_licence_is_shown_and_must_be_accepted(cli, serve, monkeypatch, answer):
    monkeypatch.setattr(commands, "_has_terminal", lambda: True)
    tiger = catalogue.ENTRIES["tiger"]
    serve(tiger.agreement, "<p>Research &amp; teaching only</p>")
    serve(tiger.files[0]["url"], tarred("tiger.conll09", as_conll09("news").encode()))
    assert "Research & teaching only" in cli("corpora", "fetch", "tiger", stdin=answer, code=int(answer == "n")).stderr
    assert ("tiger" in catalogue.available()) == (answer == "y")


@pytest.mark.parametrize(("tiger", "width"), [("t.tar.gz", 15), ("t.xml", 6)])
def test_tiger_to_tgermacorp_runs_on_the_users_copies(cli, tiger, width):
    content = as_tiger_xml("news") if tiger.endswith("xml") else tarred("tiger.conll09", as_conll09("news").encode())
    archive = {
        "TGermaCorp0.2_STTS.conll": as_conll09("prose", False, width),
        "other.conll": as_conll09("news"),
    }
    cli("corpora", "add", "tiger", write(tiger, content))
    cli("corpora", "add", "tgermacorp", write("tg.zip", zipped(archive)))
    output = cli("run", "--scenario", "tiger-to-tgermacorp", "--systems", "lookup", "--out", "out", "--jobs", 1).stdout
    results = pd.read_csv(Path("out/results.csv")).groupby("evaluation", sort=False)["task"].unique()
    assert results.map(list).to_dict() == {
        "tiger": ["pos", "joint", "pipeline", "lemma"],
        "tiger → tgermacorp": ["pos", "lemma"],
        "tiger → tgermacorp (sSTTS)": ["pos"],
    }
    assert "the test data has no features" in output and "Table 2 of Gleim et al. has 50,472" in output


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_scenario_names_known_corpora_and_maps(name, monkeypatch):
    monkeypatch.setattr(
        catalogue,
        "available",
        lambda: dict.fromkeys(catalogue.ENTRIES, NEWS) | {"demo-news": NEWS, "demo-prose": PROSE},
    )
    monkeypatch.setattr("evalkit.scenario.requests.refuse_shared_files", lambda *datasets: None)
    monkeypatch.setattr("evalkit.scenario.leaks.without_test_documents", lambda train, *_: (train, []))
    assert make_plan(Scenario.load(name)).systems["pos"]
