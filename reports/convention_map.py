"""The map that mends the conventions in which an evaluation's training and test data differ."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import tomli_w

from evalkit.contract import Task
from evalkit.corpora import spelling
from evalkit.corpora.maps import TagMap
from evalkit.metrics.scoring import Matches
from evalkit.reports.blocks import visible
from evalkit.reports.comparison import Comparison

_FEWEST_WORDS = 10  # that show a convention
_LEAST_SHARE = 0.8  # of a tag's words, that have one tag on the other side
_STRAYS = 0.02  # a corpus that has a tag this much less often than expected does not use it
_RULES = {"uv-ij": "writes u for v and i for j", "case": "drops capitals", "senses": "drops sense numbers"}


@dataclass(frozen=True)
class ConventionMap:
    """A map for one evaluation, with the comparisons that it was made from."""

    tag_map: TagMap
    comparisons: Sequence[Comparison]

    @property
    def path(self) -> str:
        """Its file in the run's folder."""
        return f"maps/{self.tag_map.name}.toml"

    @property
    def toml(self) -> str:
        """The content of that file."""
        tag_map = self.tag_map
        table = {"layer": tag_map.layer, "lemmas": tag_map.lemmas, "pos": tag_map.pos}
        return (
            f"# The conventions that differ in {visible(self.comparisons[0].evaluation.name)}.\n"
            "# This map was made from the test part, so say so if you publish a score that uses it.\n"
        ) + tomli_w.dumps({key: value for key, value in table.items() if value})

    @property
    def entries(self) -> list[str]:
        """What it does, as a phrase for each entry, such as "renames PROAV to PAV"."""
        renamed = [f"renames {visible(old, 24)} to {visible(new, 24)}" for old, new in self.tag_map.pos.items()]
        return [*renamed, *(f"{_RULES[rule]} in lemmas" for rule in self.tag_map.lemmas)]

    def gain(self, comparison: Comparison, system: str) -> float:
        """The points that a system gains if it is scored with this map."""
        columns = comparison.gold, comparison.answers[system]
        mapped = Matches.of(*(self.tag_map.rename(comparison.task.layer, column) for column in columns))
        return mapped.score().accuracy - comparison.accuracy(system)


def convention_map(comparisons: Sequence[Comparison]) -> ConventionMap | None:
    """The map for the comparisons of one evaluation, or None if they show no convention that a map can mend."""
    tagging = next((comparison for comparison in comparisons if comparison.task.is_tagging), None)
    lemmas = next((comparison for comparison in comparisons if comparison.task == Task.LEMMA), None)
    tags = _renamed_tags(tagging) if tagging else {}
    rules = [rule for rule in _RULES if lemmas and _is_convention(lemmas, rule)]
    if not tags and not rules:
        return None
    first = comparisons[0]
    layer = first.run.manifest.pos if tags else None
    return ConventionMap(TagMap(f"conventions-{first.evaluation_index + 1}", layer, tags, lemmas=rules), comparisons)


def _renamed_tags(comparison: Comparison) -> dict[str, str]:
    """The POS tags that only one side uses, each with the tag that the other side gives the same forms.

    The evidence is what training usually calls a form, and never what a system predicts. Otherwise the map would merge
    the tags that are merely hard to tell apart.
    """
    test_data = comparison.test_data
    gold, usual = test_data.columns["pos"], test_data.usual["pos"]
    (known,) = (gold.annotated & usual.annotated).nonzero()
    in_training, in_test = usual.take(known).strings(), gold.take(known).strings()
    training_counts, test_counts, gold_counts = Counter(in_training), Counter(in_test), Counter(gold.strings())
    seen_in_training = set(gold.take(test_data.seen["pos"].nonzero()[0]).strings())
    pairs = [
        (*pair, count)
        for pair, count in Counter(zip(in_training, in_test, strict=True)).most_common()
        if count >= _FEWEST_WORDS
    ]
    # The test data's name wins where it can, so that a model which is trained with the map writes that.
    renamed = {
        taught: tested
        for taught, tested, count in pairs
        if gold_counts[taught] <= _STRAYS * count and count >= _LEAST_SHARE * training_counts[taught]
    }
    merged = {
        tested: renamed.get(taught, taught)
        for taught, tested, count in pairs
        if tested not in seen_in_training
        and tested not in renamed.values()
        and count >= _LEAST_SHARE * test_counts[tested]
    }
    return renamed | merged


def _is_convention(comparison: Comparison, rule: str) -> bool:
    """Whether the errors that a spelling rule forgives are no real ones.

    Capitals and sense numbers tell lemmas apart, so they count only if one side mostly does without them.
    """
    system = comparison.ranking[0]
    gold, answer = comparison.gold, comparison.answers[system]
    respelled_gold, respelled_answer = (column.map(spelling.RULES[rule]) for column in (gold, answer))
    forgiven = respelled_gold.equals(respelled_answer)[comparison.wrong(system)].sum()
    fewer, more = sorted(
        (~column.equals(respelled) & gold.annotated).sum()
        for column, respelled in ((gold, respelled_gold), (answer, respelled_answer))
    )
    return bool(forgiven >= _FEWEST_WORDS and (rule == "uv-ij" or fewer <= more / 2))
