"""Features, and joint tags: a POS tag and its features as one label."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial

from evalkit.corpora.corpus import MISSING, Column, distinct_rows

UPOS = frozenset([
    "ADJ", "ADP", "ADV", "AUX", "CCONJ", "CONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN", "PUNCT",
    "SCONJ", "SYM", "VERB", "X",
])  # fmt: skip
NO_FEATURES = "_"
PYRRHA_NO_FEATURES = "MORPH=empty"
POS = ""
"""The POS tag's name among the categories of a joint tag. No feature can have it."""
_BETWEEN_FEATURES = re.compile(r"\||[ ;,]+(?=[^ ;,|=]+=)")
_SEPARATOR = "\t"  # the one character that no tag holds: some XPOS tags have bars


def is_upos(cells: Iterable[str]) -> bool:
    """Whether a column of a file holds universal POS tags, but for a few slips."""
    tags = [cell.strip() for cell in cells if cell.strip(" _")]
    slips = sum(tag not in UPOS for tag in tags)
    return bool(tags) and slips <= max(0.1 * len(tags), min(3, len(tags) / 5))


def parse_features(cell: str) -> str:
    """A file's cell in the one spelling of `join_features`. People also write `A=b C=d` or `A=b;C=d`, and `-` or
    Pyrrha's `MORPH=empty` for none."""
    if not cell.strip("-"):
        return NO_FEATURES
    features = map(str.strip, _BETWEEN_FEATURES.split(cell))
    return join_features(feature for feature in features if feature not in ("", PYRRHA_NO_FEATURES))


def split_features(features: str) -> list[str]:
    """`A=b|C=d` as a list; `_` as an empty one."""
    return [] if features in (NO_FEATURES, MISSING) else [part for part in features.split("|") if part]


def join_features(features: Iterable[str]) -> str:
    """The one spelling of a set of features: sorted, as are the values within each."""
    spelled = {_sorted_values(feature) for feature in features if feature != NO_FEATURES}
    return "|".join(sorted(spelled, key=lambda f: (category_of(f).lower(), f))) or NO_FEATURES


def _sorted_values(feature: str) -> str:
    category, equals, values = feature.partition("=")
    return category + equals + ",".join(sorted(values.split(",")))


def category_of(feature: str) -> str:
    """A feature without `=` is a category of its own."""
    return feature.partition("=")[0] or feature


def joint_tag(pos: str, features: str) -> str:
    """One label for both. It is missing if either is."""
    return MISSING if MISSING in (pos, features) else pos + _SEPARATOR + features


def pos_of(tag: str) -> str:
    """The POS of a joint tag. A plain POS tag is its own."""
    return tag.partition(_SEPARATOR)[0]


def features_of(tag: str) -> str:
    """The features of a joint tag."""
    return tag.partition(_SEPARATOR)[2]


def readable(tag: str) -> str:
    """A joint tag for people to read: `NOUN Case=Nom`."""
    return tag.removesuffix(_SEPARATOR + NO_FEATURES).replace(_SEPARATOR, " ")


def parts_of(tag: str) -> dict[str, str]:
    """A tag's POS and features, by category."""
    parts = {POS: pos_of(tag)}
    for feature in split_features(features_of(tag)):
        category = category_of(feature)
        parts[category] = f"{parts[category]}|{feature}" if category in parts else feature
    return parts


def part_of(tag: str, category: str) -> str:
    """A joint tag's feature in one category, or `_` if it has none."""
    return parts_of(tag).get(category, NO_FEATURES) if tag != MISSING else MISSING


def keep_categories(tag: str, categories: Collection[str]) -> str:
    """The joint tag without the features of other categories."""
    kept = [feature for feature in split_features(features_of(tag)) if category_of(feature) in categories]
    return joint_tag(pos_of(tag), "|".join(kept) or NO_FEATURES)


def categories_in(tags: Iterable[str]) -> list[str]:
    """The feature categories that these joint tags have, sorted."""
    return sorted({category for tag in tags for category in parts_of(tag)} - {POS})


def split_by_category(joint: Column, categories: Iterable[str]) -> dict[str, Column]:
    """One column for the POS and one for each category."""
    return {category: joint.map(partial(part_of, category=category)) for category in (POS, *categories)}


def merge_categories(columns: Mapping[str, Column]) -> Column:
    """The inverse of `split_by_category`."""
    words, kinds, _ = distinct_rows(list(columns.values()))
    parts = [column.take(words).strings() for category, column in columns.items() if category != POS]
    rows = zip(columns[POS].take(words).strings(), *parts, strict=True)
    return Column.coded(kinds, [joint_tag(pos, join_features(split_features("|".join(rest)))) for pos, *rest in rows])


def components_of(tags: Sequence[str]) -> list[dict[str, str]]:
    """Each tag's parts, with the positions of its POS tag where the tagset is positional (PDT, PADT).

    A tagset counts as positional if nine tags in ten have the same length, of five or more.
    """
    lengths = [len(pos) for pos in {pos_of(tag) for tag in tags}]
    width = max(set(lengths), key=lengths.count, default=0)
    if width < 5 or lengths.count(width) < 0.9 * len(lengths):
        width = 0
    return [
        parts_of(tag) | {f"|{position}": value for position, value in enumerate(pos_of(tag)[:width], 1)} for tag in tags
    ]
