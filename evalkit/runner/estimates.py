"""Rough times of a run's trainings, before it starts and while it goes on."""

from typing import NamedTuple

from evalkit.adapters.composite import Ensemble, members_of
from evalkit.adapters.ensemble.pipeline import Pipeline
from evalkit.contract import Adapter, Task

_OVERHEAD = 0.02  # seconds of any training
_LEAST_PRIOR = 30.0  # seconds


class Training(NamedTuple):
    """What the systems that learn from the same data can share. A multitask system has no task here."""

    system: Adapter
    task: Task | None


def efforts(system: Adapter, task: Task, words: int) -> dict[Training, float]:
    """Rough seconds to train a system, and each of its members once."""
    training = Training(system, None if system.capabilities.multitask else task)
    seconds = {training: _OVERHEAD + system.effort(task, words)}
    for member in members_of(system):
        if member.can(task) or not isinstance(system, Ensemble):
            seconds |= efforts(member, Task.POS if isinstance(system, Pipeline) else task, words)
    limit = system.needs().most_seconds
    return {training: limit} if sum(seconds.values()) > limit else seconds


def seconds_left(done: float, to_do: float, took: float, since: float) -> float:
    """The jobs that are done were estimated at `done` seconds, and `took` so many. The last ended `since` seconds ago.

    The rest is scaled by how wrong the estimates have been. The first jobs are tiny and pay for importing and
    compiling, so they say little: a prior, in which the estimates are right, outweighs them."""
    prior = max(_LEAST_PRIOR, to_do / 4)
    rest = to_do * (took + prior) / (done + prior)
    return max(rest - since, 0.05 * rest)
