"""Numbers and lists in sentences."""

from collections import Counter
from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """As in "1 word" and "1,200 words"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def listing(names: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def first_few(names: Sequence[str], most: int = 8) -> str:
    """As in "a, b and 12 more"."""
    rest = [f"{len(names) - most:,} more"] if len(names) > most else []
    return listing([*names[:most], *rest])


def tally(counts: Counter[str], most: int = 12) -> str:
    """Tags can be commas and numbers themselves, so the counts stand in brackets."""
    shown = " ".join(f"{tag} ({count:,})" for tag, count in counts.most_common(most))
    return f"{shown} and more" if len(counts) > most else shown


def duration(seconds: float) -> str:
    """As in "3.5 s", "12 min" and "2.1 h"."""
    if seconds < 90:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s" if seconds >= 0.1 else "under 0.1 s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def file_size(size: int) -> str:
    """As in "812 B", "35 kB" and "1.2 GB"."""
    for unit, factor in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= factor:
            return f"{size / factor:,.{0 if size >= 10 * factor else 1}f} {unit}"
    return f"{size} B"
