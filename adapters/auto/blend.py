"""Combines the systems that finished the race, where that helps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evalkit.adapters.auto.race import Entrant, Race
from evalkit.contract import Task, Trainer
from evalkit.corpora.corpus import Array, Corpus
from evalkit.corpora.tags import pos_of
from evalkit.corpora.wording import listing
from evalkit.guesses import Guesses
from evalkit.stacking import Ballot, Familiarity

_FOLDS = 5
_WORTH_IT = 0.995  # a blend must bring the loss down to this share of the single system's


@dataclass(frozen=True)
class Blend:
    keys: list[str]
    tasks: list[Task]
    """What each member was trained for. A joint tagger has a say on the POS too."""
    familiarity: Familiarity
    weights: Array

    def guesses(self, task: Task, text: Corpus, trainer: Trainer) -> Guesses:
        ballot = _ballot(self.keys, self.tasks, task, text, self.familiarity, trainer)
        return ballot.guesses(self.weights, keep_first=len(self.keys) == 1)


class _Way(NamedTuple):
    name: str
    members: list[Entrant]
    weights: Array
    accuracy: float
    loss: float


def blend(task: Task, finishers: Sequence[Entrant], race: Race) -> Blend:
    own = sorted((entrant for entrant in finishers if entrant.task == task), key=lambda entrant: -entrant.accuracy)
    joint = [e for e in finishers if (task, e.task) == ("pos", "joint") and not e.system.multitask]
    members = own[:1]
    for entrant in own[1:] + sorted(joint, key=lambda entrant: -entrant.accuracy)[:2]:
        if race.least_speed * sum(1 / member.speed for member in [*members, entrant]) <= 0.8:  # blending takes the rest
            members.append(entrant)
    familiarity = Familiarity.of(race.part, task)
    ways = [_judge(f"{own[0].name} alone", task, own[:1], familiarity, race, by_familiarity=True)]
    if len(members) > 1:
        ways += [
            _judge("a vote weighted by confidence", task, members, familiarity, race, by_familiarity=False),
            _judge(
                "a stacker that tells known words from unknown", task, members, familiarity, race, by_familiarity=True
            ),
        ]
    best = min(ways, key=lambda way: way.loss * (_WORTH_IT if len(way.members) == 1 else 1))
    tried = "; ".join(f"{way.name} {way.accuracy:.2f}, loss {way.loss:.3f}" for way in ways)
    names = listing([member.name + " for joint" * (member.task != task) for member in best.members])
    race.say(
        f"{task}, cross-validated: {tried}. Chosen by the loss: {best.name}"
        + f", over {names}" * (len(best.members) > 1)
        + "."
    )
    if own[0].speed < race.least_speed:
        race.say(f"{task}: no system tags as fast as asked, so this is the fastest.")
    keys, tasks = [member.final for member in best.members], [member.task for member in best.members]
    return Blend(keys, tasks, Familiarity.of(race.corpus, task), best.weights)


def _judge(
    name: str, task: Task, members: list[Entrant], familiarity: Familiarity, race: Race, *, by_familiarity: bool
) -> _Way:
    """Each development word is scored by weights that were fitted without its sentence. The loss is the
    Brier score, which tells systems apart on far fewer words than accuracy does."""
    text, gold = race.development, race.development.get(task)
    ballot = _ballot([m.tested for m in members], [m.task for m in members], task, text, familiarity, race.trainer)
    places, words = ballot.places_of(gold), np.flatnonzero(gold.annotated)
    right = loss = 0.0
    for fold in range(_FOLDS):
        is_held = text.sentence_of[words] % _FOLDS == fold
        held, weights = words[is_held], ballot.fit(places, words[~is_held], by_familiarity=by_familiarity)
        chances = ballot.chances(weights, held)[:, :-1]
        is_gold = np.arange(chances.shape[1]) == places[held, None]
        right += np.count_nonzero(places[held] == (chances.argmax(1) if len(members) > 1 else 0))
        loss += float((chances * (chances - 2 * is_gold)).sum()) + len(held)
    weights, scored = ballot.fit(places, words, by_familiarity=by_familiarity), max(len(words), 1)
    return _Way(name, members, weights, 100 * right / scored, loss / scored)


def _ballot(
    keys: Sequence[str], tasks: Sequence[Task], task: Task, text: Corpus, familiarity: Familiarity, trainer: Trainer
) -> Ballot:
    guesses = [trainer.guess(key, own, text) for key, own in zip(keys, tasks, strict=True)]
    if task == "pos":
        guesses = [replace(one, values=one.values.map(pos_of)) for one in guesses]
    return Ballot.of(guesses, text, familiarity)
