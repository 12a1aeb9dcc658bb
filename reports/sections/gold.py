"""Where the fault may not be the system's: conventions, and errors in the annotation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePath

import numpy as np
import pandas as pd

from evalkit import scoring
from evalkit.corpora.corpus import Array, Column
from evalkit.corpora.shapes import is_punctuation
from evalkit.corpora.spelling import respell
from evalkit.corpora.tags import readable
from evalkit.corpora.wording import listing
from evalkit.reports.blocks import Block, Paragraph, Table
from evalkit.reports.contest import Contest
from evalkit.results import Run

_FREQUENT = 5
_STRONG = 3


def conventions(run: Run, contests: Sequence[Contest]) -> Iterator[Block]:
    for contest in contests:
        if contest.task == "lemma":
            rows = [{"system": system} | _lenient(contest, system) for system in contest.ranking]
            caption = (
                f"Strict lemma accuracy, and the points lost only to a convention: {contest.evaluation.name}. "
                "The last column ignores all four."
            )
            yield Table(f"conventions-{contest.id}", caption, pd.DataFrame(rows))
        if contest.task in ("pos", "lemma") and len(frame := _disagreements(contest)):
            share = frame["words"].sum() / contest.gold.annotated.sum()
            links = {
                (row, "words"): {"contest": contest.id, "word": form} for row, form in enumerate(frame["form"][:10])
            }
            caption = (
                "Frequent forms on which the training and the test data disagree "
                f"({share:.2%} of the words): {contest.name}."
            )
            yield Table(f"disagreements-{contest.id}", caption, frame, links=links, shown=10)


def _lenient(contest: Contest, system: str) -> dict[str, float]:
    wrong, total = contest.wrong(system), int(contest.gold.annotated.sum())
    forms, gold, answer = (c.take(wrong) for c in (contest.text.forms, contest.gold, contest.answers[system]))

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


def _disagreements(contest: Contest) -> pd.DataFrame:
    """Forms whose usual value in training is one that the test data hardly ever gives them."""
    usual = contest.part.usual[contest.layer]
    words = np.flatnonzero((contest.part.frequency >= _FREQUENT) & usual.annotated & contest.gold.annotated)
    triples = Counter(zip(*(c.take(words).strings() for c in (contest.text.forms, usual, contest.gold)), strict=True))
    totals = Counter(contest.text.forms.take(words).strings())
    rows = [(*t, n) for t, n in triples.most_common() if t[1] != t[2] and n >= max(_FREQUENT, 0.8 * totals[t[0]])]
    return pd.DataFrame(rows, columns=["form", "usual in training", "in the test data", "words"])


def suspect_gold(run: Run, contests: Sequence[Contest]) -> Iterator[Block]:
    tables = []
    for contest in contests:
        if contest.task in ("pos", "lemma") and len(contest.singles) > 1 and len(words := suspects(contest)):
            answer, rows = contest.answers[contest.singles[0]], {}
            for word in words[:1000].tolist():
                before, form, after = contest.text.context(word, 5)
                place = f"{PurePath(contest.part.files[word]).name}:{contest.part.lines[word]}"
                rows[contest.place(word)] = (
                    place,
                    f"{before} ⟦{form}⟧ {after}".strip(),
                    readable(contest.gold[word]),
                    readable(answer[word]),
                )
            frame = pd.DataFrame(rows.values(), columns=["file and line", "sentence", "gold", "systems"])
            caption = (
                f"{listing(contest.singles[:_STRONG])} agree against the "
                f"annotation on {len(words):,} words: {contest.name}."
            )
            tables.append(Table(f"suspect-gold-{contest.id}", caption, frame, shown=10))
    if tables:
        yield Paragraph(
            "Where the strongest systems agree against the annotation, the annotation may be wrong. The likeliest come "
            "first: most systems agree, and training often had the form, but not "
            "with this value. Each CSV file has up to 1,000."
        )
        yield from tables


def suspects(contest: Contest) -> Array:
    """The words on which the strongest single systems agree against the gold, the most suspect first."""
    answers: list[Column] = [contest.answers[system] for system in contest.singles]
    agree = np.array([answer.equals(answers[0]) for answer in answers])
    words = np.intersect1d(contest.wrong(contest.singles[0]), np.flatnonzero(agree[:_STRONG].all(0)))
    part = contest.part
    is_settled = part.usual[contest.layer].equals(answers[0]) & ~part.ambiguous[contest.layer]
    _, pair_of, repeats = np.unique(
        np.stack([contest.text.forms.codes, contest.gold.codes]),
        axis=1,
        return_inverse=True,
        return_counts=True,
    )
    surprise = (
        np.log1p(part.frequency) + 3 * is_settled - 2 * np.log(repeats[pair_of.ravel()])
    )  # what recurs is a convention
    return words[np.lexsort((-surprise[words], -agree[:, words].sum(0)))]
