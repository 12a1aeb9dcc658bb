import numpy as np
import pytest
from helpers import conllu, write
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats import inter_rater

import evalkit
from evalkit import InputError
from evalkit.metrics import agreement


def annotator(name, tags, forms=None):
    forms = forms or [f"w{n}" for n in range(len(tags))]
    return write(f"{name}.conllu", conllu([(form, "_", "_", tag) for form, tag in zip(forms, tags, strict=True)])).name


@given(st.integers(0, 10**6), st.integers(3, 5))
def test_kappas_are_those_of_scikit_learn_and_statsmodels(seed, annotators):
    random = np.random.default_rng(seed)
    truth = random.choice(list("ABCD"), 40)
    tags = np.where(random.random((annotators, 40)) < 0.3, random.choice(list("ABCE_"), (annotators, 40)), truth)
    kappas = evalkit.agree(*(annotator(number, row) for number, row in enumerate(tags))).kappas
    everyone, two = (rows[:, (rows != "_").all(0)] for rows in (tags, tags[:2]))
    assert kappas["kappa"][0] == pytest.approx(inter_rater.fleiss_kappa(inter_rater.aggregate_raters(everyone.T)[0]))
    assert kappas["kappa"][1] == pytest.approx(cohen_kappa_score(*two))
    assert kappas["words"][:2].tolist() == [everyone.shape[1], two.shape[1]]


@pytest.mark.filterwarnings("error")
def test_cohens_kappa_copes_with_one_label_and_with_very_many(monkeypatch):
    assert np.isnan(agreement.cohen_kappa(np.full((2, 5), 3)))
    assert agreement.cohen_kappa(np.tile(np.arange(200_000), (2, 1))) == 1
    labels = np.random.default_rng(0).integers(0, 5, (2, 100))
    monkeypatch.setattr(agreement, "_MOST_LABELS_FOR_A_MATRIX", 2)
    assert agreement.cohen_kappa(labels) == pytest.approx(cohen_kappa_score(*labels))


def test_disagreements_stand_in_their_sentences_and_other_tokens_are_left_out(cli):
    files = (
        annotator("a", "ABCD_", ["in", "quam", "ob", "rem", "it"]),
        annotator("b", "AXYZ", ["in", "quam", "obrem", "it"]),
    )
    found = evalkit.agree(*files)
    assert found.unaligned == 2
    assert found.disagreements.to_numpy().tolist() == [["xpos", "a.conllu", 2, "quam", "in ⟦quam⟧ ob rem it", "B", "X"]]
    assert "a.conllu:2: in ⟦quam⟧ ob rem it\n    B by a.conllu; X by b.conllu" in cli("agree", *files).stdout


def test_other_texts_and_a_lone_annotator_are_refused():
    with pytest.raises(InputError, match="same text"):
        evalkit.agree(annotator("a", "AB"), annotator("b", "AB", ["x", "y"]))
    with pytest.raises(InputError, match="two annotators"):
        evalkit.agree("a.conllu", "a.conllu")
