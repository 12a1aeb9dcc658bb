"""Feature templates. `suffix3@-1 shape` joins the previous word's last three letters with this word's shape."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.shapes import shape
from evalkit.support.arrays import Array
from evalkit.support.errors import unknown
from evalkit.support.hashing import Counts, HashTable, Strings, affix_keys, combine, keys_of, mix, number
from evalkit.support.kernels import leaf_kernel

_LONGEST_AFFIX = 12
_TERM = re.compile(r"(?P<attribute>.+?)(?:@(?P<offset>[-+]?\d+))?")
_AFFIX = re.compile(r"(prefix|suffix)(\d+)")
_PLAIN = ("bias", "form", "lower", "shape", "class", "listed", "likeliest")
_MIN_TAG_SHARE = 0.02  # a tag that is rarer for its form is taken for an annotation error
_SPARSE_VALUE = 0.55
_PREFIX_VALUE = 0.7
_CLASS_SALT = 7  # saved models depend on this number
_OUTSIDE_SENTENCE = 1  # the key of any attribute there

# The columns of a lexicon's keys. From `_FIRST_SINGLE` on, each is a feature by itself.
_LISTED, _LIKELIEST, _FIRST_SINGLE = range(3)

WORD = (
    "bias", "form", "lower", "shape", *(f"suffix{n}" for n in range(1, 9)), *(f"prefix{n}" for n in range(1, 8)),
)  # fmt: skip
CONTEXT = (
    "lower@-1", "lower@1", "lower@-2", "lower@2", "lower@-1 lower", "lower lower@1",
    "suffix2@-1", "suffix2@1", "suffix2@-1 suffix2", "suffix2 suffix2@1", "shape@-1 shape", "shape shape@1",
    "class", "class@1", "class@2", "class class@1", "class@-1 class",
)  # fmt: skip
LISTED = (
    "listed", "likeliest", "listed@-1", "listed@1", "likeliest@2", "listed@-1 listed", "listed listed@1",
    "listed class", "likeliest suffix2", "likeliest shape",
)  # fmt: skip
"""With a lexicon: the word classes that it has for a form, and the likeliest of them."""


@cache
def parse(template: str) -> list[tuple[str, int]]:
    """A template's terms, each as an attribute and an offset from the word. Raises if it is malformed."""
    terms = []
    for text in template.split():
        term = _TERM.fullmatch(text)
        assert term
        attribute, affix = term["attribute"], _AFFIX.fullmatch(term["attribute"])
        if attribute.startswith("match:"):
            try:
                re.compile(attribute.removeprefix("match:"))
            except re.error as error:
                raise ValueError(f"feature {template!r}: {error}. Mend the regular expression.") from None
        elif attribute not in _PLAIN and not (affix and 0 < int(affix[2]) <= _LONGEST_AFFIX):
            raise unknown(
                "attribute", attribute, [*_PLAIN, "prefix1", "prefix12", "suffix1", "suffix12", "match:REGEX"]
            )
        terms.append((attribute, int(term["offset"] or 0)))
    if not terms:
        raise ValueError("a feature cannot be empty")
    return terms


def value_of(template: str) -> float:
    """A feature's value. Sparse features would learn a small corpus by heart, so they count less."""
    terms = parse(template)
    if len(terms) > 1 or any(offset and name in ("lower", "form") for name, offset in terms):
        return _SPARSE_VALUE
    return _PREFIX_VALUE if template.startswith("prefix") else 1.0


