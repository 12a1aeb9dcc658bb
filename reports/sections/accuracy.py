"""Accuracy: overall, on unknown words, by tagset, by feature, and by slice."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.corpora.shapes import is_punctuation
from evalkit.metrics.pooling import pooled
from evalkit.metrics.stats import ALPHA
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Figure, Paragraph, Table
from evalkit.reports.comparison import Comparison
from evalkit.support.arrays import Array
from evalkit.support.wording import listing


def accuracy(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    yield Paragraph(
        "Accuracies are percentages of the words of all folds together. OOV words are those whose form the "
        "training part does not annotate. ± is the 95% interval over the unit that was held out: documents or "
        "sentences, as each caption says. p is that of a paired test against the best system, corrected for all "
        "pairs of systems (Holm). The test is over sentences, so it speaks of these texts: "
        "on them, bold systems cannot be told apart from the best."
    )
    for index in dict.fromkeys(comparison.index for comparison in comparisons):
        yield _accuracy_table([comparison for comparison in comparisons if comparison.index == index])
    yield from _remarks(run)
    drops = _by_system({c.name: c.summary["accuracy"] - c.summary["oov_accuracy"] for c in comparisons})
    if drops.notna().any(axis=None):
        yield Figure("oov-drop", "How many points accuracy drops on OOV words.", figures.heatmap(drops))
    spreads = _by_system({c.name: c.summary["spread"] for c in comparisons if len(c.evaluation.folds) > 1})
    if len(spreads):
        caption = "The spread over the folds: the best fold less the worst, in points."
        yield Figure("spread", caption, figures.heatmap(spreads, digits=2 if len(spreads.columns) < 12 else 1))
    yield from _tagsets(run.summary[run.summary["task"] == "pos"])
    if len(run.without_senses):
        bare = pooled(run.without_senses, ["evaluation", "system"])["accuracy"].rename("without senses")
        strict = run.summary[run.summary["task"] == "lemma"].set_index(["evaluation", "system"])["accuracy"]
        frame = pd.concat([strict.rename("with senses"), bare], axis=1, join="inner").reset_index()
        yield Table("senses", "Lemma accuracy with and without sense numbers such as moc-1.", frame, groups=1)


def _remarks(run: Run) -> Iterator[Block]:
    tasks: dict[str, list[str]] = {}
    for task, systems in run.manifest.systems.items():
        for name, facts in systems.items():
            members = [f"is over {listing([m.rstrip('*') for m in facts.members])}, in this order"] * facts.is_vote
            for remark in (*members, *facts.remarks):
                tasks.setdefault(f"{name} {remark}", []).append(task)
    if tasks:
        yield Paragraph(" ".join(f"For {listing(own)}, {remark}." for remark, own in tasks.items()))


def _accuracy_table(comparisons: list[Comparison]) -> Table:
    rows: list[dict[str, object]] = []
    bold, links = [], {}
    for comparison in comparisons:
        for system, row in comparison.summary.to_dict("index").items():
            name, best = str(system), comparison.ranking[0]
            if comparison.p(name, best) >= ALPHA:
                bold += [(len(rows), "system"), (len(rows), "accuracy")]
            links[len(rows), "accuracy"] = {"comparison": comparison.id, "system": name}
            rows.append(
                {"task": comparison.task, "system": name}
                | {"accuracy": row["accuracy"], "±": comparison.half_interval(name), "OOV": row["oov_accuracy"]}
                | ({"spread": row["spread"]} if row["folds"] > 1 else {})
                | {"p": np.nan if name == best else comparison.p(name, best)}
                | {"words": row["words"], "OOV words": row["oov_words"]}
            )
    evaluation = comparisons[0].evaluation
    caption = f"{evaluation.name}, {'in' if evaluation.in_domain else 'out of'} domain. {_unit(comparisons[0])}"
    return Table(f"accuracy-{comparisons[0].index + 1}", caption, pd.DataFrame(rows), groups=1, bold=bold, links=links)


def _unit(comparison: Comparison) -> str:
    if comparison.document_of is None:
        return "± is over sentences."
    if documents := int(comparison.document_of.max()):
        return f"± is over the {documents + 1:,} documents that were held out."
    return "There is no ±, since one document cannot show how documents differ. More folds would."


def _tagsets(pos: pd.DataFrame) -> Iterator[Block]:
    pos = pos.assign(data=pos["test"].where(pos["train"] == pos["test"], pos["train"] + " → " + pos["test"]))
    mapped = pos[pos.groupby("data")["map"].transform("nunique") > 1].replace({"map": {"": "full tagset"}})
    if len(mapped):
        frame = mapped.pivot_table("accuracy", ["data", "system"], "map", sort=False).reset_index()
        yield Table("tagsets", "POS accuracy with the full and the simplified tagsets.", frame, groups=1)


def morphology(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    both = run.summary[run.summary["task"].isin(["pipeline", "joint"])]
    both = both.pivot_table("accuracy", ["evaluation", "system"], "task", sort=False).dropna()
    if len(both) and len(both.columns) == 2:
        frame = both[["pipeline", "joint"]].assign(gain=both["joint"] - both["pipeline"]).reset_index()
        bold = [(row, "joint" if gain > 0 else "pipeline") for row, gain in enumerate(frame["gain"]) if gain]
        caption = "Pipeline against joint: one tagger for each category, or one for the whole tag."
        yield Table("pipeline-against-joint", caption, frame, groups=1, bold=bold)
    for comparison in comparisons:
        rows = run.categories[
            (run.categories["evaluation"] == comparison.evaluation.name) & (run.categories["task"] == comparison.task)
        ]
        if len(rows):
            scores = pooled(rows, ["category", "system"]).pivot_table(
                ["accuracy", "oov_accuracy"], "category", "system", sort=False, dropna=False
            )
            scores = scores.loc[pd.DataFrame(scores["accuracy"]).mean(axis=1).sort_values(kind="stable").index]
            errors = 100 - pd.DataFrame(scores["accuracy"])[comparison.ranking]
            caption = f"Errors by feature category, in percent of all words: {comparison.name}."
            yield Figure(
                f"features-{comparison.id}",
                caption,
                figures.heatmap(errors.head(16)),
                comparison.task == Task.PIPELINE,
            )
            for kind, name in (("accuracy", "all"), ("oov_accuracy", "OOV")):
                frame = pd.DataFrame(scores[kind])[comparison.ranking].reset_index()
                caption = f"Accuracy by feature category, on {name} words: {comparison.name}."
                yield Table(f"features-{comparison.id}-{name}", caption, frame, is_detail=True)
    yield from _combined(run, comparisons)


def _combined(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """Each tagger with itself if it lemmatizes, else with the best single lemmatizer."""
    partners = {c.evaluation.name: c for c in comparisons if c.task == Task.LEMMA}
    pairs = run.combined
    if not len(pairs):
        return
    wanted = [
        system if system in (lemmas := partners[evaluation]).outcomes else (lemmas.singles or lemmas.ranking)[0]
        for system, evaluation in zip(pairs["system"], pairs["evaluation"], strict=True)
    ]
    keys = ["evaluation", "system", "lemmatizer"]
    scores = pooled(pairs[pairs["lemmatizer"] == wanted], [*keys, "task"]).pivot_table(
        ["accuracy", "oov_accuracy"], keys, "task", sort=False
    )
    kinds, tasks = (scores.columns.get_level_values(level) for level in (0, 1))
    scores.columns = pd.Index([task + ", OOV" * (kind != "accuracy") for kind, task in zip(kinds, tasks, strict=True)])
    caption = "Combined accuracy: words whose lemma and tag are both right."
    yield Table("combined", caption, scores.reset_index().rename(columns={"system": "tagger"}), groups=1)


def slices(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    yield Paragraph(
        "Accuracy on parts of the test words, over all folds, with each part's number of words. Ambiguous forms had "
        "several tags or lemmas in training. New gold is a tag or lemma that training did not have at all. The "
        "numbered columns go by how often training had the form."
    )
    for comparison in comparisons:
        parts = {
            name: words for name, words in _slices(comparison).items() if (words & comparison.gold.annotated).any()
        }
        names = [f"{name} ({np.count_nonzero(words & comparison.gold.annotated):,})" for name, words in parts.items()]
        rows = [
            [s, *(comparison.marks[s].score(words).accuracy for words in parts.values())] for s in comparison.ranking
        ]
        frame = pd.DataFrame(rows, columns=["system", *names])
        yield Table(
            f"slices-{comparison.id}", f"Slices: {comparison.name}.", frame, is_detail=comparison.task == Task.PIPELINE
        )


def _slices(comparison: Comparison) -> dict[str, Array]:
    part, frequency = comparison.part, comparison.part.frequency
    return {
        "known": ~part.oov(comparison.layer),
        "unknown": part.oov(comparison.layer),
        "ambiguous": part.ambiguous[comparison.layer],
        "new gold": ~part.seen[comparison.layer],
        "1×": frequency == 1,
        "2–9×": (frequency > 1) & (frequency < 10),
        "10–99×": (frequency >= 10) & (frequency < 100),
        "100× up": frequency >= 100,
        "no punct.": ~comparison.text.forms.where(is_punctuation),
    }


def _by_system(rows: dict[str, pd.Series]) -> pd.DataFrame:
    return pd.concat(rows, axis=1).T if rows else pd.DataFrame()
