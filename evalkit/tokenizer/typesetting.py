"""What typing and printing do to words: addresses, editorial brackets, hyphens at line ends, and empty lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex

from evalkit.support import typography
from evalkit.support.arrays import Array, ranges
from evalkit.support.hashing import Counts
from evalkit.tokenizer.characters import INVISIBLE, LEADING, TRAILING, UNSPACED_SCRIPTS, Characters
from evalkit.tokenizer.examples import MarkedText
from evalkit.tokenizer.spans import keys_of_forms

Span = tuple[int, int]

_EMPTY_LINE = re.compile(r"(?:\r\n?+|\n)[^\S\r\n]*+[\r\n]|\u2029")

# A search starts from a sign that is quick to find, and reads outwards from there. `(?r)` matches backwards.
_ADDRESS_SIGN = re.compile(r"://|@(?=\w)|www\.|\.(?:com|org|net|edu|gov|info|[a-z]{2})/(?=\w)")
_ALPHANUMERIC = rf"[\w--[{UNSPACED_SCRIPTS}]]"
_IN_URL = r"[^\s\p{Cc}\u200b<>\"“”„«»()\p{Han}，。]"
_SCHEME = regex.compile(r"(?r)[A-Za-z][A-Za-z+]{0,20}")
_HOST = regex.compile(r"(?r)[A-Za-z0-9][A-Za-z0-9.-]{1,60}")
_PATH = regex.compile(rf"(?:{_IN_URL}++|\({_IN_URL}*+\)){{1,50}}")
_URL_END = regex.compile(r"(?r)[\w/=#&%+~)-]")
_MAILBOX = regex.compile(rf"(?r)(?:mailto:)?{_ALPHANUMERIC}[{_ALPHANUMERIC}.+'\-]{{0,63}}", regex.V1)
_DOMAIN = regex.compile(rf"{_ALPHANUMERIC}++(?:[.\-]{{1,2}}{_ALPHANUMERIC}++){{0,20}}", regex.V1)

_BRACKET = re.compile(f"[{re.escape(typography.EDITORIAL_BRACKETS)}]")
_CLOSING = dict(zip(typography.EDITORIAL_BRACKETS[::2], typography.EDITORIAL_BRACKETS[1::2], strict=True))
_VISIBLE_LETTER = r"[[\p{L}\p{M}]--\p{Default_Ignorable_Code_Point}]"
# Scripts without spaces, and Korean, put ordinary brackets between two letters.
_LETTER = regex.compile(rf"[{_VISIBLE_LETTER}--[{UNSPACED_SCRIPTS}\p{{Hangul}}]]", regex.V1)
_SUPPLIED = regex.compile(r"[\p{L}\p{M}.]{1,30}")

_LINE_END = re.compile(rf"[{re.escape(typography.HYPHENS)}{typography.SOFT_HYPHEN}¬⸗][ \t]*+(?:\r\n?|\n)[ \t]*+(?=\w)")
_WORD_BEFORE = regex.compile(rf"(?r){_VISIBLE_LETTER}{{1,60}}", regex.V1)
_WORD_AFTER = regex.compile(rf"[{_VISIBLE_LETTER}\d]{{1,60}}", regex.V1)
_FUNCTION_WORD_SHARE, _FUNCTION_WORD_COUNT = 1 / 300, 20
_ENOUGH = 3  # cases in a corpus, to depart from how addresses and brackets are usually treated


class PreparedText(NamedTuple):
    """A text's visible characters, and what its typesetting says of them."""

    characters: Characters
    continues_address: Array
    """For each character, whether it is in an address, and not its first."""
    opens_paragraph: Array
    """For each character, whether it is the first after an empty line."""
    line_breaks: list[Span]
    """What to leave out of the text, to make the words whole that are broken at the end of a line."""


@dataclass(frozen=True)
class Typesetting:
    joins_addresses: bool = True
    cut_brackets: str = ""
    """The brackets that the corpus cuts off even inside a word."""

    @classmethod
    def train(cls, corpus: MarkedText) -> "Typesetting":
        """Addresses and words with brackets stay whole, unless the corpus mostly cuts them."""
        offsets = [offset for offset, _ in _brackets_in_words(corpus.text)]
        cut_brackets = ""
        for opening, closing in _CLOSING.items():
            around = [(offset - 1, offset + 1) for offset in offsets if corpus.text[offset] in (opening, closing)]
            if _are_mostly_cut(around, corpus):
                cut_brackets += opening + closing
        return cls(not _are_mostly_cut(list(_addresses(corpus.text)), corpus), cut_brackets)

    def prepare(self, text: str, counts: Counts | None = None) -> PreparedText:
        """`counts` has the tokens of the corpus. Without it, no word is mended at a line's end."""
        line_breaks = list(_line_breaks_in_words(text, counts)) if counts else []
        overruled = {offset: kind for offset, kind in _brackets_in_words(text) if text[offset] not in self.cut_brackets}
        for start, end in line_breaks:
            # Should a token end here after all, the hyphen must not get lost.
            overruled.update(
                {offset: INVISIBLE if text[offset].isspace() else TRAILING for offset in range(start, end)}
            )
        characters = Characters.of(text, overruled)
        size = len(characters.kinds)

        continues_address = np.zeros(size, bool)
        if self.joins_addresses and (addresses := list(_addresses(text))):
            starts, ends = characters.starts.searchsorted(np.array(addresses).T)
            continues_address[ranges(starts + 1, np.maximum(ends - starts - 1, 0))] = True

        opens_paragraph = np.zeros(size + 1, bool)
        if empty_lines := [found.end() for found in _EMPTY_LINE.finditer(text)]:
            opens_paragraph[characters.starts.searchsorted(empty_lines)] = True
        return PreparedText(characters, continues_address, opens_paragraph[:size], line_breaks)


