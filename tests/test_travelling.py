"""A model as one file, its card, and what it must not give away."""

import gc
import hashlib
import json
import os
import pickle
import re
import shutil
import stat
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from helpers import NEWS, PROSE, ROOT, TINY_NETWORK, demo, load, run, untrained_encoder, write
from test_saved import ALL, unpacked

import evalkit
from evalkit import SavedModel
from evalkit.support.paths import without_folders

pytestmark = pytest.mark.filterwarnings("ignore::evalkit.UnreliableConfidence")
TEXT = "Der Zug fährt heute nicht. Wer zahlt?"


@pytest.fixture
def scratch(monkeypatch):
    """The folder for temporary files."""
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("scratch").absolute()))
    return Path("scratch")


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_one_file_does_all_that_the_folder_does(cli, scratch):
    folder = evalkit.train("lookup", train=NEWS, out="model")
    assert "Saved model.zip" in cli("train", "lookup", "--train", NEWS, "--out", "model.zip").stdout
    assert members("model.zip") == {
        f.relative_to("model").as_posix(): f.read_bytes() for f in folder.files if f.is_file()
    }
    shutil.rmtree("home")
    for command in (["tag", PROSE, "--confidence"], ["select", PROSE, "--words", 50]):
        assert cli(command[0], "model.zip", *command[1:]).stdout == cli(command[0], "model", *command[1:]).stdout
    assert cli("explain", "model.zip").stdout.splitlines()[1:] == cli("explain", "model").stdout.splitlines()[1:]
    assert SavedModel.open("model.zip").tag(TEXT).equals(folder.tag(TEXT))
    gc.collect()
    assert not list(scratch.iterdir())
    assert pickle.loads(pickle.dumps(SavedModel.open("model.zip"))).tag(TEXT).equals(folder.tag(TEXT))


def test_a_model_prints_without_its_vocabulary():
    shown = repr(evalkit.train("lookup", train=NEWS, out="m.zip"))
    assert "system='lookup'" in shown and len(shown) < 1000


def test_it_replaces_only_a_model_and_is_no_corpus_and_no_output(cli):
    write("texts/a.conllu", NEWS.read_bytes())
    for corpus in (PROSE, "texts", "texts"):
        model = evalkit.train("lookup", train=corpus, out="texts/m.zip")
    assert model.path == Path("texts/m.zip") and len(model.forms) == len(demo().forms.vocabulary)
    assert "would replace the input" in cli("tag", "texts/m.zip", PROSE, "-o", "texts/m.zip", code=1).stderr
    before = zipped(Path("corpus.zip"), {"a.conllu": "x"}).read_bytes()
    assert "holds no model" in cli("train", "lookup", "--train", NEWS, "--out", "corpus.zip", code=1).stderr
    assert Path("corpus.zip").read_bytes() == before


def test_a_damaged_or_foreign_archive_is_refused_by_its_name(cli, scratch):
    evalkit.train("lookup", train=NEWS, out="m.zip")
    whole, files = Path("m.zip").read_bytes(), members("m.zip")
    state = next(name for name in files if name.endswith("state.json"))
    flipped = bytearray(whole)
    flipped[200] ^= 0xFF
    cases = {
        write("cut.zip", whole[:-500]): "cannot be unpacked",
        write("flipped.zip", bytes(flipped)): "is damaged",
        write("text.zip", "hello"): "cannot be unpacked",
        zipped("corpus.zip", {"a.conllu": "x"}): "holds no model",
        zipped("two.zip", {f"{top}/{name}": files[name] for top in "ab" for name in files}): "holds 2 models",
        zipped("edited.zip", files | {state: "{}"}): "is damaged",
        zipped("lacking.zip", {"evalkit-model.json": files["evalkit-model.json"]}): "is damaged",
        zipped("json.zip", files | {"evalkit-model.json": "["}): "is damaged",
        zipped("clash.zip", files | {f"{state}/x": ""}): "cannot be unpacked",
        zipped("huge.zip", files | {"parts/zeros": bytes(2**26)}): "200 times its size",
        "absent.zip": "holds no model",
    }
    for path, cause in cases.items():
        for command in (["tag", path, PROSE], ["explain", path]):
            message = cli(*command, code=1).stderr
            assert cause in message and Path(path).name in message and "evalkit-model-" not in message, message


