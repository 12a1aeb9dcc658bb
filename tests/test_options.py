"""An option takes effect as it was given, or evalkit says that it does not."""

import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from helpers import NEWS, PROSE, conllu, contents, demo, figures, load, plan, run, write

import evalkit
from evalkit import InputError
from evalkit.training import registry

LETTERS = "form,pos\nGröße,NOUN\nfür,ADP\n"


@pytest.fixture
def letters():
    return write("letters.csv", LETTERS.encode("cp1252"))


def test_a_bare_encoding_never_garbles_a_file_in_utf8(cli, letters):
    assert "--encoding letters.csv=cp1252" in cli("run", "--train", "demo-news", "--test", "letters.csv", code=1).stderr
    with pytest.raises(InputError, match=r"news.conllu is valid UTF-8.*--encoding PATH=cp1252"):
        run(train="demo-news", test=letters, encoding="cp1252")
    assert load(letters, encoding="cp1252").sentences() == [["Größe", "für"]]
    assert load(write("ascii.csv", "form,pos\na,X\n"), encoding="cp1252").sentences() == [["a"]]


@pytest.mark.parametrize(
    "encoding",
    ["letters.csv=cp1252", ["utf-8", "./letters.csv=cp1252"], {"letters.csv": "cp1252"}, ["cp1252", "demo-news=utf-8"]],
)
def test_a_reading_option_may_name_its_path(letters, encoding):
    wanted = figures(run(train="demo-news", test=write("clean/letters.csv", LETTERS)))
    assert figures(run(train="demo-news", test="letters.csv", encoding=encoding)) == wanted


def test_an_option_that_names_its_path_is_always_obeyed(cli):
    path = write("a=b.csv", LETTERS)
    assert load(path, encoding=f"{path}=cp1252").sentences() == [["GrÃ¶ÃŸe", "fÃ¼r"]]
    with pytest.raises(InputError, match=r"other\.csv is none of the inputs"):
        load(path, encoding=f"{write('other.csv', '')}=cp1252")
    cli("train", "lookup", "--train", NEWS, "--out", "m")
    assert "Ã" in cli("tag", "m", "--encoding", "stdin=latin-1", stdin="für".encode()).stdout


def test_columns_and_formats_for_single_files_of_a_folder():
    (
        write("c/a.txt", "NN\tHaus\tNom\n"),
        write("c/b.txt", "Baum/NN\n"),
        write("c/c.conll", conllu([("Hof", "_", "_", "NN")])),
    )
    corpus = load("c", columns="c/a.txt=xpos,form,Case=", format="c/b.txt=slash")
    assert contents(corpus)["form"] == [["Haus"], ["Baum"], ["Hof"]] and corpus["feats"][0] == "Case=Nom"
    assert load("c/a.txt", columns="xpos,form,Case=")["feats"][0] == "Case=Nom"
    assert load("c/c.conll", columns="form,xpos").sentences() == [["Hof"]]


def test_bare_columns_do_not_swap_those_of_a_header():
    path = write("a.tsv", "form\tlemma\txpos\nHäuser\tHaus\tNN\n")
    with pytest.raises(InputError, match="its header has that elsewhere"):
        load(path, columns="form,xpos,lemma")
    assert load(path, columns=f"{path}=form,xpos,lemma")["xpos"][0] == "Haus"


def test_an_added_corpus_keeps_each_files_options(letters):
    write("c/a.csv", letters.read_bytes()), write("c/b.conllu", conllu([("süß", "0", "ADJ")]))
    evalkit.add_corpus("mine", "c", encoding="c/a.csv=cp1252", missing="0")
    layers = evalkit.check("mine").layers.set_index("layer")
    assert layers.loc["form", "most_frequent"] == "Größe für süß" and "lemma" not in layers.index


def test_lists_are_parsed_alike_everywhere(cli):
    assert evalkit.check(write("a.txt", "a\tb\n"), columns="form,xpos").layers["layer"].tolist() == ["form", "xpos"]
    write("s.toml", f"corpus = '{NEWS}'\nsystems = 'lookup, tnt'\ntasks = 'POS'")
    assert figures(run("s.toml")) == figures(run(corpus=NEWS, systems="lookup,tnt", tasks=["pos"]))
    with pytest.raises(InputError, match="Did you mean 'columns'"):
        evalkit.check("a.txt", column="form")
    assert "--folds" in cli("run", "--corpus", NEWS, "--folds", "0", code=2).stderr


