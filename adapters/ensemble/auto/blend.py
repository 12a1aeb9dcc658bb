"""Combines the systems that finished the race, where that helps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from evalkit.adapters.ensemble.auto.candidate import CandidateSystem
from evalkit.adapters.ensemble.auto.race import Race
from evalkit.adapters.ensemble.stacker import Familiarity, StackerInput
from evalkit.contract import Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.tags import pos_of
from evalkit.support.arrays import Array
from evalkit.support.wording import listing

_FOLDS = 5
_WORTH_IT = 0.995  # a blend must bring the loss down to this share of the single system's
_NETWORKS = 1.2  # the networks' votes against all the others', which share their features and so their errors


@dataclass(frozen=True)
class Blend:
    keys: list[str]
    tasks: list[Task]
    """What each member was trained for. A joint tagger has a say on the POS too."""
    familiarity: Familiarity
    weights: Array

    def guesses(self, task: Task, text: Corpus, trainer: Trainer) -> NBest:
        ballot = StackerInput.of(_guesses(self.keys, self.tasks, task, text, trainer), text, self.familiarity)
        return ballot.guesses(self.weights, keep_first=len(self.keys) == 1)


class _Way(NamedTuple):
    name: str
    members: list[CandidateSystem]
    weights: Array
    accuracy: float
    losses: Array
    """For each development word."""

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


def blend(task: Task, finishers: Sequence[CandidateSystem], race: Race) -> Blend:
    members = _members(task, finishers, race.least_speed)
    judge = partial(_judge, task, Familiarity.of(race.part, task), race)
    ways = [best := judge(f"{members[0].name} alone", members[:1], by_familiarity=True)]
    if len(members) > 1:
        ways.append(judge("a vote weighted by confidence", members, by_familiarity=False))
        ways.append(judge("a stacker that tells known words from unknown", members, by_familiarity=True))
        blended = min(ways[1:], key=lambda way: way.loss)
        # Blends mostly help, so where few words leave it in doubt, a blend gets the benefit.
        doubt = (blended.losses - best.losses).std() / len(best.losses) ** 0.5
        best = blended if blended.loss - doubt < _WORTH_IT * best.loss else best
    tried = "; ".join(f"{way.name} {way.accuracy:.2f}, loss {way.loss:.3f}" for way in ways)
    names = listing([member.name + " for joint" * (member.task != task) for member in best.members])
    race.say(
        f"{task}, cross-validated: {tried}. Chosen by the loss: {best.name}"
        + f", over {names}" * (best is not ways[0])
        + "."
    )
    if members[0].speed < race.least_speed:
        race.say(f"{task}: no system tags as fast as asked, so this is the fastest.")
    keys, tasks = [member.final for member in best.members], [member.task for member in best.members]
    return Blend(keys, tasks, Familiarity.of(race.corpus, task), best.weights)


def _members(task: Task, finishers: Sequence[CandidateSystem], least_speed: float) -> list[CandidateSystem]:
    """The best first, and then those that leave the blend fast enough."""
    ranked = sorted(finishers, key=lambda candidate: -candidate.accuracy)
    joint = [one for one in ranked if (task, one.task) == ("pos", "joint") and not one.system.multitask]
    members: list[CandidateSystem] = []
    for candidate in [one for one in ranked if one.task == task] + joint[:2]:
        share_of_time = least_speed * sum(1 / one.speed for one in [*members, candidate])
        if not members or share_of_time <= 0.8:  # blending takes the rest
            members.append(candidate)
    return members


def _judge(
    task: Task, familiarity: Familiarity, race: Race, name: str, members: list[CandidateSystem], *, by_familiarity: bool
) -> _Way:
    """Each development word is scored by weights that were fitted without its sentence. The loss is the
    Brier score, which tells systems apart on far fewer words than accuracy does."""
    text, gold, networks = race.development, race.development.get(task), sum(m.system.is_network for m in members)
    votes = [_NETWORKS * max(len(members) - networks, 1) / networks if m.system.is_network else 1 for m in members]
    guesses = _guesses([m.tested for m in members], [m.task for m in members], task, text, race.trainer)
    ballot = StackerInput.of(guesses, text, familiarity, votes)
    places, words = ballot.places_of(gold), np.flatnonzero(gold.annotated)
    right, losses = 0, np.zeros(max(len(words), 1))
    for fold in range(_FOLDS):
        is_held = text.sentence_of[words] % _FOLDS == fold
        held, weights = words[is_held], ballot.fit(places, words[~is_held], by_familiarity=by_familiarity)
        probabilities = ballot.probabilities(weights, held)[:, :-1]
        is_gold = np.arange(probabilities.shape[1]) == places[held, None]
        right += int(np.count_nonzero(places[held] == (probabilities.argmax(1) if len(members) > 1 else 0)))
        losses[np.flatnonzero(is_held)] = (probabilities * (probabilities - 2 * is_gold)).sum(1) + 1
    return _Way(
        name, members, ballot.fit(places, words, by_familiarity=by_familiarity), 100 * right / len(losses), losses
    )


def _guesses(keys: Sequence[str], tasks: Sequence[Task], task: Task, text: Corpus, trainer: Trainer) -> list[NBest]:
    guesses = [trainer.guess(key, own, text) for key, own in zip(keys, tasks, strict=True)]
    return [replace(one, values=one.values.map(pos_of)) for one in guesses] if task == "pos" else guesses
