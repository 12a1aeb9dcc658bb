"""A system in the race for one task, with its latest result."""

from dataclasses import dataclass, fields, replace
from math import inf

from evalkit.adapters.self_training import SelfTrained
from evalkit.contract import Adapter, Task

_ECONOMY = 0.9  # a small training has more than its share of fixed costs


@dataclass(eq=False)
class CandidateSystem:
    """A system that competes for one task, with the result of its latest round."""

    system: Adapter
    task: Task
    tested: str = ""
    """The key of its latest model that has not seen the development data."""
    final: str = ""
    """The key of the model to use."""
    words: int = 0
    seconds: float = 0.0
    accuracy: float = 0.0
    speed: float = inf
    """Words a second."""

    @property
    def name(self) -> str:
        """With the simple options that differ from the defaults."""
        if isinstance(self.system, SelfTrained):
            return f"self-trained {replace(self, system=self.system.of).name}"
        options = ((field, getattr(self.system, field.name)) for field in fields(self.system))
        changed = [f"{f.name}={v}" for f, v in options if isinstance(f.default, int | float | str) and v != f.default]
        return f"{self.system.name}({', '.join(changed)})" if changed else self.system.name

    def seconds_for(self, words: int) -> float:
        """To train on so many words: by its own estimate, until it has been timed."""
        effort = self.system.effort(self.task, words)
        if not self.tested:
            return effort
        before = self.system.effort(self.task, self.words)
        return self.seconds * (effort / before if before else words / self.words) ** _ECONOMY
