"""Characters that look alike, or cannot be seen. Both the tokenizer and the look-up of words see through them."""

import re

APOSTROPHES = "'’‘ʼʻʽ´`′‛᾽᾿ʹʹ＇‚΄"
QUOTATION_MARKS = '"“”„‟«»‹›″〝〞＂「」『』'
HYPHENS = "-‐‑﹣－"
SOFT_HYPHEN = "\u00ad"
ZERO_WIDTH_SPACE = "\u200b"
JOINERS = "\u200c\u200d"
"""In Persian and in Indic scripts these are part of a word's spelling."""
EDITORIAL_BRACKETS = "[]<>⟨⟩〈〉⟦⟧{}⸢⸣⸤⸥⌈⌉()"
INVISIBLE = (
    "\u00ad\u034f\u061c\u180e\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e"
    "\u2060\u2061\u2062\u2063\u2064\u2066\u2067\u2068\u2069\ufe0e\ufe0f\ufeff"
)
"""Hints for breaking lines, marks of direction, variation selectors and the byte order mark. No spelling has them."""
COMBINING_ELISION_MARKS = "\u0313\u0343\u0315"

# Over a vowel or an initial rho, the same signs are breathings.
_COMBINING_ELISION = re.compile(r"[\u0313\u0343](?:(?<=[^aeiouyαεηιουωρ\W].)|(?<=ρ.)(?!\w))|\u0315", re.IGNORECASE)


def with_plain_elision(text: str) -> str:
    """The text with each combining elision mark as an apostrophe. Its length stays the same."""
    has_any = "\u0313" in text or "\u0343" in text or "\u0315" in text  # far quicker than the search
    return _COMBINING_ELISION.sub("'", text) if has_any else text
