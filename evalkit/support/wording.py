"""Numbers and lists in sentences."""

from collections import Counter
from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def listing(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def first_few(names: Sequence[str], most: int = 8) -> str:
    rest = [f"{len(names) - most:,} more"] if len(names) > most else []
    return listing([*names[:most], *rest])


def tally(counts: Counter[str], most: int = 12) -> str:
    """Tags can be commas and numbers themselves, so the counts stand in brackets."""
    return " ".join(
        [f"{tag} ({count:,})" for tag, count in counts.most_common(most)] + ["and more"] * (len(counts) > most)
    )


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s" if seconds >= 0.1 else "under 0.1 s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
