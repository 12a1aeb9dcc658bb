"""Feature templates. `suffix3@-1 shape` joins the previous word's last three letters with this word's shape."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from evalkit.corpora.corpus import Corpus
from evalkit.corpora.shapes import shape
from evalkit.support.arrays import Array, offsets_of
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
_CLASS = -1  # in place of a column: in training, the words of one form differ in their ambiguity class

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

    def of(self, forms: Sequence[str]) -> Array:
        """The class of each form; 0 for an unknown one."""
        return self.sums[self.forms.rows(keys_of([form.lower() for form in forms]))]


class _Terms(NamedTuple):
    """The terms of all templates, end to end."""

    template_keys: Array
    starts: Array
    """Where each template's terms start."""
    columns: Array
    """Each term's attribute, as a column of `Templates.form_keys`."""
    offsets: Array


class Templates:
    """Some templates, parsed. A feature's key mixes its template's key with that of each term's attribute."""

    def __init__(self, templates: Sequence[str]) -> None:
        terms = [term for template in templates for term in parse(template)]
        self.attributes = list(dict.fromkeys(name for name, _ in terms if name != "class"))
        self.values = np.array([value_of(template) for template in templates], np.float32)
        self._terms = _Terms(
            template_keys=keys_of(templates),
            starts=offsets_of([len(parse(template)) for template in templates]),
            columns=np.array([_CLASS if name == "class" else self.attributes.index(name) for name, _ in terms]),
            offsets=np.array([offset for _, offset in terms]),
        )

    def form_keys(self, forms: Sequence[str], lexicon_keys: Array) -> Array:
        """For each form, the key of each of the `attributes`, followed by its `lexicon_keys`."""
        lower = [form.lower() for form in forms]
        strings = Strings.of(lower)
        affixes = {side: affix_keys(strings, _LONGEST_AFFIX, side == "suffix") for side in ("prefix", "suffix")}

        def attribute(name: str) -> Array | Sequence[int] | int:
            if affix := _AFFIX.fullmatch(name):
                keys, length = affixes[affix[1]], int(affix[2])
                if length == 2:  # a word of one letter stands for itself
                    return np.where(keys[:, 1], keys[:, 1], keys[:, 0])
                return keys[:, length - 1]
            if name.startswith("match:"):
                return [bool(re.search(name.removeprefix("match:"), form)) for form in forms]
            if name in ("listed", "likeliest"):
                return lexicon_keys[:, _LIKELIEST if name == "likeliest" else _LISTED] if lexicon_keys.size else 0
            if name == "bias":
                return 1
            if name == "shape":
                return keys_of([shape(form) for form in forms])
            return keys_of(lower if name == "lower" else forms)

        keys = np.empty((len(forms), len(self.attributes) + lexicon_keys.shape[1]), np.int64)
        for column, name in enumerate(self.attributes):
            keys[:, column] = attribute(name)
        keys[:, len(self.attributes) :] = lexicon_keys
        return keys

    def feature_rows(self, text: Corpus, form_keys: Array, classes: Array, size: int) -> Array:
        """For each word and template, where its weights start in a table of this size; 0 where it does not apply.

        `classes` has each word's ambiguity class. The lexicon's keys that no template can name follow as further
        columns."""
        single_keys = form_keys[:, len(self.attributes) + _FIRST_SINGLE :]
        single_keys = single_keys[:, single_keys.any(0)]
        rows = np.empty((len(text), len(self.values) + single_keys.shape[1]), np.int32)
        rows[:, len(self.values) :] = (single_keys & (size - 1)).take(text.forms.codes, 0)
        _fill_rows(self._terms, text.offsets, text.forms.codes, form_keys, classes, size, rows)
        return rows


@leaf_kernel
def _fill_rows(
    terms: _Terms, sentences: Array, forms: Array, form_keys: Array, classes: Array, size: int, rows: Array
) -> None:
    """An attribute with the key 0 does not apply, and nor does any template that has it."""
    for sentence in range(len(sentences) - 1):
        start, end = sentences[sentence], sentences[sentence + 1]
        for template, template_key in enumerate(terms.template_keys):
            for word in range(start, end):
                key = template_key
                for term in range(terms.starts[template], terms.starts[template + 1]):
                    other, column = word + terms.offsets[term], terms.columns[term]
                    value = _OUTSIDE_SENTENCE
                    if start <= other < end:
                        value = classes[other] | 1 if column == _CLASS else form_keys[forms[other], column]
                    key = mix(key, value) if value and key else 0
                rows[word, template] = key & (size - 1)
