"""Accuracy: overall, on unknown words, by tagset, by feature, and by slice."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evalkit.corpora.corpus import Array
from evalkit.corpora.shapes import is_punctuation
from evalkit.corpora.wording import listing
from evalkit.reports import figures
from evalkit.reports.blocks import Block, Figure, Paragraph, Table
from evalkit.reports.contest import Contest
from evalkit.results import Run
from evalkit.stats import ALPHA


def accuracy(run: Run, contests: Sequence[Contest]) -> Iterator[Block]:
    yield Paragraph(
        "Accuracies are percentages, averaged over the folds. ± is the 95% "
        "interval over sentences. OOV words are those "
        "whose form is not in the training part. p is that of a paired test against the best system, corrected for all "
        "pairs of systems (Holm); bold systems cannot be told apart from the best."
    )
    for index in dict.fromkeys(contest.index for contest in contests):
        yield _accuracy_table([contest for contest in contests if contest.index == index])
    yield from _remarks(run)
    drops = _by_system({c.name: c.summary["accuracy"] - c.summary["oov_accuracy"] for c in contests})
    if drops.notna().any(axis=None):
        yield Figure("oov-drop", "How many points accuracy drops on OOV words.", figures.heatmap(drops))
    spreads = _by_system({c.name: c.summary["spread"] for c in contests if len(c.evaluation.folds) > 1})
    if len(spreads):
        caption = "The spread over the folds: the best fold less the worst, in points."
        yield Figure("spread", caption, figures.heatmap(spreads, digits=2 if len(spreads.columns) < 12 else 1))
    yield from _tagsets(run.summary[run.summary["task"] == "pos"])
    if len(run.without_senses):
        bare = _means(run.without_senses, ["evaluation", "system"]).rename("without senses")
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


def _accuracy_table(contests: list[Contest]) -> Table:
    rows: list[dict[str, object]] = []
    bold, links = [], {}
    for contest in contests:
        for system, row in contest.summary.to_dict("index").items():
            name, best = str(system), contest.ranking[0]
            if contest.p(name, best) >= ALPHA:
                bold += [(len(rows), "system"), (len(rows), "accuracy")]
            links[len(rows), "accuracy"] = {"contest": contest.id, "system": name}
            rows.append(
                {"task": contest.task, "system": name}
                | {"accuracy": row["accuracy"], "±": contest.half_interval(name), "OOV": row["oov_accuracy"]}
                | ({"spread": row["spread"]} if row["folds"] > 1 else {})
                | {"p": np.nan if name == best else contest.p(name, best)}
                | {"words": row["words"], "OOV words": row["oov_words"]}
            )
    evaluation = contests[0].evaluation
    caption = f"{evaluation.name}, {'in' if evaluation.in_domain else 'out of'} domain."
    return Table(f"accuracy-{contests[0].index + 1}", caption, pd.DataFrame(rows), groups=1, bold=bold, links=links)


def _tagsets(pos: pd.DataFrame) -> Iterator[Block]:
    pos = pos.assign(data=pos["test"].where(pos["train"] == pos["test"], pos["train"] + " → " + pos["test"]))
    mapped = pos[pos.groupby("data")["map"].transform("nunique") > 1].replace({"map": {"": "full tagset"}})
    if len(mapped):
        frame = mapped.pivot_table("accuracy", ["data", "system"], "map", sort=False).reset_index()
        yield Table("tagsets", "POS accuracy with the full and the simplified tagsets.", frame, groups=1)


def morphology(run: Run, contests: Sequence[Contest]) -> Iterator[Block]:
    both = run.summary[run.summary["task"].isin(["pipeline", "joint"])]
    both = both.pivot_table("accuracy", ["evaluation", "system"], "task", sort=False).dropna()
    if len(both) and len(both.columns) == 2:
        frame = both[["pipeline", "joint"]].assign(gain=both["joint"] - both["pipeline"]).reset_index()
        bold = [(row, "joint" if gain > 0 else "pipeline") for row, gain in enumerate(frame["gain"]) if gain]
        caption = "Pipeline against joint: one tagger for each category, or one for the whole tag."
        yield Table("pipeline-against-joint", caption, frame, groups=1, bold=bold)
    for contest in contests:
        rows = run.categories[
            (run.categories["evaluation"] == contest.evaluation.name) & (run.categories["task"] == contest.task)
        ]
        if len(rows):
            scores = rows.pivot_table(["accuracy", "oov_accuracy"], "category", "system", sort=False, dropna=False)
            scores = scores.loc[pd.DataFrame(scores["accuracy"]).mean(axis=1).sort_values(kind="stable").index]
            errors = 100 - pd.DataFrame(scores["accuracy"])[contest.ranking]
            caption = f"Errors by feature category, in percent of all words: {contest.name}."
            yield Figure(
                f"features-{contest.id}",
                caption,
                figures.heatmap(errors.head(16)),
                contest.task == "pipeline",
            )
            for kind, name in (("accuracy", "all"), ("oov_accuracy", "OOV")):
                frame = pd.DataFrame(scores[kind])[contest.ranking].reset_index()
                caption = f"Accuracy by feature category, on {name} words: {contest.name}."
                yield Table(f"features-{contest.id}-{name}", caption, frame, is_detail=True)
    yield from _combined(run, contests)


def _combined(run: Run, contests: Sequence[Contest]) -> Iterator[Block]:
    """Each tagger with itself if it lemmatizes, else with the best single lemmatizer."""
    partners = {c.evaluation.name: c for c in contests if c.task == "lemma"}
    pairs = run.combined
    if not len(pairs):
        return
    wanted = [
        system if system in (lemmas := partners[evaluation]).outcomes else (lemmas.singles or lemmas.ranking)[0]
        for system, evaluation in zip(pairs["system"], pairs["evaluation"], strict=True)
    ]
    keys = ["evaluation", "system", "lemmatizer"]
    scores = pairs[pairs["lemmatizer"] == wanted].pivot_table(["accuracy", "oov_accuracy"], keys, "task", sort=False)
    kinds, tasks = (scores.columns.get_level_values(level) for level in (0, 1))
    scores.columns = pd.Index([task + ", OOV" * (kind != "accuracy") for kind, task in zip(kinds, tasks, strict=True)])
    caption = "Combined accuracy: words whose lemma and tag are both right."
    yield Table("combined", caption, scores.reset_index().rename(columns={"system": "tagger"}), groups=1)


def slices(run: Run, contests: Sequence[Contest]) -> Iterator[Block]:
    yield Paragraph(
        "Accuracy on parts of the test words, over all folds, with each part's number of words. Ambiguous forms had "
        "several tags or lemmas in training. New gold is a tag or lemma that training did not have at all. The "
        "numbered columns go by how often training had the form."
    )
    for contest in contests:
        parts = {name: words for name, words in _slices(contest).items() if (words & contest.gold.annotated).any()}
        names = [f"{name} ({np.count_nonzero(words & contest.gold.annotated):,})" for name, words in parts.items()]
        rows = [[s, *(contest.marks[s].score(words).accuracy for words in parts.values())] for s in contest.ranking]
        frame = pd.DataFrame(rows, columns=["system", *names])
        yield Table(f"slices-{contest.id}", f"Slices: {contest.name}.", frame, is_detail=contest.task == "pipeline")


def _slices(contest: Contest) -> dict[str, Array]:
    part, frequency = contest.part, contest.part.frequency
    return {
        "known": ~part.oov,
        "unknown": part.oov,
        "ambiguous": part.ambiguous[contest.layer],
        "new gold": ~part.seen[contest.layer],
        "1×": frequency == 1,
        "2–9×": (frequency > 1) & (frequency < 10),
        "10–99×": (frequency >= 10) & (frequency < 100),
        "100× up": frequency >= 100,
        "no punct.": ~contest.text.forms.where(is_punctuation),
    }


def _by_system(rows: dict[str, pd.Series]) -> pd.DataFrame:
    return pd.concat(rows, axis=1).T if rows else pd.DataFrame()


def _means(rows: pd.DataFrame, keys: list[str]) -> pd.Series:
    return rows.groupby(keys, sort=False)["accuracy"].mean()
