"""Conventions of spelling on which two corpora may differ without either being wrong."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from evalkit.support.errors import unknown

Rule = Literal["case", "uv-ij", "senses"]
_SENSE = re.compile(r"(?<=[^\d\n])[-#]\d+$", re.MULTILINE)


def without_sense(lemma: str) -> str:
    """`moc-1` and `volo#2` as `moc` and `volo`."""
    return _SENSE.sub("", lemma)


RULES: dict[str, Callable[[str], str]] = {
    "case": str.lower,
    "uv-ij": lambda word: word.replace("v", "u").replace("V", "U").replace("j", "i").replace("J", "I"),
    "senses": without_sense,
}


def checked_rules(names: Sequence[str]) -> Sequence[str]:
    """The same names, if each is a spelling rule. Any other is refused."""
    for name in set(names) - RULES.keys():
        raise unknown("spelling rule", name, RULES)
    return names


def respell(word: str, rules: Iterable[str]) -> str:
    """The word after these rules."""
    for rule in rules:
        word = RULES[rule](word)
    return word


def respell_all(words: Sequence[str], rules: Iterable[str]) -> list[str]:
    """Also in NFC. All at once, since lexicons have millions."""
    return respell(unicodedata.normalize("NFC", "\n".join(words)), rules).split("\n") if words else []
