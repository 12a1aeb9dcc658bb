"""What nobody has corrected in a file of `evalkit select` is no gold."""

import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from helpers import NEWS, PROSE, conllu, contents, documents, load, notes, run, shared_model, with_column, write

import evalkit
from evalkit.corpora.catalogue import list_gold
from evalkit.corpora.formats import ReadOptions
from evalkit.corpora.gold import read_gold

pytestmark = pytest.mark.filterwarnings("ignore::evalkit.UnreliableConfidence")
FIELDS = ("lemma", "upos", "xpos", "feats")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It knows little, so there is much to correct."""
    folder = tmp_path_factory.mktemp("uncorrected")
    return shared_model(folder, "tnt,lemmagen", train=write(folder / "few.conllu", documents()[0])).folder


def select(model, output="todo.conllu", words=900):
    """Returns the right annotation of what was chosen."""
    chosen = evalkit.select(model, PROSE, output=output, words=words, random=True)
    return load(PROSE).take(np.array([int(re.search(r"sentence (\d+)", place)[1]) - 1 for place in chosen.places]))


def corrected(gold, fields=FIELDS, sentences=None, todo="todo.conllu"):
    """Each sentence's rows, after someone has put these fields right in so many sentences."""
    columns = contents(load(todo))
    for name in fields:
        columns[name][:sentences] = gold.sentences(name)[:sentences]
    by_sentence = zip(*(columns[name] for name in ("form", *FIELDS)), strict=True)
    return [list(zip(*sentence, strict=True)) for sentence in by_sentence]


def as_gold(path):
    return read_gold(list_gold(str(path), ReadOptions()))


def test_a_file_that_is_corrected_throughout_is_taken_whole(model):
    gold = select(model)
    reading = as_gold(write("done.conllu", conllu(*corrected(gold))))
    assert contents(reading.corpus) == contents(gold) and not reading.notes


@pytest.mark.parametrize("suffix", ["conllu", "csv", "tsv", "vrt", "xlsx", "xml"])
@pytest.mark.parametrize("done", [("lemma", "upos"), ("upos", "xpos", "feats")])
def test_a_skipped_column_is_not_annotated(model, suffix, done):
    gold = select(model, f"todo.{suffix}")
    reading = as_gold(write("done.conllu", conllu(*corrected(gold, done, todo=f"todo.{suffix}"))))
    assert contents(reading.corpus) == contents(gold.only(*done))
    assert f"of {len(gold)} words in {Path('done.conllu').absolute()}." in reading.notes[0]


def test_a_run_gives_no_score_for_a_skipped_column_and_check_says_why(model):
    write("done.conllu", conllu(*corrected(select(model), ("lemma", "upos"))))
    finished = run(corpus="done.conllu", folds=2)
    assert set(finished.summary["task"]) == {"pos", "lemma"}
    [note] = evalkit.check("done.conllu").notes
    assert "the xpos and feats of" in note and note in notes(finished)


def test_sentences_that_were_not_reached_are_not_scored(model):
    gold = select(model)
    half = gold.n_sentences // 2
    done = write("done.conllu", conllu(*corrected(gold, sentences=half)))
    line = gold.offsets[half] + half + 1
    assert f"from {done}:{line} on." in as_gold(done).notes[0]
    right = write("right.conllu", conllu(*corrected(gold, sentences=half)[:half]))
    predicted = write("predicted.conllu", conllu(*corrected(gold, fields=())[:half]))
    scores, expected = evalkit.score(done, "todo.conllu"), evalkit.score(right, predicted)
    assert scores.set_index("layer")["f1"].to_dict() == expected.set_index("layer")["f1"].to_dict()


def test_each_column_ends_where_its_corrections_do(model):
    gold = select(model)
    half = gold.n_sentences // 2
    write("todo.conllu", conllu(*corrected(gold, ("lemma", "upos"))))
    corpus = as_gold(write("done.conllu", conllu(*corrected(gold, ("feats",), sentences=half)))).corpus
    assert contents(corpus.only("lemma", "upos")) == contents(gold.only("lemma", "upos")) and "xpos" not in corpus
    assert corpus["feats"].annotated.tolist() == (gold.sentence_of < half).tolist()


