"""UPOS and XPOS from one model. The XPOS is carried in the joint tag as one more feature, so every system learns the
three together, and what it predicts is consistent."""

from dataclasses import replace
from functools import lru_cache
from urllib.parse import quote, unquote

import numpy as np

from evalkit.corpora.corpus import MISSING, Column, Corpus, annotated_only
from evalkit.corpora.tags import NO_FEATURES, features_of, join_features, joint_tag, pos_of, split_features

_PREFIX = "~XPOS="  # no corpus names a category so
_MAX_CACHED_TAGS = 2**15


def with_xpos(corpus: Corpus, xpos: Column) -> Corpus:
    """The corpus with each word's XPOS in its joint tag."""
    return corpus.with_columns(joint=corpus["joint"].zip(_filled(xpos, corpus), carrying))


def without_features(corpus: Corpus) -> Corpus:
    """The corpus and its development data, with joint tags that are only the POS and so can carry an XPOS."""
    joint = annotated_only({"joint": corpus.get("pos").map(lambda pos: joint_tag(pos, NO_FEATURES))})
    development = without_features(corpus.development) if corpus.development else None
    return replace(corpus.with_columns(**joint), development=development)


def without_xpos(tags: Column) -> Column:
    """The tags without the XPOS that they may carry."""
    return tags.map(_plain) if carries_xpos(tags) else tags


def carries_xpos(tags: Column) -> bool:
    """Whether any of the joint tags does."""
    return _PREFIX in "\n".join(tags.vocabulary)


@lru_cache(_MAX_CACHED_TAGS)
def plain_features_of(tag: str) -> str:
    """The features of a joint tag, without the XPOS that it may carry."""
    return features_of(_plain(tag))


@lru_cache(_MAX_CACHED_TAGS)
def xpos_of(tag: str) -> str:
    """The XPOS that a joint tag carries, or `_`."""
    return unquote(tag.partition(_PREFIX)[2].partition("|")[0]) or "_"


def carrying(tag: str, xpos: str) -> str:
    """A joint tag that also carries this XPOS."""
    if MISSING in (tag, xpos):
        return tag
    return joint_tag(pos_of(tag), join_features([*split_features(features_of(tag)), _PREFIX + quote(xpos, safe="$()")]))


def _plain(tag: str) -> str:
    if _PREFIX not in tag:
        return tag
    features = [feature for feature in split_features(features_of(tag)) if not feature.startswith(_PREFIX)]
    return joint_tag(pos_of(tag), "|".join(features) or NO_FEATURES)


def _filled(xpos: Column, corpus: Corpus) -> Column:
    """A word without an XPOS gets the usual one of the words most like it. Else "not done yet" would be learned as a
    tag."""
    if xpos.annotated.all():
        return xpos
    forms, tags, codes = corpus.forms.map(str.lower), corpus["joint"], xpos.codes
    classes, suffixes = tags.map(pos_of), forms.map(lambda form: form[-2:])
    missing = xpos.vocabulary.index(MISSING)
    for tag, spelling in ((tags, forms), (classes, forms), (tags, suffixes), (tags, tags), (classes, classes)):
        groups = np.unique(tag.codes.astype(np.int64) * len(spelling.vocabulary) + spelling.codes, return_inverse=True)[
            1
        ]
        pairs, counts = np.unique((groups * len(xpos.vocabulary) + xpos.codes)[xpos.annotated], return_counts=True)
        usual = np.full(groups.max() + 1, missing)
        for pair in pairs[np.argsort(counts, kind="stable")].tolist():  # the most frequent comes last, and stays
            usual[pair // len(xpos.vocabulary)] = pair % len(xpos.vocabulary)
        codes = np.where(codes == missing, usual[groups], codes)
    return Column.coded(codes, xpos.vocabulary)