def _are_mostly_cut(spans: Sequence[Span], corpus: MarkedText) -> bool:
    """Whether the corpus starts a token inside most of these stretches of its text."""
    if len(spans) < _ENOUGH:
        return False
    starts, ends = np.array(spans).T
    cut = np.count_nonzero(corpus.starts.searchsorted(ends) > corpus.starts.searchsorted(starts, "right"))
    return bool(cut >= _ENOUGH and 2 * cut > len(spans))


def _addresses(text: str) -> Iterator[Span]:
    """URLs and e-mail addresses, without the punctuation after them."""
    if "@" not in text and "/" not in text and "www." not in text:  # far quicker than the search
        return
    done = 0
    while sign := _ADDRESS_SIGN.search(text, done):
        address = _email_at(sign, done) if sign[0] == "@" else _url_at(sign, done)
        if address:
            yield address
        done = address[1] if address else sign.end()


def _email_at(sign: re.Match[str], earliest: int) -> Span | None:
    mailbox, domain = _MAILBOX.match(sign.string, earliest, sign.start()), _DOMAIN.match(sign.string, sign.end())
    return (mailbox.start(), domain.end()) if mailbox and domain else None


def _url_at(sign: re.Match[str], earliest: int) -> Span | None:
    text, start = sign.string, sign.start()
    if sign[0] != "www.":
        head = (_SCHEME if sign[0] == "://" else _HOST).match(text, earliest, start)
        if not head:
            return None
        start = head.start()
    elif _is_letter(text, start - 1):  # as in *awww.*
        return None
    path = _PATH.match(text, sign.end())
    last = _URL_END.search(text, *path.span()) if path else None
    return (start, last.end()) if last else None


def _is_letter(text: str, offset: int) -> bool:
    return 0 <= offset < len(text) and _LETTER.match(text[offset]) is not None


def _brackets_in_words(text: str) -> Iterator[tuple[int, int]]:
    """The offset of each bracket that stands in a word, as in *blor[nen]*, and how it clings to that word."""
    closing = -1
    for bracket in _BRACKET.finditer(text):
        offset = bracket.start()
        if offset == closing:
            continue
        follows_letter = _is_letter(text, offset - 1)
        supplied = _SUPPLIED.match(text, offset + 1) if bracket[0] in _CLOSING else None
        if supplied and text.startswith(_CLOSING[bracket[0]], supplied.end()):
            if follows_letter or _is_letter(text, supplied.end() + 1):
                closing = supplied.end()
                yield offset, LEADING
                for inner in range(offset, closing):
                    if text[inner] == ".":  # it stands for a lost letter
                        yield inner, TRAILING if follows_letter else LEADING
                yield closing, TRAILING
        elif bracket[0] not in "()" and follows_letter and _is_letter(text, offset + 1):
            yield offset, TRAILING  # its partner is in another word


def _line_breaks_in_words(text: str, counts: Counts) -> Iterator[Span]:
    """Each line break that cuts a word, with the hyphen before it unless that is the word's own."""
    breaks, spellings = [], []
    for found in _LINE_END.finditer(text) if "\n" in text or "\r" in text else ():
        before, after = _WORD_BEFORE.match(text, 0, found.start()), _WORD_AFTER.match(text, found.end())
        if before and after:
            left, right = before[0], after[0]
            breaks.append((found.span(), left, right))
            spellings += [left + right, f"{left}-{right}", f"{left}-", left, right]
    if not breaks:
        return
    frequencies = counts.get(keys_of_forms(spellings)).reshape(len(breaks), -1).tolist()
    frequent = max(_FUNCTION_WORD_SHARE * float(counts.values.sum()), _FUNCTION_WORD_COUNT)
    for ((hyphen, end), left, right), in_corpus in zip(breaks, frequencies, strict=True):
        joined, hyphenated, suspended, left_alone, right_alone = in_corpus
        if text[hyphen] == typography.SOFT_HYPHEN:
            keeps_hyphen = True
        elif joined > hyphenated:
            keeps_hyphen = False
        elif hyphenated or right[0].isdigit() or (right[0].isupper() and not left.isupper()):
            keeps_hyphen = True
        elif suspended or right_alone >= frequent:
            continue  # the hyphen stands for a word's end, as in *Ein- und Ausgang*
        else:  # two known words make a compound, but short ones are as likely syllables
            keeps_hyphen = left_alone > 0 and right_alone > 0 and min(len(left), len(right)) > 3
        yield hyphen + 1 if keeps_hyphen else hyphen, end
