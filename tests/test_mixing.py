"""Training on the user's own corpus together with other people's."""

from dataclasses import replace

import numpy as np
from helpers import NEWS, PROSE, demo, plan

from evalkit.corpora.corpus import MISSING, Corpus
from evalkit.corpora.splits import with_development


def someone_elses(corpus, origin=1):
    return replace(corpus, origins=np.full(corpus.n_sentences, origin))


def own_forms(corpus):
    return corpus.take(np.flatnonzero(corpus.is_own)).sentences()


def test_a_sentence_keeps_its_origin_and_one_corpus_has_none():
    mine = Corpus.of([["a", "b"]], pos=[["A", "B"]])
    theirs = Corpus.of([["c", "d", "e"], ["f"]], pos=[["C", MISSING, "E"], ["F"]])
    both = Corpus.join([someone_elses(theirs), mine])
    assert both.only("pos").is_own.tolist() == [False, False, True]
    assert both.without_gaps("pos").origins.tolist() == [1, 1, 1, 0]
    assert both.digest != Corpus.join([theirs, mine]).digest
    assert both.take(np.array([2])).digest == mine.digest


def test_the_users_own_corpus_is_that_of_the_folds_or_else_the_last_to_train_on(tmp_path):
    fold = plan(corpus=PROSE, train=NEWS).evaluations[0].folds[0]
    assert sorted(own_forms(fold.train) + fold.test.sentences()) == sorted(demo("prose").sentences())
    (tmp_path / "test.conllu").write_text("1\tHaus\tHaus\tNOUN\tNN\t_\t_\t_\t_\t_\n\n")
    fold = plan(train=[PROSE, NEWS], test="test.conllu").evaluations[0].folds[0]
    assert own_forms(fold.train) == demo("news").sentences()


def test_development_data_is_of_the_users_own_corpus_if_that_can_spare_it():
    _, development = with_development(Corpus.join([someone_elses(demo("prose")), demo("news")]), 0.1, 20_000, 0)
    assert development.is_own.all()
    assert abs(len(development) - 0.1 * (len(demo("prose")) + len(demo("news")))) < 20
    train, _ = with_development(Corpus.join([someone_elses(demo("prose")), demo("news", 20)]), 0.1, 20_000, 0)
    assert train.is_own.sum() >= 16
