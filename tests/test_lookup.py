"""Systems find a known word however it is typed, and take new punctuation for punctuation."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest
from helpers import TINY_NETWORK, conllu, write
from hypothesis import given
from hypothesis import strategies as st

import evalkit
from evalkit.adapters.ensemble.calibration import Calibrated
from evalkit.adapters.ensemble.pipeline import as_trained
from evalkit.adapters.ensemble.vote import Vote
from evalkit.adapters.external.imported import Imported
from evalkit.adapters.lat import Lat
from evalkit.adapters.lemmagen import LemmaGen
from evalkit.adapters.lookup import Lookup
from evalkit.adapters.networks import LemmaTag
from evalkit.adapters.simple import SimpleTagger
from evalkit.adapters.tnt import TnT
from evalkit.contract import Task
from evalkit.corpora.casing import has_turkic_i
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.normalization import Normalizer, known_words
from evalkit.corpora.tags import joint_tag
from evalkit.training import registry, spec

STEMS = ["".join(letters) for letters in product("bdgm", "aou", "lrz")]


@dataclass(frozen=True)
class Memory(SimpleTagger):
    """Knows nothing but the exact forms."""

    name = "memory"

    def train(self, sentences, tags):
        return {word: tag for pair in zip(sentences, tags, strict=True) for word, tag in zip(*pair, strict=True)}

    def tag(self, learned, words):
        return [learned.get(word, "X") for word in words]


def built_in(*names):
    return [registry.adapter_type(name)() for name in names]


COMPOSITES = [Vote((TnT(), Lookup(), LemmaGen())), Calibrated(Lookup())]
ANY_TASK = [Lookup(), Memory(), LemmaTag(**TINY_NETWORK, epochs=25), *COMPOSITES]
TAGGERS = [*built_in("tnt", "crf", "perceptron", "maxent", "tree", "rdr", "flors"), *ANY_TASK]
LEMMATIZERS = [LemmaGen(), Lat(), Lat(tagger=TnT()), *ANY_TASK]


def name_of(system):
    return system.name


def corpus(*sentences):
    """Each word is written as `form|lemma|tag`."""
    words = [[word.split("|") for word in sentence.split()] for sentence in sentences]
    forms, lemmas, tags = ([[word[field] for word in sentence] for sentence in words] for field in range(3))
    return Corpus.of(forms, lemma=lemmas, pos=tags, joint=[[joint_tag(tag, "_") for tag in row] for row in tags])


def text(*sentences):
    return Corpus.of([sentence.split(" ") for sentence in sentences])


def answers(trainer, system, task, train, *sentences):
    registry.know(system)
    key = trainer.fit(as_trained(system, task, train), task, train)
    return " ".join(trainer.predict(key, task, text(*sentences)).strings())


def seen(train, *sentences):
    """What a model that was trained on these forms is shown."""
    return " ".join(Normalizer.of(text(*train)).apply(text(*sentences)).seen.forms.strings())


PLAIN = corpus(
    *(f"Su|su|DET {stem}ek|{stem}|NOUN {stem}ift|{stem}o|VERB ,|,|PUNCT vo|vo|ADV .|.|PUNCT" for stem in STEMS),
    *["Su|su|DET wumpek|wump|NOUN frelift|frelo|VERB d'|de|ADP su|su|DET kip-kapek|kip-kap|NOUN .|.|PUNCT"] * 12,
    *["Su|su|DET wumpek|wump|NOUN frelift|frelo|VERB ,|,|PUNCT Norv|Norv|PROPN vo|vo|ADV .|.|PUNCT"] * 12,
)
TYPED = (
    "\ufeffSu wum\u00adpek fre[lift] d’ su\u200e kip‑kapek .",
    "SU WUMPEK FRELIFT D\u0313 SU KIP-KAPEK .",
    "Wumpek fre⟨li⟩ft „ Norv “ vo ‽",
)


@pytest.mark.parametrize("system", TAGGERS, ids=name_of)
def test_every_tagger_sees_through_spelling(trainer, system):
    tags = "DET NOUN VERB ADP DET NOUN PUNCT " * 2 + "NOUN VERB PUNCT PROPN PUNCT ADV PUNCT"
    assert answers(trainer, system, Task.POS, PLAIN, *TYPED) == tags


@pytest.mark.parametrize("system", LEMMATIZERS, ids=name_of)
def test_every_lemmatizer_sees_through_spelling(trainer, system):
    lemmas = "su wump frelo de su kip-kap . " * 2 + "wump frelo „ Norv “ vo ‽"
    assert answers(trainer, system, Task.LEMMA, PLAIN, *TYPED) == lemmas


def test_a_saved_model_keeps_the_spelling_and_has_one_normalizer(cli):
    rows = [zip(*columns, strict=True) for columns in zip(*map(PLAIN.sentences, ("form", "lemma", "pos")), strict=True)]
    cli("train", "lookup", "--train", write("train.conllu", conllu(*rows)), "--out", "model")
    model, words = evalkit.SavedModel.open("model"), TYPED[0].split()
    tagged = model.tag([words])
    assert list(tagged.form) == words
    assert list(tagged.lemma) == ["su", "wump", "frelo", "de", "su", "kip-kap", "."]
    assert sum("stand_ins" in file.read_text() for file in model.folder.rglob("state.json")) == 1


def test_a_word_in_another_spelling_counts_as_known():
    knows = known_words([*PLAIN.forms.vocabulary, '"'])
    assert knows(text(*TYPED[:2])).all()
    assert knows(text("Wumpek « zil\u00adpek Wumpek ‽")).tolist() == [True, True, False, False, False]
    assert knows(text("su «")).all()  # though respelling leaves it as it is


def test_a_normalizer_that_was_saved_without_a_guesser_respells_headings_alike():
    normalizer = Normalizer.of(text(*(f"su {stem.title()}ung {stem}ift" for stem in STEMS)))
    for one in (normalizer, replace(normalizer, guesser=None)):
        assert one.apply(text("SU WUMPUNG WUMPIFT")).seen.sentences() == [["su", "Wumpung", "wumpift"]]


def test_the_same_forms_in_other_sentences_are_respelled_anew():
    normalizer, one = Normalizer.of(text("su wump Rex")), text("su Wump", "Su")
    other = Corpus(one.columns, np.array([0, 1, 3]))
    assert normalizer.apply(one).seen.sentences() == [["su", "Wump"], ["su"]]
    assert normalizer.apply(other).seen.sentences() == [["su"], ["wump", "Su"]]


@pytest.mark.parametrize(
    ("train", "typed", "expected"),
    [
        ("Su d’ol vo", "d'ol dʼol n`ar d\u0313ol", "d’ol d’ol n’ar d’ol"),
        ("Su d’ol d'ol wu\u00adm v(o)", "d'ol d’ol wu\u00adm v(o)", "d'ol d’ol wu\u00adm v(o)"),
        ("Su wu\u00adm", "wum", "wu\u00adm"),
        ("Su mi\u200cro", "miro da\u200cro", "mi\u200cro da\u200cro"),
        ("Su miro", "mi\u200cro da\u200cro", "miro daro"),
        ("Su vo", "zi[l]p{e}k [zil f(2) :-) 👩\u200d🔬 \u00ad", "zilpek zil f(2) :-) 👩\u200d🔬 \u00ad"),
        ("Su vo wump", "Su Wump", "Su Wump"),
        ("Su vo wump Wump", "Wump vo", "Wump vo"),
        ('Su vo wump "', '" 3 Wump vo', '" 3 wump vo'),
        ("Su vo wump", "Su WUMP vo VO", "Su wump vo VO"),
        ("Su vo vo VO wump GKL McZil", "SU VO GKL MCZIL XIV B52", "Su vo GKL McZil XIV B52"),
        ("Su vo vo VO GKL", "VO GKL", "VO GKL"),
        ("Su vo wu", "Su vo GKL PRT ZZV", "Su vo GKL PRT ZZV"),
        ("Su vo wu su", "Su vo SU VO WU", "Su vo su vo wu"),
        ("Su floß", "SU FLOSS", "Su floß"),
        ("Το ζάλπος βρέμει", "ΤΟ ΖΑΛΠΟΣ ΒΡΕΜΕΙ", "Το ζάλπος βρέμει"),
        ("Su Balung Dorung Mozung balt dort mozt", "SU ZILUNG ZILT", "Su Zilung zilt"),
        ("Su kıl kil", "SU KIL KİL", "Su kıl kil"),
        ("su vo", "Su Zil VO", "su zil vo"),
        ("SU VO", "Su zil vo", "SU ZIL VO"),
    ],
)
def test_what_a_model_is_shown(train, typed, expected):
    assert seen([train], typed) == expected


@given(st.lists(st.lists(st.text("aAİIıiß'’\"«.-[]\u00ad\u200d\u0313\u03071", min_size=1, max_size=4), min_size=1),
                min_size=2, max_size=4))  # fmt: skip
def test_any_text_keeps_its_words_and_the_training_text_its_spelling(sentences):
    train, other = Corpus.of(sentences[:1]), Corpus.of(sentences[1:])
    normalizer = Normalizer.of(train)
    assert normalizer.apply(train).seen is train
    normalized = normalizer.apply(other)
    assert len(normalized.respelled.forms) == len(other)
    assert all(normalized.seen.forms.vocabulary) and normalized.seen.lengths.all()


TURKIC = corpus(
    *(f"{stem.title()}lar|{stem}|NOUN {stem}dı|{stem}|VERB .|.|PUNCT" for stem in STEMS),
    *["Vo|vo|ADV ipzoklar|ipzok|NOUN ırvuklar|ırvuk|NOUN baldı|bal|VERB .|.|PUNCT"] * 12,
)


@pytest.mark.parametrize("system", LEMMATIZERS, ids=name_of)
def test_turkish_capitals_are_looked_up(trainer, system):
    lemmas = answers(trainer, system, Task.LEMMA, TURKIC, "İpzoklar", "Irvuklar", "VO İPZOKLAR IRVUKLAR")
    assert lemmas == "ipzok ırvuk vo ipzok ırvuk"


@pytest.mark.parametrize("system", [LemmaGen(), Lat(), Lat(tagger=TnT())], ids=name_of)
def test_the_lemma_of_a_new_word_has_the_right_dots(trainer, system):
    assert answers(trainer, system, Task.LEMMA, TURKIC, "İzgollar baldı", "Izgollar baldı") == "izgol bal ızgol bal"
    assert "\u0307" not in answers(trainer, system, Task.LEMMA, PLAIN, "İzgolek frelift İzgolek")


def test_a_turkish_name_does_not_make_a_corpus_turkish():
    assert has_turkic_i(TURKIC.forms.vocabulary)
    assert not has_turkic_i(["Iv", "iv", "Ilm", "ilm", "Yıldor"])


NOUNS_WITH_CAPITALS = corpus(
    *(f"Su|su|DET {stem.title()}unken|{stem.title()}unk|NOUN {stem}elte|{stem}eln|VERB" for stem in STEMS),
    *(f"Su|su|DET {stem.title()}te|{stem.title()}te|NOUN {stem}ken|{stem}ken|VERB" for stem in STEMS[:12]),
    *(f"V{stem}elte|v{stem}eln|VERB su|su|DET" for stem in STEMS[:6]),
    *(f"V{stem}unken|V{stem}unk|NOUN su|su|DET" for stem in STEMS[:6]),
    "Su|su|DET Krelte|Krelte|NOUN",
)


def test_a_first_capital_stays_only_on_words_that_have_one(trainer):
    sentences = "Zwipelte su", "Zwipunken su", "Su Zwipelte zwipunken", "Krelte"
    assert (
        answers(trainer, LemmaGen(), Task.LEMMA, NOUNS_WITH_CAPITALS, *sentences)
        == "zwipeln su Zwipunk su su Zwipelte zwipunken Krelte"
    )
    assert (
        answers(trainer, Lookup(), Task.LEMMA, NOUNS_WITH_CAPITALS, *sentences)
        == "zwipelte su Zwipunken su su Zwipelte zwipunken Krelte"
    )


def test_new_punctuation_is_tagged_like_the_nearest_kind(trainer):
    train = corpus(
        "``|``|OPEN vo|vo|W ''|''|CLOSE (|(|LEFT vo|vo|W )|)|RIGHT -|-|DASH ,|,|COMMA %|%|W %|%|W zil|zil|W .|.|STOP"
    )
    tags = answers(trainer, Lookup(), Task.POS, train, "„ vo “ » vo « [ ] — ، ; † § ?!", 'vo "', '" vo')
    assert tags == "OPEN W CLOSE OPEN W CLOSE LEFT RIGHT DASH COMMA COMMA DASH W STOP W CLOSE OPEN W"


@pytest.mark.parametrize("inner", ["", "--|--|$( ,|--|$,"])
def test_new_punctuation_gets_the_constant_lemma_of_a_corpus_that_has_one(trainer, inner):
    train = corpus(f"vo|vo|ADV {inner} .|--|$.")
    assert answers(trainer, LemmaGen(), Task.LEMMA, train, "« vo — !") == "-- vo -- --"


def test_a_full_stop_stands_in_only_for_final_marks(trainer):
    assert seen(["su vo ."], "su ( vo ) !") == "su vo ."
    assert answers(trainer, TnT(), Task.POS, corpus("su|su|A vo|vo|B .|.|P"), "su ( vo ) !") == "A P B P P"


@pytest.mark.parametrize(("noun", "verb", "mark"), [("NOUN", "VERB", "PUNCT"), ("Nb", "V-", "_")])
@pytest.mark.parametrize("system", [TnT(), Calibrated(TnT())], ids=name_of)
def test_without_any_punctuation_in_training_marks_disturb_no_neighbour(trainer, system, noun, verb, mark):
    train = corpus(*(f"{stem}|{stem}|{noun} wum|wum|{verb} wum|wum|{noun}" for stem in STEMS))
    sentences = "« bal , wum — wum .", "…"
    tags = [mark, noun, mark, verb, mark, noun, mark, mark]
    assert answers(trainer, system, Task.POS, train, *sentences) == " ".join(tags)
    assert answers(trainer, system, Task.POS, train, "! ?") == f"{mark} {mark}"
    for task in (Task.JOINT, Task.PIPELINE):
        assert answers(trainer, system, task, train, *sentences) == " ".join(joint_tag(tag, "_") for tag in tags)
    assert answers(trainer, Lat(), Task.LEMMA, train, *sentences) == " ".join(sentences)


def test_imported_predictions_are_found_by_the_original_forms(trainer):
    path = write("theirs.conllu", conllu([("WUMPEK", "a", "X"), ("FRELIFT", "b", "SYM"), ("‽", "c", "NUM")]))
    theirs = Imported(path, "upos", (Task.POS,))
    for system in (theirs, Vote((theirs,))):
        assert answers(trainer, system, Task.POS, PLAIN, "WUMPEK FRELIFT ‽") == "X SYM NUM"


def test_the_key_of_a_model_depends_on_the_code_of_the_normalizer(trainer, monkeypatch):
    before = trainer.fit(Lookup(), Task.POS, PLAIN)
    monkeypatch.setattr(spec, "_normalizer_code", lambda: "edited")
    assert trainer.fit(Lookup(), Task.POS, PLAIN) != before
