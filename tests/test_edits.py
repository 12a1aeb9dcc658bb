from dataclasses import replace

import numpy as np
import pytest
from helpers import demo
from hypothesis import given
from hypothesis import strategies as st

from evalkit.candidates import MAX_CANDIDATES, Attested, gold_indices
from evalkit.candidates.edits import Edit, affix_edit, edit_tree
from evalkit.corpora.corpus import Column, Corpus
from evalkit.support.hashing import keys_of

words = st.text("abcÄß ", min_size=1, max_size=9)


@given(words, words, st.sampled_from([edit_tree, affix_edit]))
def test_an_edit_makes_the_lemma_that_it_was_learned_from(form, lemma, learn):
    edit = learn(form, lemma)
    assert edit.apply(form) == lemma
    assert Edit.from_label(edit.label) == edit


@pytest.mark.parametrize(
    ("learned", "form", "lemma"),
    [
        (("gespielt", "spielen"), "gemacht", "machen"),
        (("umgeschaut", "umschauen"), "angebaut", "anbauen"),
        (("gespielt", "spielen"), "besucht", None),
        (("gespielt", "spielen"), "get", None),
        (("went", "go"), "bent", None),
    ],
)
def test_an_edit_tree_carries_over_only_where_it_fits(learned, form, lemma):
    assert edit_tree(*learned).apply(form) == lemma


def test_an_affix_tuple_cuts_whatever_stands_there():
    assert affix_edit("gespielt", "spielen").apply("besucht") == "suchen"


@given(st.lists(st.tuples(words, words), min_size=1, max_size=12), st.lists(words, min_size=1, max_size=5))
def test_the_kernel_finds_the_lemmas_that_python_spells(pairs, new):
    attested = Attested.of(Corpus.of([[form for form, _ in pairs]], lemma=[[lemma for _, lemma in pairs]]))
    forms = Column.of([*new, *(form for form, _ in pairs)])
    found = attested.candidates(forms.vocabulary)
    for slot in range(MAX_CANDIDATES):
        spelled = attested.nbest(forms, found, np.eye(MAX_CANDIDATES)[[slot] * len(forms)], None).answer
        keys = found.lemma[forms.codes, slot]
        assert (keys_of(spelled.strings()) == keys)[keys != 0].all()


def test_the_index_of_cues_misses_no_edit_that_fits():
    pairs = {
        "rosam": "rosa",
        "gespielt": "spielen",
        "umgeschaut": "umschauen",
        "went": "go",
        "unklar": "klar",
        "a": "a",
    }
    attested = Attested.of(Corpus.of([list(pairs)], lemma=[list(pairs.values())]))
    edits = [Edit.from_label(label) for label in attested.edits[:-1]]
    forms = (*pairs, "portam", "gemacht", "angebaut", "bent", "ungut", "Ungetam", "m")
    for form, keys in zip(forms, attested.candidates(forms).lemma, strict=True):
        lemmas = [lemma for edit in edits if (lemma := edit.apply(form.lower()))]  # no lemma has a capital
        assert set(keys[keys != 0]) == set(keys_of(lemmas))


def test_evidence_for_a_form_leaves_that_form_out():
    corpus = Corpus.of([["rosam", "rosae", "rosae", "portam"]], lemma=[["rosa", "rosa", "rosa", "porta"]])
    found = Attested.of(corpus).candidates(corpus.forms.vocabulary)
    at = (corpus.forms.codes, gold_indices(corpus, found))
    assert found.lemma_forms[at].tolist() == [1, 1, 1, 0]
    assert found.lemma_words[at].tolist() == [2, 1, 1, 0]
    assert found.edit_forms[at].tolist() == [1, 0, 0, 1]
    assert found.exact[at].tolist() == [1, 2, 2, 1]


def test_every_training_lemma_is_a_candidate():
    assert (gold_indices(demo(), Attested.of(demo()).candidates(demo().forms.vocabulary)) < MAX_CANDIDATES).all()


def test_threads_find_the_same_candidates():
    forms = demo().forms.vocabulary + demo("prose").forms.vocabulary
    alone, in_threads = (Attested.of(demo()).candidates(forms, threads=threads) for threads in (1, 3))
    assert all(map(np.array_equal, alone, in_threads))


def test_the_stored_candidates_are_those_that_a_search_finds():
    attested, forms = Attested.of(demo()), demo("prose").forms.vocabulary
    assert all(map(np.array_equal, attested.candidates(forms), replace(attested, searched=None).candidates(forms)))


def test_candidates_do_not_depend_on_the_texts_before():
    attested, forms = Attested.of(demo()), demo("prose").forms.vocabulary
    attested.candidates(forms[::-3])
    assert all(map(np.array_equal, attested.candidates(forms), Attested.of(demo()).candidates(forms)))


def test_the_number_of_an_edit_is_not_taken_for_a_letter():
    """One of these edits has the number of the letter s, and each form has a twin with an s more."""
    pairs = [(f"a{chr(0x4E00 + n)}", f"b{chr(0x5E00 + n)}") for n in range(130)]
    pairs += [(form + "s", form + "s") for form, _ in pairs] + [(form + "s", "x") for form, _ in pairs]
    corpus = Corpus.of([[form for form, _ in pairs]], lemma=[[lemma for _, lemma in pairs]])
    found = Attested.of(corpus).candidates(corpus.forms.vocabulary)
    assert (gold_indices(corpus, found) < MAX_CANDIDATES).all()
    assert not found.edit_forms[:130][found.folded[:130] > 0].any()  # no other form takes its edit
