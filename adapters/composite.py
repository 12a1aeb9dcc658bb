"""The bases of systems that are made of other systems, and ways to walk through their members."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from evalkit.contract import Adapter, Needs, Task


@dataclass(frozen=True)
class Composite(Adapter):
    """A system with members. It fits and calls them through the trainer, so each is trained once and shared."""

    @abstractmethod
    def members(self) -> Sequence[Adapter]:
        """The systems that it trains."""

    def needs(self) -> Needs:
        needs = [member.needs() for member in self.members()]
        development = next((one.development for one in needs if one.development), None)
        return Needs(cores=max((one.cores for one in needs), default=1), development=development)


@dataclass(frozen=True)
class Ensemble(Composite):
    """A composite whose members all do its own task, such as a vote."""

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        return layers_of([member for member in self.members() if member.can(task)], task, available)

    def in_run(self, task: Task, tasks: Sequence[Task], others: Sequence[Adapter]) -> Adapter:
        return with_each_member(self, lambda member: member.in_run(task, tasks, ()))


def layers_of(systems: Sequence[Adapter], task: Task, available: Collection[str]) -> tuple[str, ...]:
    """The gold columns that any of these systems learns a task from."""
    layers = {layer for system in systems for layer in system.for_task(task).layers(task, available)}
    return tuple(sorted(layers | {task.layer}))


def members_of(system: Adapter) -> Sequence[Adapter]:
    """The direct members of any system; none if it is no composite."""
    return system.members() if isinstance(system, Composite) else ()


def with_members(system: Adapter) -> list[Adapter]:
    """The system and all that it is made of, at any depth."""
    return [system, *(inner for member in members_of(system) for inner in with_members(member))]


def with_each_member(system: Adapter, change: Callable[[Adapter], Adapter]) -> Adapter:
    """The system with a change made to each system among its options."""

    def changed(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(changed, value))
        return change(value) if isinstance(value, Adapter) else value

    return replace(
        system, **{field.name: changed(getattr(system, field.name)) for field in fields(system) if field.init}
    )


def throughout(system: Adapter, change: Callable[[Adapter], Adapter]) -> Adapter:
    """The system with a change made to itself and to its members, at any depth."""
    return change(with_each_member(system, lambda member: throughout(member, change)))
