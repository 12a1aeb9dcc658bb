"""Where the fault may not be the system's: conventions, and errors in the annotation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePath

import numpy as np
import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.corpora.corpus import Column
from evalkit.corpora.shapes import is_punctuation
from evalkit.corpora.spelling import respell
from evalkit.corpora.tags import readable
from evalkit.metrics import scoring
from evalkit.reports.blocks import Block, Paragraph, Table
from evalkit.reports.comparison import Comparison
from evalkit.support.arrays import Array
from evalkit.support.wording import listing

_FREQUENT = 5
_STRONG = 3


def conventions(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    for comparison in comparisons:
        if comparison.task == Task.LEMMA:
            rows = [{"system": system} | _lenient(comparison, system) for system in comparison.ranking]
            caption = (
                f"Strict lemma accuracy, and the points lost only to a convention: {comparison.evaluation.name}. "
                "The last column ignores all four."
            )
            yield Table(f"conventions-{comparison.id}", caption, pd.DataFrame(rows))
        if comparison.task in ("pos", "lemma") and len(frame := _disagreements(comparison)):
            share = frame["words"].sum() / comparison.gold.annotated.sum()
            links = {
                (row, "words"): {"comparison": comparison.id, "word": form}
                for row, form in enumerate(frame["form"][:10])
            }
            caption = (
                "Frequent forms on which the training and the test data disagree "
                f"({share:.2%} of the words): {comparison.name}."
            )
            yield Table(f"disagreements-{comparison.id}", caption, frame, links=links, shown=10)


def _lenient(comparison: Comparison, system: str) -> dict[str, float]:
    wrong, total = comparison.wrong(system), int(comparison.gold.annotated.sum())
    forms, gold, answer = (c.take(wrong) for c in (comparison.text.forms, comparison.gold, comparison.answers[system]))

    def mended(rules: list[str], senses: bool) -> Array:
        pair = [scoring.without_senses(forms, column) if senses else column for column in (gold, answer)]
        return pair[0].map(partial(respell, rules=rules)).equals(pair[1].map(partial(respell, rules=rules)))

    kinds = {
        "letter case": mended(["case"], False),
        "u/v, i/j": mended(["uv-ij"], False),
        "senses": mended([], True),
        "punctuation": forms.where(is_punctuation),
    }
    strict, everything = (
        100 - 100 * len(wrong) / total,
        mended(["case", "uv-ij"], True) | kinds["punctuation"],
    )
    points = {kind: 100 * float(words.sum()) / total for kind, words in kinds.items()}
    return {"strict": strict, **points, "lenient": strict + 100 * float(everything.sum()) / total}


def _disagreements(comparison: Comparison) -> pd.DataFrame:
    """Forms whose usual value in training is one that the test data hardly ever gives them."""
    usual = comparison.part.usual[comparison.layer]
    words = np.flatnonzero((comparison.part.frequency >= _FREQUENT) & usual.annotated & comparison.gold.annotated)
    triples = Counter(
        zip(*(c.take(words).strings() for c in (comparison.text.forms, usual, comparison.gold)), strict=True)
    )
    totals = Counter(comparison.text.forms.take(words).strings())
    rows = [(*t, n) for t, n in triples.most_common() if t[1] != t[2] and n >= max(_FREQUENT, 0.8 * totals[t[0]])]
    return pd.DataFrame(rows, columns=["form", "usual in training", "in the test data", "words"])


def suspect_gold(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    tables = []
    for comparison in comparisons:
        if comparison.task in ("pos", "lemma") and len(comparison.singles) > 1 and len(words := suspects(comparison)):
            answer, rows = comparison.answers[comparison.singles[0]], {}
            for word in words[:1000].tolist():
                before, form, after = comparison.text.context(word, 5)
                place = f"{PurePath(comparison.part.files[word]).name}:{comparison.part.lines[word]}"
                rows[comparison.place(word)] = (
                    place,
                    f"{before} ⟦{form}⟧ {after}".strip(),
                    readable(comparison.gold[word]),
                    readable(answer[word]),
                )
            frame = pd.DataFrame(rows.values(), columns=["file and line", "sentence", "gold", "systems"])
            caption = (
                f"{listing(comparison.singles[:_STRONG])} agree against the "
                f"annotation on {len(words):,} words: {comparison.name}."
            )
            tables.append(Table(f"suspect-gold-{comparison.id}", caption, frame, shown=10))
    if tables:
        yield Paragraph(
            "Where the strongest systems agree against the annotation, the annotation may be wrong. The likeliest come "
            "first: most systems agree, and training often had the form, but not "
            "with this value. Each CSV file has up to 1,000."
        )
        yield from tables


def suspects(comparison: Comparison) -> Array:
    """The words on which the strongest single systems agree against the gold, the most suspect first."""
    answers: list[Column] = [comparison.answers[system] for system in comparison.singles]
    agree = np.array([answer.equals(answers[0]) for answer in answers])
    words = np.intersect1d(comparison.wrong(comparison.singles[0]), np.flatnonzero(agree[:_STRONG].all(0)))
    part = comparison.part
    is_settled = part.usual[comparison.layer].equals(answers[0]) & ~part.ambiguous[comparison.layer]
    _, pair_of, repeats = np.unique(
        np.stack([comparison.text.forms.codes, comparison.gold.codes]),
        axis=1,
        return_inverse=True,
        return_counts=True,
    )
    surprise = (
        np.log1p(part.frequency) + 3 * is_settled - 2 * np.log(repeats[pair_of.ravel()])
    )  # what recurs is a convention
    return words[np.lexsort((-surprise[words], -agree[:, words].sum(0)))]
