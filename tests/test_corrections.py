"""`tag --corrected`: the corrections of a sample reach the texts that it was drawn from."""

from pathlib import Path

import pytest
from helpers import NEWS, conllu, load, write

import evalkit
from evalkit import InputError

LONG = "Am frühen Morgen ging der alte Mann mit seinem Hund über die Brücke"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corrections")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVALKIT_HOME", str(folder / "home"))
        return evalkit.train("lookup", train=NEWS, out=folder / "model").folder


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
    assert starred("a.conllu") == ["Der", "Zug", "hält", "."] and "annotation of 4 words" in printed.output
    assert load("a.conllu")["upos"].strings() == load("plain.conllu")["upos"].strings()
    first = Path("a.conllu").read_text().split("\n\n")[0]
    assert first.count("LemmaConfidence=1.000") == 4 > first.count("TagConfidence=1.000")


def test_a_passage_is_found_where_tokens_or_sentence_ends_were_mended(model):
    write("edition.xml", f"<TEI><text><body><p>Zuerst. {LONG} zuhause. Der alte Mann schlief.</p></body></text></TEI>")
    tagged = evalkit.tag(model, "edition.xml", "out.xml", corrected=corrections(f"{LONG} zu Hause ."))
    assert starred("out.xml") == LONG.split() and tagged.corrected == len(LONG.split())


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
