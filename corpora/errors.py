"""Errors that the user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class InputError(Exception):
    """Bad input. The message gives the cause and the remedy."""


def error_at(path: Path, line: int, cause: str, remedy: str) -> InputError:
    return InputError(f"{path}:{line}: {cause}. {remedy}.")


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """Refuse a name, and offer the nearest valid one."""
    spelling = {choice.lower(): choice for choice in valid}
    if not spelling:
        return InputError(f"unknown {kind} {name!r}: there are none to choose from.")
    nearest = get_close_matches(name.lower(), spelling, n=1, cutoff=0)[0]
    choices = ", ".join(sorted(spelling.values()))
    return InputError(f"unknown {kind} {name!r}. Did you mean {spelling[nearest]!r}? Valid: {choices}.")