def test_train_refuses_a_task_that_it_cannot_do_and_names_options_that_it_ignores(cli):
    assert (
        "crf cannot be trained for lemma"
        in cli("train", "crf", "--train", NEWS, "--tasks", "joint,lemma", "--out", "m", code=1).stderr
    )
    assert not Path("m").exists()
    assert "Left out of the scenario's tasks" in cli("train", "tnt", "--scenario", "demo", "--out", "m").stderr
    assert "lexicons is ignored" in cli("train", "tnt", "--train", NEWS, "--lexicon", PROSE, "--out", "m").stderr
    assert plan(corpus=NEWS, systems="tnt", tasks="pos,lemma").notes == [
        "`lemma` is left out: none of these systems does it."
    ]


def test_test_data_on_the_command_line_keeps_the_scenarios_training_data():
    write(
        "s.toml", f"systems = 'lookup'\nevaluations = [{{ corpus = '{NEWS}' }}, {{ train = '{NEWS}', test = 'gone' }}]"
    )
    assert [one.name for one in run("s.toml", test=PROSE).manifest.evaluations] == ["news", "news → prose"]
    write("t.toml", f"systems = 'lookup'\ntrain = 'gone'\ntest = '{PROSE}'")
    assert [one.name for one in run("t.toml", train=NEWS).manifest.evaluations] == ["news → prose"]
    assert [one.name for one in run("t.toml", corpus=NEWS).manifest.evaluations] == ["news"]
    assert set(evalkit.train("lookup", scenario="s.toml", train=PROSE, out="m").forms) == set(
        demo("prose").forms.vocabulary
    )


def test_lat_with_a_tagger_uses_its_lexicon():
    forms = {*zip(demo().forms.strings(), demo()["lemma"].strings(), strict=True), ("ward", "werden")}
    write("lexicon.tsv", "form\tlemma\n" + "".join(f"{form}\t{lemma}\n" for form, lemma in sorted(forms)))
    write("s.toml", "options.lat.tagger = 'tnt'")
    lemmas = [
        evalkit.train("lat", scenario="s.toml", train=NEWS, lexicons=lexicon, out="m").tag([["ward"]])["lemma"][0]
        for lexicon in (None, "lexicon.tsv")
    ]
    assert lemmas[0] != lemmas[1] == "werden"


OPTIONS = """
from dataclasses import field
from pathlib import Path
import evalkit

class Typed(evalkit.SimpleTagger):
    name = "typed"
    flag: bool | None = None
    sizes: tuple[int, ...] = (1, 2)
    file: Path | None = None
    names: list[str] = field(default_factory=list)

    def train(self, sentences, tags): return None
    def tag(self, learned, words):
        return [f"{self.flag}:{type(self.sizes).__name__}:{isinstance(self.file, Path)}"] * len(words)
"""


@pytest.mark.parametrize(
    ("options", "tag"),
    [("flag = false, sizes = [3], names = ['a'], file = 'p.py'", "False:tuple:True"), ("", "None:tuple:False")],
)
def test_a_plugins_options_keep_their_values_and_types(monkeypatch, options, tag):
    monkeypatch.setattr(registry, "_registered", {})
    write("p.py", OPTIONS)
    write(
        "s.toml",
        f"corpus = '{NEWS}'\nplugins = 'p.py'\ntasks = 'pos'\nsystems = 'typed'\noptions.typed = {{ {options} }}",
    )
    run("s.toml")
    evalkit.train("typed", scenario="out/train-pos.toml", out="again")
    for model in ("out/models/pos", "again"):
        assert evalkit.SavedModel.open(model, plugins=["p.py"]).tag([["a"]])["upos"][0] == tag


KEYS = """
from pathlib import Path
from evalkit.adapters.configuration import describe_for_key
from evalkit.training import registry
registry.load_plugins([Path("p.py")])
for name in ("crf", "tnt", "typed"):
    print(describe_for_key(registry.build(name))["evalkit code"])
from evalkit.support.compiler import version_of_kernels
print(version_of_kernels("evalkit.adapters.crf.cascade"))
"""


def test_stored_results_and_compiled_kernels_depend_on_the_code_that_made_them():
    for package in ("evalkit", "evalkit.adapters", "evalkit.corpora"):
        source = Path(import_module(package).__file__).parent
        shutil.copytree(
            source, package.replace(".", "/"), ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
        )
    write("p.py", "import helper\n" + OPTIONS), write("helper.py", "A = 1")

    def keys():
        return subprocess.check_output([sys.executable, "-c", KEYS], text=True).split()

    before = keys()
    write(
        "evalkit/adapters/linear/weights.py", Path("evalkit/adapters/linear/weights.py").read_text() + "\nEDITED = 1\n"
    )
    write("helper.py", "A = 22")
    assert [old != new for old, new in zip(before, keys(), strict=True)] == [True, False, True, True]
