"""Writes new CoNLL-U, from which the text that it came from can be rebuilt."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from evalkit.corpora.formats.base import with_attributes
from evalkit.corpora.sentence import CHECK, FIELDS, NO_SPACE, SOURCE, Sentence

_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": r"\\"}
_NEEDS_ESCAPING = re.compile(r"[\s|\\\x00-\x1f\x7f-\x9f\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff]")


def word_rows(fields: Mapping[str, Sequence[str]]) -> list[str]:
    """A line for each word of a sentence, without its end, and with `_` in the columns that `fields` lacks."""
    blank = ["_"] * len(fields["form"])
    columns = (fields.get(name, blank) for name in (*FIELDS, "head", "deprel", "deps", "misc"))
    filled = [cells if all(cells) else [cell or "_" for cell in cells] for cells in columns]
    return list(map("\t".join, zip(_identifiers(len(blank)), *filled, strict=True)))


@lru_cache(1 << 8)
def _identifiers(n_words: int) -> tuple[str, ...]:
    return tuple(map(str, range(1, n_words + 1)))


def as_conllu_sentence(sentence: Sentence, fields: Mapping[str, Sequence[str]], number: int) -> str:
    """The sentence with these columns. `number` counts a file's sentences from 1."""
    spacing, misc = spacing_attributes(sentence), list(fields.get("misc", ["_"] * len(sentence.words)))
    for word, layers in enumerate(fields.get(CHECK, ())):
        if layers != "_":
            misc[word] = with_attributes(misc[word], f"Check={layers}")
    multiwords = sentence.multiword_tokens()
    in_multiwords = {word for _, first, n_words in multiwords for word in range(first, first + n_words)}
    for word in spacing.keys() - in_multiwords:
        if spacing[word] not in misc[word]:
            misc[word] = spacing[word] if misc[word] == "_" else f"{spacing[word]}|{misc[word]}"
    rows = word_rows({**fields, "misc": misc})
    for form, first, n_words in multiwords:
        cells = [f"{first + 1}-{first + n_words}", form, *["_"] * 7, spacing.get(first, "_")]
        rows[first] = "\t".join(cells) + "\n" + rows[first]
    opens_document = sentence.opens_document or number == 1
    comments = ["# newdoc"] if opens_document else []
    if opens_document or sentence.opens_paragraph:
        comments.append("# newpar")
    comments.append(f"# sent_id = {number}")
    if SOURCE in fields:
        comments.append(f"# source = {fields[SOURCE][0]}")
    return "\n".join([*comments, f"# text = {sentence.joined()}", *rows, "\n"])


def spacing_attributes(sentence: Sentence) -> dict[int, str]:
    """The MISC of each token that is not just followed by one space, as UD defines it."""
    attributes = {
        word: f"SpacesAfter={_escaped(spaces)}" if spaces else NO_SPACE
        for word, spaces in sentence.spaces_after.items()
        if word < len(sentence.words)
    }
    others = [(0, f"SpacesBefore={_escaped(sentence.spaces_before)}")] if sentence.spaces_before else []
    others += [(word, f"SpacesInToken={_escaped(spelling)}") for word, spelling in sentence.spellings.items()]
    for word, attribute in others:
        attributes[word] = f"{attributes[word]}|{attribute}" if word in attributes else attribute
    return attributes


@lru_cache(1 << 10)
def _escaped(text: str) -> str:
    return _NEEDS_ESCAPING.sub(lambda found: _ESCAPES.get(found[0]) or f"\\u{ord(found[0]):04X}", text)
