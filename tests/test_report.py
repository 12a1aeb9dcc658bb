import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import NEWS, PROSE, write

import evalkit
from evalkit.reports.comparison import comparisons_of
from evalkit.reports.sections.gold import suspects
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
    ):
        assert f"/{name}." in page


def test_corpus_text_stays_text_in_figures_csv_and_latex(folder):
    texts = " ".join(ElementTree.parse(folder / "figures" / "confusions-2-pos.svg").getroot().itertext())
    assert all(tag in texts for tag in ("<script>", "=1+1", '#read("x")'))
    for file in folder.rglob("*.csv"):
        with file.open(encoding="utf-8") as stream:
            assert not [cell for row in csv.reader(stream) for cell in row if cell.startswith(("=", "@", "+"))]
    latex = "".join(file.read_text() for file in folder.glob("tables/confusions*.tex"))
    assert r"\#read(\textquotedbl{}x\textquotedbl{})" in latex and r"\$\textbackslash{}frac\{\$" in latex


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


def comparison(folder, name):
    return next(c for c in comparisons_of(evalkit.Run(folder)) if c.id == name)


def test_a_planted_error_is_among_the_first_suspects(folder):
    own = comparison(folder, "2-pos")
    (word,) = [word for word in suspects(own)[:3] if (own.text.forms[word], own.gold[word]) == ("in", "KON")]
    assert PROSE.read_text().splitlines()[own.part.lines[word] - 1].split("\t")[1] == "in"


def test_votes_are_scored_on_sentences_that_did_not_choose_them(folder, monkeypatch):
    own, asked = comparison(folder, "2-pos"), []

    def choose(answers, gold):
        asked.append((answers == gold).sum(1))
        return {1: [len(asked) - 1]}

    monkeypatch.setattr("evalkit.reports.sections.votes.best_votes", choose)
    assert best_of_each_size(own)["accuracy"][0] == pytest.approx(100 * (asked[1][0] + asked[0][1]) / len(own.gold))


def test_the_filters_work_in_a_browser_and_the_page_fits_a_phone(folder):
    if not (chromium := shutil.which("chromium")) or not (driver := shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    from selenium import webdriver
    from selenium.webdriver.support.select import Select

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": {"width": 375, "height": 700}})
    flags = (
        "headless disable-gpu disable-quic no-first-run "
        "disable-background-networking disable-component-update disable-sync"
    )
    for flag in flags.split() + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:

        def find(selector):
            return browser.find_elements("css selector", selector)

        browser.get((folder / "report.html").as_uri())
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 375
        find("[name=word]")[0].send_keys("in")
        find("[name=gold]")[0].send_keys("KON")
        assert {mark.text for mark in find("#error-list mark")} == {"in"}
        assert "gold KON; " in find("#error-list li")[0].text and "Ἀθῆναι" in find("#error-list li")[0].text
        Select(find("[name=system]")[0]).select_by_value("lat")
        assert not find("#error-list li")
        cell = find("a[data-filter*=word][data-filter*=predicted]")[0]
        browser.execute_script("arguments[0].click()", cell)
        assert {mark.text for mark in find("#error-list mark")} == {
            json.loads(cell.get_attribute("data-filter"))["word"]
        }
        assert not [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]
