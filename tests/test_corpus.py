import numpy as np
import pytest
from helpers import demo
from hypothesis import given
from hypothesis import strategies as st

from evalkit.corpora import splits, tags
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.support.hashing import Counts, number

values = st.lists(st.sampled_from(["a", "b", "c", "dd", MISSING]), min_size=1)


@given(values, st.data())
def test_columns_act_like_lists_and_equal_content_has_equal_digests(strings, data):
    column = Column.of(strings)
    picked = data.draw(st.lists(st.integers(0, len(strings) - 1), min_size=1))
    for result, expected in [
        (column.take(np.array(picked)), [strings[i] for i in picked]),
        (column.map(lambda value: value[:1].replace("b", "a")), [s[:1].replace("b", "a") for s in strings]),
        (column.zip(Column.of(strings[::-1]), str.__add__), list(map(str.__add__, strings, strings[::-1]))),
        (Column.join([Column.of(strings[::-1]), column]), strings[::-1] + strings),
    ]:
        assert result.strings() == expected
        assert result.digest == Column.of(expected).digest


@given(st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(-3, 3)), st.integers(-5, 5))
def test_tables_number_and_count_like_dicts(keys, asked):
    table, rows = number(np.array(keys, np.int64))
    distinct = list(dict.fromkeys(keys))
    assert rows.tolist() == [distinct.index(key) for key in keys]
    assert table.rows(np.array([asked]))[0] == (distinct.index(asked) if asked in keys else len(distinct))
    assert Counts.of(np.array(keys, np.int64)).get(np.array([asked]))[0] == keys.count(asked)


def test_a_gap_breaks_its_sentence():
    corpus = Corpus.of([["a", "b", "c"], ["d"], ["e"]], pos=[["X", MISSING, "Y"], ["X"], [MISSING]])
    assert corpus.without_gaps("pos").sentences() == [["a"], ["c"], ["d"]]


def test_a_fold_has_its_own_vocabulary():
    assert Corpus.of([["a"], ["b", "c"]]).take(np.array([1])).forms.vocabulary == ("b", "c")


def test_features_have_one_spelling():
    assert tags.join_features(["Number=Sing", "case=b,a", "Plain"]) == "case=a,b|Number=Sing|Plain"


def test_categories_split_and_merge_back():
    joint = demo()["joint"]
    columns = tags.split_by_category(joint, tags.categories_in(joint.vocabulary))
    assert len(columns) == 9
    assert tags.merge_categories(columns).digest == joint.digest


def test_only_positional_tagsets_have_positions():
    assert tags.components_of(["NNIS1", "VB-S-"])[1]["|4"] == "S"
    assert tags.components_of(["VVFIN", "NN", "ART"])[0] == {tags.POS: "VVFIN"}


@pytest.mark.parametrize("seed", range(3))
def test_random_splits_keep_identical_sentences_together_and_hold_out_a_tenth(seed):
    corpus = Corpus.join([demo(), demo().take(np.arange(50))])
    held = list(splits.random_splits(splits.sentence_types(corpus), corpus.lengths, 3, 0.1, seed))
    assert len(set(np.concatenate(held))) == sum(map(len, held))
    for sentences in held:
        test, train = corpus.take(sentences), corpus.take(splits.others(sentences, corpus))
        assert not {tuple(s) for s in test.sentences()} & {tuple(s) for s in train.sentences()}
        assert len(test) / len(corpus) == pytest.approx(0.1, abs=0.01)


def test_kfold_tests_every_sentence_once():
    held = list(splits.kfold_splits(np.arange(20) // 2, 3, 0))
    assert sorted(np.concatenate(held)) == list(range(20))
    assert all(len(set(sentences // 2)) * 2 == len(sentences) for sentences in held)
