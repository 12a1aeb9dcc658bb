"""What the store keeps beside a model and a prediction: how it was made, and what it cost."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from evalkit.contract import Details, Task
from evalkit.corpora.corpus import Column
from evalkit.corpora.nbest import NBest


@dataclass
class Costs:
    """Seconds by the key of the work, so that a member which is used twice is paid for once."""

    train: dict[str, float] = field(default_factory=dict)
    load: dict[str, float] = field(default_factory=dict)
    tag: dict[str, float] = field(default_factory=dict)
    peak_bytes: int = 0

    def add(self, other: "Costs") -> None:
        """Take in a member's costs."""
        self.train |= other.train
        self.load |= other.load
        self.tag |= other.tag
        self.peak_bytes = max(self.peak_bytes, other.peak_bytes)


@dataclass(frozen=True)
class Record:
    """What the store knows of a model beside the model's own files."""

    system: dict[str, Any]
    """Its configuration. It is empty for a resource, which is no model."""
    task: Task
    parts: list[str]
    details: Details
    costs: Costs
    normalizer: str | None = None
    """The part that respells a text for it. Models of format 1 have none, and see each text as it is."""
    punctuation: dict[str, str] = field(default_factory=dict)
    """By layer, the answer for punctuation that the normalizer hides from it."""

    def save(self, folder: Path) -> None:
        """Write it into the model's folder."""
        saved = {
            "system": self.system,
            "task": self.task,
            "parts": self.parts,
            "details": asdict(self.details),
            "bill": asdict(self.costs),
            "normalizer": self.normalizer,
            "punctuation": self.punctuation,
        }
        (folder / "record.json").write_text(json.dumps(saved), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Record":
        """The record in a model's folder."""
        saved = json.loads((folder / "record.json").read_text(encoding="utf-8"))
        details = Details.model_validate(saved["details"])
        task, costs = Task(saved["task"]), Costs(**saved["bill"])
        normalizer, punctuation = saved.get("normalizer"), saved.get("punctuation", {})
        return cls(saved["system"], task, saved["parts"], details, costs, normalizer, punctuation)


@dataclass(frozen=True)
class Prediction:
    """A model's answers for one text, by task."""

    nbests: dict[Task, NBest]
    costs: Costs

    def of(self, task: Task) -> Column:
        """The first answer for each word."""
        return self.nbests[task].answer