class AmbiguityClasses(NamedTuple):
    """Ambiguity classes: the set of coarse tags that a lower-cased form has in training, as a sum of keys."""

    forms: HashTable
    sums: Array

    @classmethod
    def learn(cls, text: Corpus, coarse: Array) -> tuple["AmbiguityClasses", Array]:
        """The classes, and each training word's class as it would be without that word."""
        forms = keys_of([form.lower() for form in text.forms.vocabulary])[text.forms.codes]
        counts = Counts.of(forms)
        rows = counts.table.rows(forms)
        tags = combine(_CLASS_SALT, coarse)
        pairs, pair_of = number(combine(forms, coarse))
        pair_counts = np.bincount(pair_of)[pair_of]
        is_kept = pair_counts >= _MIN_TAG_SHARE * counts.values[rows]
        examples = np.zeros(pairs.size, np.int64)  # one word for each pair of a form and a tag
        examples[pair_of] = np.arange(len(text))
        examples = examples[is_kept[examples]]
        sums = np.zeros(counts.table.size + 1, np.int64)
        np.add.at(sums, rows[examples], tags[examples])
        leave_one_out = sums[rows] - np.where(is_kept & (pair_counts == 1), tags, 0)
        return cls(counts.table, sums), leave_one_out

    def of(self, forms: Column) -> Array:
        """The class of each word; 0 for an unknown form."""
        return self.sums[self.forms.rows(keys_of([form.lower() for form in forms.vocabulary]))][forms.codes]


def feature_rows(text: Corpus, templates: Sequence[str], classes: Array, lexicon_keys: Array, size: int) -> Array:
    """For each word and template, where its weights start in a table of this size; 0 where it does not apply.

    `classes` has each word's ambiguity class, and `lexicon_keys` a row for each type. The lexicon's keys that no
    template can name follow as further columns."""
    attribute = _attributes(text.forms, classes, lexicon_keys)
    single_keys = lexicon_keys[:, _FIRST_SINGLE:]
    single_keys = single_keys[:, single_keys.any(0)]
    rows = np.empty((len(templates) + single_keys.shape[1], len(text)), np.int32)
    rows[len(templates) :] = (single_keys.T & (size - 1)).astype(np.int32)[:, text.forms.codes]
    for row, template in zip(rows, templates, strict=False):
        keys = np.repeat(keys_of([template]), len(text))
        for name, offset in parse(template):
            _join(keys, *attribute(name), text.offsets, offset)
        row[:] = keys & (size - 1)
    return np.ascontiguousarray(rows.T)


def _attributes(forms: Column, classes: Array, lexicon_keys: Array) -> Callable[[str], tuple[Array, Array]]:
    """An attribute is a key for each type, and each word's type."""
    lower = [form.lower() for form in forms.vocabulary]
    affixes = cache(lambda from_end: affix_keys(Strings.of(lower), _LONGEST_AFFIX, from_end))

    @cache
    def attribute(name: str) -> tuple[Array, Array]:
        if name == "class":
            return classes | 1, np.arange(len(forms), dtype=np.int32)
        if affix := _AFFIX.fullmatch(name):
            keys = affixes(affix[1] == "suffix")[:, : int(affix[2])]
            if int(affix[2]) <= 2:  # a shorter word stands for itself
                keys = np.where(keys, keys, keys[:, :1])
            keys = keys[:, -1].copy()
        elif name.startswith("match:"):
            keys = np.array([bool(re.search(name.removeprefix("match:"), f)) for f in forms.vocabulary], np.int64)
        elif name in ("listed", "likeliest"):
            column = _LIKELIEST if name == "likeliest" else _LISTED
            keys = lexicon_keys[:, column].copy() if lexicon_keys.size else np.zeros(len(lower), np.int64)
        elif name == "bias":
            keys = np.ones(len(lower), np.int64)
        elif name == "shape":
            keys = keys_of([shape(form) for form in forms.vocabulary])
        elif name == "lower":
            keys = keys_of(lower)
        else:
            keys = keys_of(forms.vocabulary)
        return keys, forms.codes.copy()

    return attribute


@leaf_kernel
def _join(keys: Array, values: Array, types: Array, offsets: Array, offset: int) -> None:
    """Mix into each word's key the attribute of the word at `offset`. A 0 in either gives 0: no feature."""
    for sentence in range(len(offsets) - 1):
        for word in range(offsets[sentence], offsets[sentence + 1]):
            is_inside = offsets[sentence] <= word + offset < offsets[sentence + 1]
            value = values[types[word + offset]] if is_inside else _OUTSIDE_SENTENCE
            keys[word] = mix(keys[word], value) if value and keys[word] else 0
