"""`evalkit select`: what it chooses, what it writes, and the way back into training."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import NEWS, PROSE, demo, load, notes, run, shared_model, write

import evalkit
from evalkit import InputError
from evalkit.corpora.corpus import Corpus
from evalkit.tools import selection
from evalkit.tools.selection.strategies import most_instructive
from evalkit.tools.selection.todo import doubtful_layers

pytestmark = pytest.mark.filterwarnings("ignore::evalkit.UnreliableConfidence")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return shared_model(tmp_path_factory.mktemp("select"), "crf,lat").folder


def texts_in(path):
    return [" ".join(sentence) for sentence in load(Path(path)).sentences()]


def numbers(chosen):
    """The indices of the chosen sentences in their file."""
    return [int(re.search(r"sentence (\d+)", place)[1]) - 1 for place in chosen.places]


def test_a_frequent_doubt_comes_first_and_is_covered_only_once():
    sentences = ["a x", "b x", "c x", "d y", "e f", "A, x"]
    text = Corpus.of([sentence.split() for sentence in sentences])
    doubts = np.array([{"x": 0.5, "y": 0.9, "c": 0.1}.get(form, 0) for form in text.forms.strings()])
    assert most_instructive(text, doubts, 4) == [2, 3]
    assert most_instructive(text, doubts, 5) == [2, 3]
    assert most_instructive(text, doubts, 100) == [0, 1, 2, 3, 4]


def test_a_sentence_is_exchanged_if_later_ones_bring_its_forms():
    text = Corpus.of([sentence.split() for sentence in ("x y", "x a", "y b", "c d")])
    doubts = np.array([{"x": 0.9, "y": 0.9, "a": 0.8, "b": 0.8}.get(form, 0.5) for form in text.forms.strings()])
    assert most_instructive(text, doubts, 2) == [0]
    assert most_instructive(text, doubts, 6) == [1, 2, 3]


def test_the_chosen_sentences_have_the_forms_of_more_errors_than_random_ones(model):
    gold = demo("prose")
    is_wrong = evalkit.SavedModel.open(model).tag(gold.sentences())["upos"] != load(PROSE)["upos"].strings()

    def errors(**settings):
        chosen = evalkit.select(model, PROSE, output="todo.conllu", words=300, **settings)
        assert 295 <= chosen.words <= 300 and chosen.words_read == len(gold)
        return is_wrong[gold.forms.occurs_in(load(Path("todo.conllu")).forms)].sum()

    assert errors() > max(errors(random=True, seed=seed) for seed in range(4))


@pytest.mark.parametrize("suffix", ["conllu", "csv", "tsv", "vrt", "xlsx", "xml", "conllu.gz"])
def test_every_format_has_the_models_annotation_of_the_chosen_sentences(model, suffix):
    chosen = evalkit.select(model, PROSE, output=f"todo.{suffix}", words=150)
    written, sentences = load(Path(f"todo.{suffix}")), demo("prose").sentences()
    assert written.sentences() == [sentences[number] for number in numbers(chosen)]
    assert numbers(chosen) == sorted(numbers(chosen)) and len(written) == chosen.words
    predicted = evalkit.SavedModel.open(model).tag(written.sentences())
    for field in ("lemma", "upos", "xpos", "feats"):
        assert written[field].strings() == predicted[field].tolist()


def test_the_doubtful_words_are_marked_and_the_places_lead_to_the_source(model):
    chosen, *_ = (evalkit.select(model, PROSE, output=f"todo.{to}", words=150) for to in ("csv", "conllu", "xml"))
    rows = pd.read_csv("todo.csv", keep_default_na=False, dtype=str).query("not id.str.contains('-')")
    words = evalkit.SavedModel.open(model).tag(demo("prose").sentences()).query(f"sentence in {numbers(chosen)}")
    confidence = words[["tag_confidence", "lemma_confidence"]].to_numpy()
    is_marked = np.column_stack([rows["check"].str.contains(layer) for layer in ("tag", "lemma")])
    assert confidence[is_marked].max() <= confidence[~is_marked].min() and 45 < chosen.words_to_check <= 50
    conllu, tei = Path("todo.conllu").read_text(), Path("todo.xml").read_text()
    assert (rows["check"] != "_").sum() == conllu.count("Check=") == tei.count('cert="low"') == chosen.words_to_check
    assert re.findall("# source = (.*)", conllu) == re.findall('<s n="(.*?)"', tei) == chosen.places
    lines = Path(PROSE).read_text().splitlines()
    for place, form in rows.groupby("source")["form"].first().items():
        file, line = re.fullmatch(r"(.*):(\d+) \(sentence \d+\)", place).groups()
        assert Path(file) == Path(PROSE) and lines[int(line) - 1].startswith(f"1\t{form}\t")


def test_only_words_in_doubt_are_marked():
    confidence = {"tag": np.array([0.5, 0.95, 0.8, *[0.99] * 7]), "lemma": np.array([0.7, 0.6, *[0.92] * 8])}
    assert doubtful_layers(confidence).strings() == ["tag,lemma", "lemma", "tag", *[""] * 7]


def test_a_workbook_colours_the_rows_to_check(model):
    evalkit.select(model, PROSE, output="todo.xlsx", words=50)
    sheet = openpyxl.load_workbook("todo.xlsx").active
    [check] = [cell.column_letter for cell in sheet[1] if cell.value == "check"]
    assert [rule.formula for cells in sheet.conditional_formatting for rule in cells.rules] == [[f"LEN(${check}2)>1"]]


def correct(path, old, new):
    """Change a lemma, as someone would in an editor or in Excel."""
    if path.endswith("xlsx"):
        book = openpyxl.load_workbook(path)
        column = next(cells for cells in book.active.columns if cells[0].value == "lemma")
        next(cell for cell in column if cell.value == old).value = new
        book.save(path)
    else:
        pattern = f'(?<=lemma="){old}' if path.endswith("xml") else rf"(?<={old}[\t,]){old}"
        Path(path).write_text(re.sub(pattern, new, Path(path).read_text(), count=1))


@pytest.mark.parametrize("todo", ["todo.conllu", "todo.csv", "todo.xlsx", "todo.xml"])
def test_the_corrected_file_trains_a_model_that_is_offered_other_sentences(cli, model, todo):
    prose = " ".join(re.findall("# text = (.*)", Path(PROSE).read_text()))
    write("texts/a.txt", prose), write("texts/b.txt", "Zwirbel Quax Plomb knarzt.\n" * 9)
    assert "Chose" in cli("select", model, "texts", "--words", 400, "-o", todo).output
    first = texts_in(todo)
    assert len(set(first)) == len(first) and sum("Quax" in sentence for sentence in first) == 1
    correct(todo, "Quax", "Quaxus")
    second = evalkit.train("tnt,lookup", train=[NEWS, todo], out="second")
    assert second.tag([["Quax"]])["lemma"].tolist() == ["Quaxus"]
    assert "was edited since" in cli("select", "second", "texts", "-o", todo, code=1).output
    assert "annotated already" in cli("select", "second", "texts", "-o", "next.conllu").output
    assert not set(first) & set(texts_in("next.conllu"))
    assert run(corpus=todo, systems="lookup", tasks="lemma", folds=2).results["accuracy"].notna().all()


def test_a_file_that_is_not_corrected_yet_is_known_wherever_it_is_moved(model):
    for seed, name in enumerate(["one.conllu", "two.conllu"]):
        evalkit.select(model, PROSE, output=name, words=200, random=True, seed=seed)
    Path("mine").mkdir()
    first, _ = Path("one.conllu").rename("mine/a.conllu"), Path("two.conllu").rename("mine/b.conllu")
    assert re.search(r"Not corrected yet.*a.conllu and .*b.conllu", notes(run(corpus="mine", tasks="pos", folds=2)))
    first.write_text(first.read_text().replace("NOUN", "PROPN", 1))
    finished = run(corpus="mine", tasks="pos", folds=2)
    assert "Not corrected" not in notes(finished) and re.search(r"Passed over 1 file.*b.conllu", notes(finished))
    assert finished.manifest.corpora[0].words == len(load(first))


def test_a_runs_model_leaves_out_the_test_part_of_its_own_corpus_only():
    run(corpus=NEWS, tasks="pos", folds=1, out="within")
    with pytest.raises(InputError, match="no sentence to choose"):
        evalkit.select("within/models/best", NEWS, output="none.conllu", random=True)
    run(train=NEWS, test=PROSE, tasks="pos", out="across")
    assert evalkit.select("across/models/best", PROSE, output="some.conllu", words=100, random=True).words > 90


def test_skip_knows_a_sentence_that_was_cut_elsewhere(model):
    done = "Am frühen Morgen ging der alte Mann mit seinem Hund ; dann kam er über die Brücke nach Hause zurück ."
    write("done.txt", done + "\n")
    write("texts.txt", done.replace(" ; ", " .\n") + "\nAm frühen Morgen regnete es .\n")
    chosen = evalkit.select(model, "texts.txt", output="todo.conllu", skip="done.txt")
    assert chosen.places == ["texts.txt:3 (sentence 3)"]


def test_a_random_sample_is_seeded_and_even_also_where_the_text_exceeds_the_pool(model, monkeypatch):
    write("texts.tsv", "form\n" + "".join(f"Satz\nA{number}\n.\n\n" for number in range(300)))
    whole = evalkit.select(model, "texts.tsv", output="a.conllu", words=60, random=True)
    monkeypatch.setattr(selection, "_POOL_WORDS", 1)
    monkeypatch.setattr("evalkit.corpora.batch._WORDS", 50)
    samples = [
        numbers(evalkit.select(model, "texts.tsv", output="a.conllu", words=60, random=True, seed=seed))
        for seed in range(15)
    ]
    assert samples[0] == numbers(whole) != samples[1]
    thirds = Counter(number // 100 for sample in samples for number in sample)
    assert thirds.total() == 300 and all(75 < count < 125 for count in thirds.values())
    assert "among 300 words" in evalkit.select(model, "texts.tsv", output="a.conllu", words=60).notes[0]


def test_a_workbook_gives_the_sheet_and_its_text_stays_text(model):
    book = openpyxl.Workbook()
    for sheet, word in ((book.active, "Zug"), (book.create_sheet("Briefe"), "@SUM(1)")):
        for row in (["form", "sentence"], ["Der", 1], [word, 1]):
            sheet.append(row)
    book.save("in.xlsx")
    chosen = evalkit.select(model, "in.xlsx", output="todo.csv")
    assert chosen.places[1] == "in.xlsx:2 (sheet Briefe, sentence 2)"
    assert texts_in("todo.csv") == ["Der Zug", "Der @SUM(1)"] and ",@SUM" not in Path("todo.csv").read_text()


def test_what_cannot_be_done_is_refused(cli, model):
    assert "annotated already" in cli("select", model, NEWS, code=1).output
    assert "longer than --words" in cli("select", model, write("a.txt", "Der Zug hält."), "--words", 2, code=1).output
    assert "replace the input" in cli("select", model, "a.txt", "-o", "a.txt", "--force", code=1).output
    assert "evalkit did not write it" in cli("select", model, "a.txt", "-o", write("mine.csv", "x"), code=1).output
    with pytest.raises(InputError, match="at least 1"):
        evalkit.select(model, "a.txt", output="b.csv", words=0)
    cli("train", "tnt", "--train", NEWS, "--no-calibrate", "--out", "plain")
    assert "give --random" in cli("select", "plain", "a.txt", code=1).output
    assert (
        "# source = a.txt:1 (sentence 1)\n# text = Der Zug hält." in cli("select", "plain", "a.txt", "--random").stdout
    )
