"""Conventions of spelling on which two corpora may differ without either being wrong."""

import re
from collections.abc import Callable, Iterable

_SENSE = re.compile(r"(?<=\D)[-#]\d+$")
_LATIN = str.maketrans("vVjJ", "uUiI")


def without_sense(lemma: str) -> str:
    """`moc-1` and `volo#2` as `moc` and `volo`."""
    return _SENSE.sub("", lemma)


RULES: dict[str, Callable[[str], str]] = {
    "case": str.lower,
    "uv-ij": lambda word: word.translate(_LATIN),
    "senses": without_sense,
}


def respell(word: str, rules: Iterable[str]) -> str:
    for rule in rules:
        word = RULES[rule](word)
    return word