def test_a_column_that_was_only_touched_in_passing_is_kept_and_named(model):
    text = conllu(*corrected(select(model), ("lemma", "xpos", "feats")))
    reading = as_gold(write("done.conllu", "PROPN".join(text.rsplit("NOUN", 1))))
    [note] = reading.notes
    assert "far fewer corrections of the upos than" in note and reading.corpus["upos"].annotated.all()


def test_correcting_only_the_end_is_named(model):
    gold = select(model)
    skipped = gold.n_sentences * 2 // 3
    done = write("done.conllu", conllu(*corrected(gold, fields=())[:skipped], *corrected(gold)[skipped:]))
    assert "far fewer corrections" in as_gold(done).notes[0]


def test_correcting_only_the_marked_words_is_named(model):
    gold = select(model)
    rows = [line.split("\t") for line in Path("todo.conllu").read_text().split("\n")]
    for word, cells in enumerate(cells for cells in rows if cells[0].isdigit()):
        if "Check=" in cells[9]:
            cells[2:6] = [gold[name][word] for name in FIELDS]
    assert "also those not marked" in as_gold(write("done.conllu", "\n".join(map("\t".join, rows)))).notes[-1]


def test_mended_tokens_and_deleted_sentences_do_not_hide_a_skipped_column(model):
    sentences = corrected(select(model), ("lemma", "upos"))[::-1][10:]
    sentences[0] = [("Zwirbel", "Zwirbel", "NOUN", "NN", "Case=Nom"), *sentences[0][2:]]
    corpus = as_gold(write("done.conllu", conllu(*sentences))).corpus
    assert set(corpus.columns) == {"form", "lemma", "upos"} and corpus["lemma"][0] == "Zwirbel"


def test_other_files_keep_their_columns(model):
    gold = select(model)
    write("mine/a.conllu", NEWS.read_text()), write("mine/b.conllu", conllu(*corrected(gold, ("lemma", "upos"))))
    assert as_gold("mine").corpus["feats"].strings() == load(NEWS)["feats"].strings() + [""] * len(gold)


def test_a_column_may_be_right_where_the_model_expected_few_errors(model):
    """Here the corrector has only changed the convention of the lemmas."""
    for words, columns in [(35, {"form", *FIELDS}), (900, {"form", "lemma"})]:
        select(model, words=words)
        done = write("done.conllu", with_column(Path("todo.conllu").read_text(), "lemma", lambda row: f"{row[2]}_1"))
        assert set(as_gold(done).corpus.columns) == columns


def test_the_pos_may_be_right_where_the_features_were_wrong(model):
    for words, has_pos in [(100, True), (900, False)]:
        select(model, words=words)
        text = with_column(Path("todo.conllu").read_text(), "feats", "Checked=Yes")
        assert ("upos" in as_gold(write("done.conllu", text)).corpus) == has_pos


def test_a_few_changes_say_too_little(model):
    select(model)
    done = write("done.conllu", Path("todo.conllu").read_text().replace("NOUN", "PROPN", 1))
    assert contents(as_gold(done).corpus) == contents(load(done))


def test_a_file_that_was_only_saved_again_or_packed_is_not_corrected(model):
    gold = select(model, "todo.xlsx")
    book = openpyxl.load_workbook("todo.xlsx")
    book.active.column_dimensions["A"].width = 33
    write("mine/news.conllu", NEWS.read_text()), book.save("mine/saved.xlsx")
    corpus = as_gold("mine").corpus
    assert corpus["upos"].annotated.sum() == len(load(NEWS)) == len(corpus) - len(gold)
    with zipfile.ZipFile("packed.zip", "w") as archive:
        archive.writestr("todo.conllu", conllu(*corrected(gold, fields=(), todo="todo.xlsx")))
    for alone in map(as_gold, ["mine/saved.xlsx", "packed.zip", "todo.xlsx"]):  # then the user means it
        assert contents(alone.corpus) == contents(load("todo.xlsx"))
        assert sum("Not corrected yet" in note for note in alone.notes) == 1


def test_a_damaged_record_stops_nothing(model):
    done = write("done.conllu", conllu(*corrected(select(model), ("lemma",))))
    [record] = Path("home/written/samples").iterdir()
    record.write_bytes(record.read_bytes()[:100])
    assert contents(as_gold(done).corpus) == contents(load(done))
