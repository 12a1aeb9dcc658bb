import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from helpers import NEWS, PROSE, conllu, write

import evalkit
from evalkit.corpora.corpus import Column
from evalkit.metrics.by_tag import confusion_counts, precision_and_recall
from evalkit.reports.comparison import comparisons_of
from evalkit.reports.sections.suspect_gold import suspects
from evalkit.reports.sections.votes import best_of_each_size

HOSTILE = {
    "NN": "<script>",
    "ART": "$\\frac{$",
    "ADJA": '#read("x")',
    "VVFIN": "=1+1",
    "APPR": "Ἀθῆναι",
    "ADV": "مَجمُوعَةٌ",
}
PLANTED = "\tin\tin\tADP\tKON\t"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A run on a corpus with hostile tags and one planted error. Its store and its corpora are gone."""
    home = tmp_path_factory.mktemp("report")
    for path in (NEWS, PROSE):
        text = path.read_text().replace("\tMüller\t", "\t</script><img/src=x>\x1b\t")
        text = text.replace("\tin\tin\tADP\tAPPR\t", PLANTED, path == PROSE)
        for tag, hostile in HOSTILE.items():
            text = text.replace(f"\t{tag}\t", f"\t{hostile}\t")
        write(home / "gone" / path.name, text)
    scenario = """pos = "xpos"\ntasks = ["pos", "joint", "pipeline", "lemma"]\nfolds = 2
        systems = ["lookup", "tnt", "tree", "lemmagen", "lat", "=vote"]
        options."=vote" = { system = "vote", of = ["tnt", "tree", "lookup"] }
        evaluations = [{ corpus = "news.conllu", test = "prose.conllu" }]"""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVALKIT_HOME", str(home / "gone"))
        evalkit.run(write(home / "gone" / "s.toml", scenario), out=home / "run", jobs=1)
    shutil.rmtree(home / "gone")
    return home / "run"


def test_the_page_is_whole_and_loads_nothing(folder):
    page = (folder / "report.html").read_text()
    assert not re.search(r'(src|href)="(?!#|data:)', page)
    assert page.count("<script") == page.count("</script") == 2 and "<img/" not in page
    assert page.index("out of domain") < page.index('<section id="corpora"')
    for name in (
        "accuracy-against-time",
        "oov-drop",
        "spread",
        "error-graph-2-pos-all",
        "pipeline-against-joint",
        "combined",
        "votes-2-pos",
        "slices-1-lemma",
        "lemma-errors-2-lemma-1",
        "conventions-2-lemma",
        "signature",
        "reliability",
        "tag-scores-2-pos-1",
    ):
        assert f"/{name}." in page


def test_corpus_text_stays_text_in_figures_csv_and_latex(folder):
    texts = " ".join(ElementTree.parse(folder / "figures" / "confusions-2-pos.svg").getroot().itertext())
    assert all(tag in texts for tag in ("<script>", "=1+1", '#read("x")'))
    for file in folder.rglob("*.csv"):
        with file.open(encoding="utf-8-sig") as stream:
            assert not [cell for row in csv.reader(stream) for cell in row if cell.startswith(("=", "@", "+"))]
    latex = "".join(file.read_text() for file in folder.glob("tables/confusions*.tex"))
    assert r"\#read(" in latex and r"{\char36}$\backslash$frac\{{\char36}" in latex


def test_corpus_text_stays_text_in_the_pdf(folder):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    text = subprocess.check_output(["pdftotext", folder / "report.pdf", "-"], text=True)
    assert all(word in text for word in ("<script>", "$\\frac{$", '#read("x")', "=1+1", "Ἀθῆναι", "Signature"))


def test_an_unfinished_run_is_drawn_from_its_folder_alone(folder, cli):
    manifest = Path(shutil.copytree(folder, "copy"), "data", "run.json")
    saved = json.loads(manifest.read_text())
    for outcome in saved["outcomes"]:
        if outcome["task"] != "pos" or (outcome["system"], outcome["fold"]) == ("tnt", 2):
            outcome["answer"] = None
    manifest.write_text(json.dumps(saved))
    cli("report", "copy")
    assert "This run is unfinished" in Path("copy/report.html").read_text()
    assert "tnt" not in Path("copy/tables/accuracy-1.csv").read_text()
    assert not list(Path("copy/tables").glob("*lemma*"))


@pytest.mark.filterwarnings("error")
def test_scores_by_tag_have_known_values_and_skip_words_without_annotation():
    gold = Column.of(["N", "N", "N", "N", "V", "V", "A", "", ""])
    predicted = Column.of(["N", "N", "X", "", "V", "N", "V", "N", "Z"])
    scores = precision_and_recall(gold, predicted)
    nan = float("nan")
    assert scores.index.tolist() == ["N", "V", "A", "X"]
    assert scores.to_numpy().ravel().tolist() == pytest.approx(
        [200 / 3, 50, 400 / 7, 4, 50, 50, 50, 2, nan, 0, 0, 1, 0, nan, 0, 0], nan_ok=True
    )
    assert confusion_counts(gold, predicted, ["V", "N"]).to_numpy().tolist() == [[1, 1], [0, 2]]


@pytest.mark.parametrize("task", ["pos", "joint"])
def test_the_report_has_the_scores_of_each_pos_tag(task):
    noun, verb = ("cat", "_", "NOUN", "_", "Number=Sing"), ("runs", "_", "VERB", "_", "Mood=Ind")
    write("train.conllu", conllu([noun, verb], [verb, noun], [noun]))
    write("test.conllu", conllu([noun, noun, noun, verb, ("cat", "_", "ADJ", "_", "Degree=Pos")]))
    evalkit.run(train="train.conllu", test="test.conllu", systems="lookup", tasks=task, out="out", jobs=1)
    assert Path(f"out/tables/tag-scores-1-{task}-1.csv").read_text("utf-8-sig").splitlines() == [
        "tag,precision,recall,F1,support",
        "NOUN,75.0,100.0,85.7143,3",
        "ADJ,,0.0,0.0,1",
        "VERB,100.0,100.0,100.0,1",
    ]


def test_the_bins_of_the_reliability_diagram_add_up_to_the_calibration_table(folder):
    bins = pd.read_csv(folder / "tables" / "reliability.csv")
    bins["model"] = bins["model"].str.removeprefix("'")  # the CSV file guards the name =vote
    for row in evalkit.Run(folder).calibration.itertuples():
        of_row = bins[(bins["model"] == f"{row.system}, {row.task}") & (bins["evaluation"] == row.evaluation)]
        means = of_row[["mean confidence", "accuracy"]].T @ of_row["words"] / of_row["words"].sum()
        assert means.tolist() == pytest.approx([row.confidence, row.accuracy], abs=1e-3)


def test_drawing_repeats_itself_and_leaves_matplotlib_as_it_was(folder):
    shutil.copytree(folder, "copy")
    script = """if True:
        import matplotlib, evalkit
        before = dict(dict.items(matplotlib.rcParams))
        evalkit.report("copy")
        from matplotlib import pyplot
        assert dict(dict.items(matplotlib.rcParams)) == before and not pyplot.get_fignums()"""
    environment = os.environ | {"MPLBACKEND": "module://a_backend_that_must_not_load"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    for figure in folder.glob("figures/*.svg"):
        assert Path("copy/figures", figure.name).read_text() == figure.read_text()


def test_only_drawing_imports_seaborn_and_scikit_learn():
    evalkit.run(train=NEWS, test=PROSE, systems="lookup", tasks="pos", out="out", jobs=1)
    script = """if True:
        import sys
        from evalkit.cli import main
        news, prose = sys.argv[1:]
        options = ["--train", news, "--tasks", "pos"]
        for command in (
            ["--help"],
            ["run", *options, "--test", prose, "--systems", "lookup", "--out", "out", "--jobs", "1"],
            ["train", "lookup", *options, "--out", "model"],
            ["tag", "model", prose, "-o", "tagged.conllu"],
            ["score", prose, "tagged.conllu"],
            ["check", news],
        ):
            assert not main(command, standalone_mode=False), command
            assert not {"matplotlib", "seaborn", "sklearn"} & sys.modules.keys(), command"""
    subprocess.run([sys.executable, "-c", script, NEWS, PROSE], check=True)


def comparison(folder, name):
    return next(found for found in comparisons_of(evalkit.Run(folder)) if found.id == name)


def test_a_planted_error_is_among_the_first_suspects(folder):
    compared = comparison(folder, "2-pos")
    (word,) = [
        word for word in suspects(compared)[:3] if (compared.text.forms[word], compared.gold[word]) == ("in", "KON")
    ]
    assert PROSE.read_text().splitlines()[compared.test_data.lines[word] - 1].split("\t")[1] == "in"


def test_votes_are_scored_on_sentences_that_did_not_choose_them(folder, monkeypatch):
    compared, asked = comparison(folder, "2-pos"), []

    def choose(answers, gold):
        asked.append((answers == gold).sum(1))
        return {1: [len(asked) - 1]}

    monkeypatch.setattr("evalkit.reports.sections.votes.best_votes", choose)
    assert best_of_each_size(compared)["accuracy"][0] == pytest.approx(
        100 * (asked[1][0] + asked[0][1]) / len(compared.gold)
    )
