"""UPOS and XPOS from one model. The XPOS is carried in the joint tag as one more feature, so every system learns the
three together, and what it predicts is consistent."""

from dataclasses import replace
from urllib.parse import quote, unquote

import numpy as np

from evalkit.corpora.corpus import MISSING, Column, Corpus, annotated_only
from evalkit.corpora.tags import NO_FEATURES, features_of, join_features, joint_tag, pos_of, split_features

_PREFIX = "~XPOS="  # no corpus names a category so


def with_xpos(corpus: Corpus, xpos: Column) -> Corpus:
    """The corpus with each word's XPOS in its joint tag."""
    return corpus.with_columns(joint=corpus["joint"].zip(_filled(xpos, corpus["joint"]), _carrying))


def without_features(corpus: Corpus) -> Corpus:
    """The corpus and its development data, with joint tags that are only the POS and so can carry an XPOS."""
    joint = annotated_only({"joint": corpus.get("pos").map(lambda pos: joint_tag(pos, NO_FEATURES))})
    development = without_features(corpus.development) if corpus.development else None
    return replace(corpus.with_columns(**joint), development=development)


def without_xpos(tags: Column) -> Column:
    """The tags without the XPOS that they may carry."""
    return tags.map(_plain) if any(_PREFIX in tag for tag in tags.vocabulary) else tags


def xpos_of(tag: str) -> str:
    """The XPOS that a joint tag carries, or `_`."""
    return unquote(tag.partition(_PREFIX)[2].partition("|")[0]) or "_"


def _carrying(tag: str, xpos: str) -> str:
    if MISSING in (tag, xpos):
        return tag
    return joint_tag(pos_of(tag), join_features([*split_features(features_of(tag)), _PREFIX + quote(xpos, safe="$()")]))


def _plain(tag: str) -> str:
    if _PREFIX not in tag:
        return tag
    features = [feature for feature in split_features(features_of(tag)) if not feature.startswith(_PREFIX)]
    return joint_tag(pos_of(tag), "|".join(features) or NO_FEATURES)


def _filled(xpos: Column, tags: Column) -> Column:
    """A word without an XPOS gets the usual one of its tag. Else "not done yet" would be learned as a tag."""
    if xpos.annotated.all():
        return xpos
    pairs, counts = np.unique(np.column_stack([tags.codes, xpos.codes])[xpos.annotated], axis=0, return_counts=True)
    usual = np.full(len(tags.vocabulary), xpos.vocabulary.index(MISSING))
    for tag, code in pairs[np.argsort(counts, kind="stable")].tolist():
        usual[tag] = code
    return Column.coded(np.where(xpos.annotated, xpos.codes, usual[tags.codes]), xpos.vocabulary)
