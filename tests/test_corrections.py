"""`tag --corrected`: the corrections of a sample reach the texts that it was drawn from."""

from pathlib import Path

import pytest
from helpers import NEWS, conllu, load, shared_model, write

import evalkit
from evalkit import InputError

LONG = "Am frühen Morgen ging der alte Mann mit seinem Hund über die Brücke"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return shared_model(tmp_path_factory.mktemp("corrections"), "lookup").folder


def corrections(*sentences):
    """Each word's lemma is its form with a star."""
    return write("mine.conllu", conllu(*([[form, f"{form}*"] for form in one.split()] for one in sentences)))


def starred(path):
    return [lemma[:-1] for lemma in load(path)["lemma"].strings() if lemma.endswith("*")]


def test_a_corrected_sentence_overrules_the_model_in_the_layers_that_it_has(model, cli):
    write("text.txt", "Der Zug hält .\nDer Zug hält nicht .\n")
    evalkit.tag(model, "text.txt", "plain.conllu")
    printed = cli(
        "tag", model, "text.txt", "-o", "a.conllu", "--confidence", "--corrected", corrections("Der Zug hält .")
    )
    assert starred("a.conllu") == ["Der", "Zug", "hält", "."] and "corrected files: 4 words" in printed.output
    assert load("a.conllu")["upos"].strings() == load("plain.conllu")["upos"].strings()
    first = Path("a.conllu").read_text().split("\n\n")[0]
    assert first.count("LemmaConfidence=1.000") == 4 > first.count("TagConfidence=1.000")


def test_a_passage_is_found_where_tokens_or_sentence_ends_were_mended(model):
    write("edition.xml", f"<TEI><text><body><p>Zuerst. {LONG} zuhause. Der alte Mann schlief.</p></body></text></TEI>")
    tagged = evalkit.tag(model, "edition.xml", "out.xml", corrected=corrections(f"{LONG} zu Hause ."))
    assert starred("out.xml") == [*LONG.split(), "."] and tagged.corrected == len(LONG.split()) + 1


def test_a_folder_is_tagged_again_when_the_corrections_change(model):
    write("texts/a.txt", "Der Zug hält .\nWer kommt ?\n")
    assert not evalkit.tag(model, "texts", "out", corrected=corrections("Wer kommt ?"), to="conllu").skipped
    assert evalkit.tag(model, "texts", "out", corrected="mine.conllu", to="conllu").skipped
    evalkit.tag(model, "texts", "out", corrected=corrections("Der Zug hält ."), to="conllu")
    assert starred("out") == ["Der", "Zug", "hält", "."]


def test_the_corrections_are_never_replaced(model):
    with pytest.raises(InputError, match="input"):
        evalkit.tag(model, write("text.txt", "Wer kommt ?\n"), "mine.conllu", corrected=corrections("Wer kommt ?"))
    assert starred("mine.conllu") == ["Wer", "kommt", "?"]


def test_a_format_without_a_path_is_that_of_the_texts(model):
    evalkit.tag(model, write("a.txt", "Wer kommt?"), "a.conllu", corrected=corrections("Wer kommt ?"), format="text")
    assert starred("a.conllu") == ["Wer", "kommt", "?"]


def test_corrections_without_annotation_are_refused(model):
    with pytest.raises(InputError, match="corrected files have none of"):
        evalkit.tag(model, write("a.txt", "Wer?"), "a.conllu", corrected=write("bare.conllu", conllu([["Wer"]])))


def test_a_short_sentence_is_found_with_a_word_mended_and_one_that_is_not_is_named(model):
    write("a.txt", "Das sagt Dr . Weber heute .\nDas sagt sie nie .\n")
    mine = corrections("Das sagt Dr. Weber heute .", "Es regnet .")
    tagged = evalkit.tag(evalkit.SavedModel.open(model), "a.txt", "a.conllu", corrected=mine, format="tokens")
    assert starred("a.conllu") == ["Das", "sagt", "Weber", "heute", "."]
    assert f"Not found in this input: 1 corrected sentence, at {mine}:8." in tagged.notes


def test_a_layer_that_was_not_corrected_agrees_with_those_that_were(model):
    write("a.txt", "Der Zug .\n")
    mine = write("mine.conllu", conllu([["Der", "der", "DET"], ["Zug", "ziehen", "ADV"], [".", ".", "PUNCT"]]))
    evalkit.tag(model, "a.txt", "a.conllu", corrected=mine)
    assert load("a.conllu")["xpos"].strings() == ["ART", "ADV", "$."]


def test_an_older_draft_of_a_single_sentence_is_refused(model):
    write("mine/new.conllu", conllu([["Wer", "wer"], ["?", "?"]], [["Ja", "ja"]]))
    write("mine/old.conllu", conllu([["Wer", "was"], ["?", "?"]]))
    with pytest.raises(InputError, match=r"new.conllu:1 has wer, and mine/old.conllu:1 has was"):
        evalkit.tag(model, write("a.txt", "Wer?"), "a.conllu", corrected="mine")


def test_sentences_without_annotation_are_no_corrections(model):
    mine = write("mine.conllu", conllu([["Wer", "was"], ["?", "?"]], [["Ja"], ["!"]], [["Nie"]]))
    tagged = evalkit.tag(model, write("a.txt", "Wer ?\nJa !\n"), "a.conllu", corrected=mine, format="tokens")
    assert tagged.corrected == 2 and not any("Not found" in note for note in tagged.notes)


def test_a_corrected_layer_that_the_model_lacks_is_named():
    model = evalkit.train("lookup", train=NEWS, tasks="lemma", out="lemmas", calibrate=False)
    mine = write("mine.conllu", conllu([["Wer", "was", "PRON"], ["?", "?", "PUNCT"]]))
    tagged = evalkit.tag(model, write("a.txt", "Wer?"), "a.conllu", corrected=mine)
    assert "Not taken from the corrected files, since the model does not predict it: upos." in tagged.notes
