"""The base of systems that need something beside evalkit: a program, a library or a pretrained encoder."""

from abc import abstractmethod
from dataclasses import dataclass

from evalkit.contract import Adapter


@dataclass(frozen=True)
class NeedsInstalling(Adapter):
    @abstractmethod
    def obstacle(self) -> str | None:
        """Why it cannot run on this machine and what to do, or None if it can."""

    @abstractmethod
    def installed_version(self) -> str | None:
        """The version of what it runs, or None if that is missing. It is part of a model's key."""
