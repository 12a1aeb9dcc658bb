"""What the store keeps beside a model and a prediction: how it was made, and what it cost."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from evalkit.contract import Task
from evalkit.corpora.corpus import Column
from evalkit.guesses import Guesses


@dataclass
class Bill:
    """Seconds by the key of the work, so that a member which is used twice is paid for once."""

    train: dict[str, float] = field(default_factory=dict)
    load: dict[str, float] = field(default_factory=dict)
    tag: dict[str, float] = field(default_factory=dict)
    peak_bytes: int = 0

    def add(self, other: "Bill") -> None:
        self.train |= other.train
        self.load |= other.load
        self.tag |= other.tag
        self.peak_bytes = max(self.peak_bytes, other.peak_bytes)


@dataclass(frozen=True)
class Record:
    """What the store knows of a model beside the model's own files."""

    system: dict[str, Any]
    task: Task
    parts: list[str]
    details: dict[str, Any]
    bill: Bill

    def save(self, folder: Path) -> None:
        (folder / "record.json").write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Record":
        saved = json.loads((folder / "record.json").read_text(encoding="utf-8"))
        return cls(**saved | {"bill": Bill(**saved["bill"])})


@dataclass(frozen=True)
class Prediction:
    guesses: dict[str, Guesses]
    bill: Bill

    def of(self, task: Task) -> Column:
        return self.guesses[task].answer
