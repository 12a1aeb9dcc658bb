"""Combines the systems that finished the race, where that helps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from evalkit.adapters.ensemble.auto.candidate import CandidateSystem
from evalkit.adapters.ensemble.auto.race import Race
from evalkit.adapters.ensemble.calibration import calibrate
from evalkit.adapters.ensemble.domain import Domain
from evalkit.adapters.ensemble.stacker import Familiarity, StackerInput
from evalkit.adapters.ensemble.twin import has_sample, misses_sample, twin_split
from evalkit.contract import Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.tags import pos_of
from evalkit.metrics.scoring import Score
from evalkit.support.arrays import Array
from evalkit.support.wording import listing

_FOLDS = 5
_WORTH_IT = 0.995  # a blend must bring the loss down to this share of the single system's
_NETWORKS = 1.2  # the networks' votes against all the others', which share their features and so their errors


@dataclass(frozen=True)
class Blend:
    """The models that answer one task together, with the weights of their stacker."""

    keys: list[str]
    tasks: list[Task]
    """What each member was trained for. A joint tagger has a say on the POS too."""
    familiarity: Familiarity
    weights: Array
    domain: Domain | None = None
    """That of the data that it was calibrated on. Older models have none."""

    def predict(self, task: Task, text: Corpus, trainer: Trainer) -> NBest:
        """The stacker's answers for a text."""
        candidates = StackerInput.of(_nbests(self.keys, self.tasks, task, text, trainer), text, self.familiarity)
        nbest = candidates.nbest(self.weights, keep_first=len(self.keys) == 1)
        return self.domain.adjusted(nbest, task, text) if self.domain else nbest


class _Combination(NamedTuple):
    name: str
    members: list[CandidateSystem]
    weights: Array
    accuracy: float
    losses: Array
    """For each development word."""

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


def best_blend(task: Task, finishers: Sequence[CandidateSystem], race: Race, *, has_budget: bool) -> Blend:
    """Of the best system alone, a weighted vote and a stacker, the one that does best on the development data."""
    members = _members(task, finishers, race.least_speed)
    evaluate = partial(_cross_validate, task, Familiarity.of(race.split.train, task.layer), race)
    alone = best = evaluate(f"{members[0].name} alone", members[:1], by_familiarity=True)
    blends = []
    if len(members) > 1:
        blends.append(evaluate("a vote weighted by confidence", members, by_familiarity=False))
        blends.append(evaluate("a stacker that tells known words from unknown", members, by_familiarity=True))
        blended = min(blends, key=lambda combination: combination.loss)
        # Blends mostly help, so where few words leave it in doubt, a blend gets the benefit.
        doubt = (blended.losses - alone.losses).std() / len(alone.losses) ** 0.5
        best = blended if blended.loss - doubt < _WORTH_IT * alone.loss else alone
    tried = "; ".join(f"{one.name} {one.accuracy:.2f}, loss {one.loss:.3f}" for one in (alone, *blends))
    names = [member.name if member.task == task else f"{member.name} for {member.task}" for member in best.members]
    chosen = best.name if best is alone else f"{best.name}, over {listing(names)}"
    reason = "Chosen by the loss" if best.loss <= alone.loss else "Chosen since so few words leave the losses in doubt"
    race.say(f"{task}, cross-validated: {tried}. {reason}: {chosen}.")
    if members[0].speed < race.least_speed:
        race.say(f"{task}: no system tags as fast as asked, so this is the fastest.")
    keys, tasks = [member.final for member in best.members], [member.task for member in best.members]
    corpus, trainer, layer = race.corpus, race.trainer, task.layer
    is_missed = misses_sample(race.split, corpus, layer)
    if is_missed and not has_budget:  # a budget is spent by now
        split = twin_split(corpus, layer, trainer.seed)
        twins = [trainer.fit(member.system, member.task, split.train) for member in best.members]
        nbests = _nbests(twins, tasks, task, split.development, trainer)
        return Blend(keys, tasks, *calibrate(nbests, split, corpus, layer, _votes(best.members)))
    fitted_on = corpus.development or (corpus.own_part() if has_sample(corpus, layer) and not is_missed else corpus)
    return Blend(keys, tasks, Familiarity.of(corpus, layer), best.weights, Domain.of(fitted_on))


def _members(task: Task, finishers: Sequence[CandidateSystem], least_speed: float) -> list[CandidateSystem]:
    """The best first, and then those that leave the blend fast enough."""
    ranked = sorted(finishers, key=lambda candidate: -candidate.accuracy)
    joint = [
        one for one in ranked if (task, one.task) == (Task.POS, Task.JOINT) and not one.system.capabilities.multitask
    ]
    members: list[CandidateSystem] = []
    for candidate in [one for one in ranked if one.task == task] + joint[:2]:
        share_of_time = least_speed * sum(1 / one.speed for one in [*members, candidate])
        if not members or share_of_time <= 0.8:  # blending takes the rest
            members.append(candidate)
    return members


def _cross_validate(
    task: Task, familiarity: Familiarity, race: Race, name: str, members: list[CandidateSystem], *, by_familiarity: bool
) -> _Combination:
    """Each development word is scored by weights that were fitted without its sentence. The loss is the
    Brier score, which tells systems apart on far fewer words than accuracy does."""
    text = race.split.development
    nbests = _nbests([one.tested for one in members], [one.task for one in members], task, text, race.trainer)
    candidates = StackerInput.of(nbests, text, familiarity, _votes(members))
    gold, words = candidates.gold_indices(text.get(task.layer)), np.flatnonzero(text.get(task.layer).annotated)
    right, losses = 0, np.zeros(max(len(words), 1))
    for fold in range(_FOLDS):
        is_held = text.sentence_of[words] % _FOLDS == fold
        held, weights = words[is_held], candidates.fit(gold, words[~is_held], by_familiarity=by_familiarity)
        probabilities = candidates.probabilities(weights, held)[:, :-1]
        is_gold = np.arange(probabilities.shape[1]) == gold[held, None]
        right += int(np.count_nonzero(gold[held] == (probabilities.argmax(1) if len(members) > 1 else 0)))
        losses[np.flatnonzero(is_held)] = (probabilities * (probabilities - 2 * is_gold)).sum(1) + 1
    weights = candidates.fit(gold, words, by_familiarity=by_familiarity)
    return _Combination(name, members, weights, Score(len(losses), right).accuracy, losses)


def _votes(members: Sequence[CandidateSystem]) -> list[float]:
    is_network = [member.system.capabilities.is_network for member in members]
    networks = sum(is_network)
    return [_NETWORKS * max(len(members) - networks, 1) / networks if network else 1 for network in is_network]


def _nbests(keys: Sequence[str], tasks: Sequence[Task], task: Task, text: Corpus, trainer: Trainer) -> list[NBest]:
    """The answers of models that were trained for `tasks`, as answers for `task`."""
    nbests = [trainer.predict_nbest(key, trained, text) for key, trained in zip(keys, tasks, strict=True)]
    return [replace(nbest, values=nbest.values.map(pos_of)) for nbest in nbests] if task == Task.POS else nbests
