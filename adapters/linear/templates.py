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


def weight(template: str) -> float:
    """A feature's value. Sparse features would learn a small corpus by heart, so they count less."""
    terms = parse(template)
    if len(terms) > 1 or any(offset and name in ("lower", "form") for name, offset in terms):
        return 0.55
    return 0.7 if template.startswith("prefix") else 1.0


class Classes(NamedTuple):
    """Ambiguity classes: the set of coarse tags that a lower-cased form has in training, as a sum of keys."""

    forms: HashTable
    sums: Array

    @classmethod
    def learn(cls, text: Corpus, coarse: Array) -> tuple["Classes", Array]:
        """The classes, and each training word's class as it would be without that word."""
        forms = keys_of([form.lower() for form in text.forms.vocabulary])[text.forms.codes]
        counts = Counts.of(forms)
        rows, tags = counts.table.rows(forms), combine(7, coarse)
        pairs, pair_of = number(combine(forms, coarse))
        sizes = np.bincount(pair_of)[pair_of]
        is_kept = sizes >= 0.02 * counts.values[rows]  # slips of the annotators do not count
        first = np.zeros(pairs.size, np.int64)
        first[pair_of] = np.arange(len(text))
        first = first[is_kept[first]]
        sums = np.zeros(counts.table.size + 1, np.int64)
        np.add.at(sums, rows[first], tags[first])
        return cls(counts.table, sums), sums[rows] - np.where(is_kept & (sizes == 1), tags, 0)

    def of(self, forms: Column) -> Array:
        return self.sums[self.forms.rows(keys_of([form.lower() for form in forms.vocabulary]))][forms.codes]


def feature_rows(text: Corpus, templates: Sequence[str], classes: Array, marks: Array, size: int) -> Array:
    """For each word and template, where its weights start in a table of this size; 0 where it does not apply.
    A lexicon's marks for each type follow, but for the two that templates can name."""
    attribute, single = _attributes(text.forms, classes, marks), marks[:, 2:][:, marks[:, 2:].any(0)]
    rows = np.empty((len(templates) + single.shape[1], len(text)), np.int32)
    rows[len(templates) :] = (single.T & (size - 1)).astype(np.int32)[:, text.forms.codes]
    for row, template in zip(rows, templates, strict=False):
        keys = np.repeat(keys_of([template]), len(text))
        for name, offset in parse(template):
            _join(keys, *attribute(name), text.offsets, offset)
        row[:] = keys & (size - 1)
    return np.ascontiguousarray(rows.T)


def _attributes(forms: Column, classes: Array, marks: Array) -> Callable[[str], tuple[Array, Array]]:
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
            keys = marks[:, int(name == "likeliest")].copy() if marks.size else np.zeros(len(lower), np.int64)
        elif name == "bias":
            keys = np.ones(len(lower), np.int64)
        else:
            keys = keys_of(
                [*map(shape, forms.vocabulary)] if name == "shape" else lower if name == "lower" else forms.vocabulary
            )
        return keys, forms.codes.copy()

    return attribute


@leaf_kernel
def _join(keys: Array, values: Array, types: Array, offsets: Array, offset: int) -> None:
    for sentence in range(len(offsets) - 1):
        for word in range(offsets[sentence], offsets[sentence + 1]):
            is_inside = offsets[sentence] <= word + offset < offsets[sentence + 1]
            value = values[types[word + offset]] if is_inside else 1
            keys[word] = mix(keys[word], value) if value and keys[word] else 0
