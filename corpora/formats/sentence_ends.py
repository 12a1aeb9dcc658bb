"""Where sentences end among tokens, in a file that does not mark them."""

import regex

from evalkit.corpora.sentence import Sentence

LONGEST_UNMARKED = 500
"""Words. A stretch without final punctuation is cut here."""
_FINAL = regex.compile(r"[\p{Sentence_Terminal}…\u037e]+")
_CLOSING = regex.compile(r"[\p{Pe}\p{Quotation_Mark}]+")
_BRACKET = regex.compile(r"\p{Pe}+")


def is_final_punctuation(form: str) -> bool:
    """Whether a token is a full stop, a question mark or the like, in any script."""
    return bool(_FINAL.fullmatch(form))


def ends_before(sentence: Sentence, form: str) -> bool:
    """Whether a sentence has ended before this next token. It takes in the marks that close after its final one."""
    words = sentence.words
    if not words or (len(words) < LONGEST_UNMARKED and words[-1][0].isalnum()):  # most words
        return False
    if len(words) >= LONGEST_UNMARKED:
        return True
    last = next((word[0] for word in reversed(words) if not _CLOSING.fullmatch(word[0])), "")
    if not is_final_punctuation(last) or is_final_punctuation(form) or _BRACKET.fullmatch(form):
        return False
    # Languages differ in which quotation mark opens. One closes if the sentence has an odd number of them.
    is_quoting = sum(bool(_CLOSING.fullmatch(word[0]) and not _BRACKET.fullmatch(word[0])) for word in words) % 2
    return not (_CLOSING.fullmatch(form) and (is_quoting or form in "”»"))
