"""What a word looks like."""

import re
import unicodedata
from itertools import groupby

_ROMAN = re.compile(r"(?=.)M{0,4}(CM|CD|D?C{0,4})(XC|XL|L?X{0,4})(IX|IV|V?I{0,4})\.?")


def shape(form: str) -> str:
    """Runs of capitals, small letters and digits as X, x and 9: *McDonald's* is `XxXx'x`."""
    if form.isalpha() and form.islower():
        return "x"
    classes = ("X" if c.isupper() else "x" if c.isalpha() else "9" if c.isdigit() else c for c in form[:40])
    return "".join(kind for kind, _ in groupby(classes))[:6]


def capitalisation(form: str) -> int:
    """0 for no capitals, 1 for a first capital only, 2 for all capitals, 3 for any other mix."""
    return 0 if form == form.lower() else 1 if form == form.capitalize() else 2 if form.isupper() else 3


def is_punctuation(form: str) -> bool:
    """Whether Unicode calls each of its characters punctuation."""
    return all(unicodedata.category(character).startswith("P") for character in form)


def is_numeral(form: str) -> bool:
    """Digits, or a Roman numeral in capitals. Number words are words."""
    return form[0].isdigit() or bool(_ROMAN.fullmatch(form))