def test_only_a_models_own_files_are_unpacked(tmp_path, scratch):
    evalkit.train("lookup", train=NEWS, out="m.zip")
    link = zipfile.ZipInfo("model/parts/link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    strays = {"../../stray": "x", "model/stray": "x", str(tmp_path / "stray"): "x", link: str(tmp_path)}
    gc.collect()
    model = SavedModel.open(zipped("by hand.zip", {f"model/{n}": c for n, c in members("m.zip").items()} | strays))
    assert len(model.tag(TEXT)) == 9
    assert not [*tmp_path.rglob("stray"), *tmp_path.rglob("link")]


def test_the_card_of_a_trained_model():
    bank = write("bank/train.conllu", NEWS.read_bytes())
    write("bank/README.md", "# A treebank\nLicense: CC BY-SA 4.0\n")
    model = evalkit.train("lookup", train="bank", development=PROSE, out="m.zip")
    card, corpus = evalkit.explain(model.path), load(NEWS)
    for wanted in (
        f"training data: bank, {corpus.n_sentences} sentences, {len(corpus):,} words",
        "licence: CC BY-SA 4.0 (by the README.md in its folder)",
        f"train.conllu, {bank.stat().st_size:,} bytes, SHA-256 {hashlib.sha256(bank.read_bytes()).hexdigest()}",
        "development data: prose",
        "lemma: lookup, with calibrated confidence",
        f"upos: {len(corpus['upos'].vocabulary)} tags\n    {' '.join(sorted(corpus['upos'].vocabulary))}",
        f"xpos: {len(corpus['xpos'].vocabulary)} tags",
        "Case: Acc Dat Gen Nom",
        "Not measured",
        f"model format 2, python {sys.version.split()[0]}, evalkit ",
    ):
        assert wanted in card


def test_the_card_of_a_runs_model_has_its_own_accuracy_wherever_it_goes():
    finished = run(corpus=NEWS, folds=2, tasks="pos,lemma", pos="upos")
    SavedModel.open("out/models/best").copy_to("best.zip")
    shutil.move("out/models/lemma", "lemma")
    first = finished.results.query("fold == 1").set_index("task")
    lemmas = f"lemma: {first.accuracy['lemma']:.2f}% of {first.words['lemma']:,} words"
    trained_on = f"trained on {finished.manifest.evaluations[0].folds[0].train_words:,} annotated words"
    shutil.rmtree("out")
    for wanted in (lemmas, trained_on, "on news (in domain; number 1 of 2"):
        assert wanted in evalkit.explain("lemma") and wanted in evalkit.explain("best.zip")
    assert f"upos: {first.accuracy['pos']:.2f}%" in evalkit.explain("best.zip")


@pytest.mark.parametrize("sample", ALL)
def test_older_models_have_a_card(sample):
    names = [name for name in unpacked(sample)["models"] if sample != "format-1" or name in ("lookup", "crf-resources")]
    for name in names:
        card = evalkit.explain(name)
        assert bool(re.search(r" (NN|NOUN) ", card)) == (SavedModel.open(name).fields != ["lemma"]), card
        if name.startswith("crf"):
            assert ("It holds a lexicon and word vectors" in card) == name.endswith("-resources")
    if Path("run").exists():
        results = evalkit.Run("run").results.query("task == 'pos' and test == 'prose'").set_index("system")
        card = evalkit.explain("run/models/pos")
        accuracy = results.accuracy[evalkit.Run("run").best["pos"].system]
        assert f"pos: {accuracy:.2f}%" in card and "the run's corpus: " in card


def test_the_card_of_a_network_that_went_on_names_its_base(monkeypatch):
    options = "[options.lemmatag]\n" + "".join(f"{k} = {v}\n" for k, v in TINY_NETWORK.items())
    scenario = write("s.toml", options + "epochs = 1\npartners = false")
    evalkit.train("lemmatag", scenario=scenario, train=NEWS, out="base.zip", tasks="pos", calibrate=False)
    once = write("once.toml", "[options.lemmatag]\nepochs = 1\nthreads = 1")
    evalkit.train("lemmatag", scenario=once, train=PROSE, from_model="base.zip", out="on.zip", calibrate=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    own, base = evalkit.explain("on.zip").split("It went on from")
    assert "prose.conllu" in own and "news.conllu" in base and "torch 2." in base


def assert_no_paths(model, tmp_path):
    """Each file, and the content of any that is an archive itself."""
    files = [file for file in Path(model).rglob("*") if file.is_file()]
    assert files
    for file in files:
        for content in members(file).values() if zipfile.is_zipfile(file) else [file.read_bytes()]:
            for secret in (
                tmp_path.name,
                tmp_path.parent.name,
                "private place",
                ROOT,
                sys.prefix,
                Path.home() / ".cache",
            ):
                assert os.fsencode(secret) not in content, (file, secret)


def test_no_file_of_a_model_holds_a_path(tmp_path):
    def private(name, content):
        return str(write(f"private place/deep/{name}", content))

    forms = demo().forms.vocabulary[:50]
    given = {
        "lexicons": [private(f"{name}/lexicon.tsv", "form\ttag\tlemma\nZüge\tNN\tZug\n") for name in "ab"],
        "vectors": private("v.vec", "".join(f"{form} {n % 7} {n % 3} 1\n" for n, form in enumerate(forms))),
        "unlabelled": private("text.txt", TEXT * 5),
    }
    corpora = [private(f"{name}/corpus.conllu", path.read_bytes()) for name, path in (("a", NEWS), ("b", PROSE))]
    evalkit.train("crf,lat", train=corpora, out="model", **given)
    assert_no_paths("model", tmp_path)
    card = evalkit.explain("model")
    assert all(f"{role}: " in card for role in ("lexicon", "word vectors", "unlabelled text"))
    sweep = f"[sweeps.lat]\nlexicons = {json.dumps([[one] for one in given['lexicons']])}"
    tag_map = private("map.toml", '[pos]\nPAV = "PROAV"')
    finished = run(private("s.toml", sweep), train=corpora[0], test=corpora[1], tasks="lemma", map=tag_map)
    assert not finished.failed
    assert_no_paths("out/models", tmp_path)


def test_nor_does_that_of_an_encoder_in_a_race(tmp_path):
    pytest.importorskip("transformers")
    encoder = untrained_encoder(tmp_path / "private place" / "encoder")
    options = TINY_NETWORK | {"epochs": 1, "encoder": str(encoder)}
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in options.items())
    scenario = write("s.toml", f'[options.auto]\nof = ["transformer"]\n[options.transformer]\n{table}')
    evalkit.train("auto", scenario=scenario, train=NEWS, tasks="pos", out="model")
    assert_no_paths("model", tmp_path)
    assert "encoder: encoder" in evalkit.explain("model")


@pytest.mark.skipif(not shutil.which("opennlp"), reason="needs OpenNLP")
def test_nor_that_of_an_outside_program_which_is_found_all_the_same(tmp_path, monkeypatch):
    program = write(
        "private place/opennlp", f'#!/bin/sh\necho >> "{tmp_path}/calls"\nexec {shutil.which("opennlp")} "$@"'
    )
    program.chmod(0o755)
    scenario = write("s.toml", f"[options.opennlp]\npath = {json.dumps(str(program))}")
    model = evalkit.train("opennlp", scenario=scenario, train=NEWS, tasks="pos", out="model", calibrate=False)
    assert_no_paths("model", tmp_path)
    Path("calls").unlink()
    assert len(model.tag(TEXT)) == 9 and Path("calls").exists()
    assert "opennlp: OpenNLP" in evalkit.explain("model")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("/home/ann b/a.conllu", "a.conllu"),
        ("C:\\Users\\ann\\a.conllu", "a.conllu"),
        ("failed: '/home/ann/a.vec' or C:\\\\Users\\\\ann\\\\b", "failed: 'a.vec' or b"),
        ("de-gsd/train at 5 words/s, 1/2/3", "de-gsd/train at 5 words/s, 1/2/3"),
    ],
)
def test_folders_are_cut_from_names_and_messages(text, wanted):
    assert without_folders(text) == wanted
