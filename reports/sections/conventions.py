"""Errors that are only a matter of convention, such as letter case or another corpus's guidelines."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.corpora.corpus import Column
from evalkit.corpora.shapes import is_punctuation
from evalkit.corpora.spelling import respell
from evalkit.metrics import scoring
from evalkit.reports.advice import map_commands
from evalkit.reports.blocks import Block, Card, Cards, Paragraph, Table
from evalkit.reports.comparison import Comparison, by_evaluation
from evalkit.reports.convention_map import ConventionMap, convention_map
from evalkit.support.arrays import Array
from evalkit.support.wording import listing

TITLE = "Convention or error"
_LEAST_FREQUENCY = 5
_LEAST_SHARE = 0.8  # of a form's test words
_ROWS_SHOWN = 10


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """For each evaluation: its map, lenient lemma accuracy, and the forms that the two sides annotate differently."""
    found: list[Block] = []
    for of_evaluation in by_evaluation(comparisons).values():
        if mending := convention_map(of_evaluation):
            found += _map(run, mending)
        found += _tables(of_evaluation)
    if found:
        yield Paragraph(
            "Not every wrong answer is a mistake. The training and the test data may follow different guidelines, "
            "or spell their lemmas differently."
        )
        yield from found


def _map(run: Run, mending: ConventionMap) -> list[Block]:
    name = mending.comparisons[0].evaluation.name
    sentences = [
        f"It {listing(mending.entries)}.",
        "It was made from the test part, so say so if you publish a score that uses it.",
        "Read it first, because a map can also merge tags that you want to keep apart.",
    ]
    card = Card(
        f"A map for {name}", mending.path, sentences, map_commands(run, mending), files={mending.path: mending.toml}
    )
    rows = [
        (comparison.task, system, comparison.accuracy(system), mending.gain(comparison, system))
        for comparison in mending.comparisons
        for system in comparison.ranking
    ]
    frame = pd.DataFrame(rows, columns=["task", "system", "accuracy", "gain"])
    frame.insert(3, "with the map", frame["accuracy"] + frame["gain"])
    caption = f"What each system gains when it is scored with this map: {name}."
    return [
        Cards([card]),
        Table(mending.tag_map.name + "-map", caption, frame[frame["gain"] > 0], group_columns=1, is_folded=True),
    ]


def _tables(comparisons: Sequence[Comparison]) -> Iterator[Block]:
    for comparison in comparisons:
        if comparison.task == Task.LEMMA:
            rows = [{"system": system} | _lenient(comparison, system) for system in comparison.ranking]
            caption = (
                f"Lemma accuracy, and the points lost to spelling alone: {comparison.evaluation.name}. "
                "The lenient accuracy forgives all four kinds."
            )
            yield Table(f"conventions-{comparison.id}", caption, pd.DataFrame(rows))
        if not comparison.task.has_features and len(frame := _disagreements(comparison)):
            share = frame["words"].sum() / comparison.gold.annotated.sum()
            links = {
                (row, "words"): {"comparison": comparison.id, "word": form}
                for row, form in enumerate(frame["form"][:_ROWS_SHOWN])
            }
            caption = (
                "Frequent forms on which the training and the test data disagree "
                f"({share:.2%} of the words): {comparison.name}."
            )
            yield Table(f"disagreements-{comparison.id}", caption, frame, links=links, rows_shown=_ROWS_SHOWN)


def _lenient(comparison: Comparison, system: str) -> dict[str, float]:
    """A system's strict accuracy, the points that each convention costs it, and its accuracy with all forgiven."""
    wrong, total = comparison.wrong(system), int(comparison.gold.annotated.sum())
    forms = comparison.text.forms.take(wrong)
    gold, answer = comparison.gold.take(wrong), comparison.answers[system].take(wrong)
    bare_gold, bare_answer = scoring.without_senses(forms, gold), scoring.without_senses(forms, answer)
    forgiven = {
        "letter case": _equal_when_respelled(gold, answer, ["case"]),
        "u/v, i/j": _equal_when_respelled(gold, answer, ["uv-ij"]),
        "senses": _equal_when_respelled(bare_gold, bare_answer, []),
        "punctuation": forms.where(is_punctuation),
    }
    all_forgiven = _equal_when_respelled(bare_gold, bare_answer, ["case", "uv-ij"]) | forgiven["punctuation"]
    strict = 100 - 100 * len(wrong) / total
    points = {convention: 100 * float(mask.sum()) / total for convention, mask in forgiven.items()}
    return {"strict": strict, **points, "lenient": strict + 100 * float(all_forgiven.sum()) / total}


def _equal_when_respelled(gold: Column, answer: Column, rules: list[str]) -> Array:
    respelled = partial(respell, rules=rules)
    return gold.map(respelled).equals(answer.map(respelled))


def _disagreements(comparison: Comparison) -> pd.DataFrame:
    """Forms whose usual value in training is one that the test data hardly ever gives them."""
    usual = comparison.test_data.usual[comparison.task.layer]
    is_frequent = comparison.test_data.frequency >= _LEAST_FREQUENCY
    words = np.flatnonzero(is_frequent & usual.annotated & comparison.gold.annotated)
    forms = comparison.text.forms.take(words).strings()
    triples = Counter(zip(forms, usual.take(words).strings(), comparison.gold.take(words).strings(), strict=True))
    form_counts = Counter(forms)
    rows = [
        (form, in_training, in_test, count)
        for (form, in_training, in_test), count in triples.most_common()
        if in_training != in_test and count >= max(_LEAST_FREQUENCY, _LEAST_SHARE * form_counts[form])
    ]
    return pd.DataFrame(rows, columns=["form", "usual in training", "in the test data", "words"])
