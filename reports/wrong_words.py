"""The errors of one comparison, arranged for the page's filters."""

from collections.abc import Mapping
from functools import cached_property, lru_cache

import numpy as np

from evalkit.corpora.corpus import Column
from evalkit.corpora.tags import POS, features_of, parts_of, pos_of, readable, split_features
from evalkit.reports.blocks import Filter, visible
from evalkit.reports.comparison import Comparison
from evalkit.support.arrays import Array, offsets_of

SEPARATOR = "\t"
"""Between the parts of a value. `visible` leaves none inside a part."""
_parts_of = lru_cache(2**15)(parts_of)


class WrongWords:
    """A row for each wrong answer to a word, in the order of the text. Systems that agree share a row.

    `fields` has a column for each filter. Each of its values is the text to show, and then the other names that an
    exact filter finds it by: a joint tag is also found by its POS, and a group of systems by each of them.
    """

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        wrong = {system: comparison.wrong(system) for system in comparison.ranking}
        answers = Column.join([comparison.answers[system].take(words) for system, words in wrong.items()])
        words = np.concatenate(list(wrong.values()))
        _, firsts, row_of = np.unique(
            words * len(answers.vocabulary) + answers.codes, return_index=True, return_inverse=True
        )
        rows_of_systems = np.split(row_of, offsets_of([len(words) for words in wrong.values()])[1:-1])

        self.words: Array = words[firsts]
        gold, predicted = comparison.gold.take(self.words), answers.take(firsts)
        self.fields = {
            "word": comparison.text.forms.take(self.words).map(visible),
            "gold": gold.map(_names_of_tag),
            "predicted": predicted.map(_names_of_tag),
            "system": _systems(dict(zip(wrong, rows_of_systems, strict=True)), len(firsts)),
        }
        if comparison.task.has_features:
            self.fields["difference"] = gold.zip(predicted, _names_of_difference)

    def found_by(self, link: Filter) -> Array:
        """The words that a link leads to. filters.js finds the same."""
        wanted = {field: value for field, value in link.items() if field != "comparison"}
        if link.get("comparison", self.comparison.id) != self.comparison.id or not wanted.keys() <= self.fields.keys():
            return self.words[:0]
        rows = np.arange(len(self.words))
        for field, value in wanted.items():
            column = self.fields[field]
            is_wanted = np.zeros(len(column.vocabulary), bool)
            is_wanted[self._codes_by_name[field].get(visible(value), [])] = True
            rows = rows[is_wanted[column.codes[rows]]]
        words = self.words[rows]
        return words[np.diff(words, prepend=-1) > 0]

    @cached_property
    def _codes_by_name(self) -> dict[str, dict[str, list[int]]]:
        """For each field, the codes of the values that have a name."""
        index: dict[str, dict[str, list[int]]] = {field: {} for field in self.fields}
        for field, column in self.fields.items():
            for code, value in enumerate(column.vocabulary):
                for name in value.split(SEPARATOR):
                    index[field].setdefault(name, []).append(code)
        return index


def difference(gold: str, predicted: str) -> tuple[str, str]:
    """What only the gold tag has, and what only the predicted one has, such as `Case=Acc` and `Case=Nom`."""

    def only_in(tag: str, other: str) -> str:
        others = _parts_of(other)
        return " ".join(part for category, part in _parts_of(tag).items() if others.get(category) != part) or "none"

    return only_in(gold, predicted), only_in(predicted, gold)


def as_change(gold: str, predicted: str) -> str:
    """A `difference` as the page shows it, and as a link asks for it."""
    return f"{gold} → {predicted}"


def _names_of_difference(gold: str, predicted: str) -> str:
    """The difference, and the categories that it is in."""
    in_only_one = _parts_of(gold).items() ^ _parts_of(predicted).items()
    categories = sorted({"POS" if category == POS else category for category, _ in in_only_one})
    return _joined([as_change(*difference(gold, predicted)), *categories])


def _names_of_tag(tag: str) -> str:
    """A joint tag with its POS and its features. A POS tag or a lemma has just its own name."""
    features = [feature for feature in split_features(features_of(tag)) if "=" in feature]  # others look like a POS
    return _joined([readable(tag), pos_of(tag), *features])


def _systems(rows_of: Mapping[str, Array], n_rows: int) -> Column:
    """For each row, the systems that gave its answer."""
    groups: list[tuple[str, ...]] = [()]
    codes = np.zeros(n_rows, np.int64)
    for system, rows in rows_of.items():
        joined, group_of = np.unique(codes[rows], return_inverse=True)
        codes[rows] = len(groups) + group_of
        groups += [(*groups[group], system) for group in joined.tolist()]
    used, codes = np.unique(codes, return_inverse=True)
    return Column.coded(codes, [_joined([", ".join(groups[group]), *groups[group]]) for group in used.tolist()])


def _joined(names: list[str]) -> str:
    return SEPARATOR.join(dict.fromkeys(map(visible, names)))
