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

# A lexicon's keys are those of `listed` and `likeliest`, and from here on features by themselves.
_FIRST_SINGLE = 2

_ATTRIBUTES = (
    "form", "lower", "shape", "bias", "class", "listed", "likeliest",
    *(f"{side}{length}" for side in ("prefix", "suffix") for length in range(1, _LONGEST_AFFIX + 1)),
)  # fmt: skip
"""The first columns of `Templates.form_keys`."""
FORM, _LOWER, _SHAPE, _BIAS, CLASS, _FROM_LEXICON = range(6)
_PREFIXES, _SUFFIXES = _ATTRIBUTES.index("prefix1"), _ATTRIBUTES.index("suffix1")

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

    def of(self, lower_keys: Array) -> Array:
        """The class of each form, given the key of its lower case; 0 for an unknown one."""
        return self.sums[self.forms.rows(lower_keys)]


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
        names = [f"{affix[1]}{int(affix[2])}" if (affix := _AFFIX.fullmatch(name)) else name for name, _ in terms]
        columns = list(dict.fromkeys([*_ATTRIBUTES, *names]))
        self._patterns = [re.compile(name.removeprefix("match:")) for name in columns[len(_ATTRIBUTES) :]]
        self._n_attributes = len(columns)
        self.values = np.array([value_of(template) for template in templates], np.float32)
        self._terms = _Terms(
            template_keys=keys_of(templates),
            starts=offsets_of([len(parse(template)) for template in templates]),
            columns=np.array([columns.index(name) for name in names]),
            offsets=np.array([offset for _, offset in terms]),
        )

    def form_keys(self, forms: Sequence[str], classes: AmbiguityClasses, lexicon_keys: Array | None) -> Array:
        """For each form, the keys of the `_ATTRIBUTES`, of the regular expressions, and then the lexicon's others."""
        lower = [form.lower() for form in forms]
        keys = np.zeros((len(forms), self._n_attributes), np.int64)
        keys[:, :_BIAS] = keys_of([*forms, *lower, *map(shape, forms)]).reshape(3, -1).T
        keys[:, _BIAS] = 1
        keys[:, CLASS] = classes.of(keys[:, _LOWER])
        strings = Strings.of(lower)
        for first in (_PREFIXES, _SUFFIXES):
            affixes = keys[:, first : first + _LONGEST_AFFIX]
            affixes[:] = affix_keys(strings, _LONGEST_AFFIX, first == _SUFFIXES)
            affixes[:, 1] = np.where(affixes[:, 1], affixes[:, 1], affixes[:, 0])  # one letter stands for itself
        for column, pattern in enumerate(self._patterns, len(_ATTRIBUTES)):
            keys[:, column] = [bool(pattern.search(form)) for form in forms]
        if lexicon_keys is None:
            return keys
        keys[:, _FROM_LEXICON:_PREFIXES] = lexicon_keys[:, :_FIRST_SINGLE]
        return np.column_stack([keys, lexicon_keys[:, _FIRST_SINGLE:]])

    def feature_rows(self, text: Corpus, form_keys: Array, classes: Array, size: int) -> Array:
        """For each word and template, where its weights start in a table of this size; 0 where it does not apply.

        `classes` has each word's ambiguity class. The lexicon's keys that no template can name follow as further
        columns."""
        rows = np.empty((len(text), len(self.values)), np.int32)
        keys = np.empty(len(text), np.int64)
        _fill_rows(self._terms, text.offsets, text.forms.codes, form_keys, classes, size, keys, rows)
        single_keys = form_keys[:, self._n_attributes :]
        if not single_keys.size:
            return rows
        single_rows = (single_keys[:, single_keys.any(0)] & (size - 1)).astype(np.int32)
        return np.column_stack([rows, single_rows[text.forms.codes]])


@leaf_kernel
def _fill_rows(
    terms: _Terms, sentences: Array, forms: Array, form_keys: Array, classes: Array, size: int, keys: Array, rows: Array
) -> None:
    """An attribute with the key 0 does not apply, and nor does any template that has it. The ambiguity class comes
    from `classes`, since in training the words of one form differ in it. `keys` is scratch space."""
    for sentence in range(len(sentences) - 1):
        start, length = sentences[sentence], sentences[sentence + 1] - sentences[sentence]
        own_forms, own_classes, own_rows = forms[start:], classes[start:], rows[start:]
        for template, template_key in enumerate(terms.template_keys):
            for word in range(length):
                keys[word] = template_key
            for term in range(terms.starts[template], terms.starts[template + 1]):
                offset, column = terms.offsets[term], np.uint32(terms.columns[term])
                for word in range(length):
                    other, value = word + offset, _OUTSIDE_SENTENCE
                    if 0 <= other < length:
                        value = (
                            own_classes[other] | 1
                            if column == CLASS
                            else form_keys[np.uint32(own_forms[other]), column]
                        )
                    keys[word] = mix(keys[word], value) * ((value != 0) & (keys[word] != 0))
            for word in range(length):
                own_rows[word, template] = keys[word] & (size - 1)
