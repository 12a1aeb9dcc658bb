"""The XML of the Perseus treebanks of Ancient Greek and Latin (AGLDT), which the Arethusa editor writes too."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from evalkit.corpora.formats.base import FileStart, Format
from evalkit.corpora.formats.xml import WordsInAttributes, root_of
from evalkit.corpora.sentence import Word


@dataclass(frozen=True)
class PerseusXml(WordsInAttributes):
    """The positional `postag` is the XPOS, as in the UD versions of these treebanks."""

    name = "Perseus treebank XML"
    aliases = ("perseus-xml", "agldt")
    sentence_element, word_element, document_attribute = "sentence", "word", "document_id"

    def recognise(self, start: FileStart) -> Format | None:
        """The `stats.xml` of a UD treebank has the same root."""
        return self if root_of(start) == "treebank" and re.search(rb"<word\s[^<>]*\bform\s*=", start.markup) else None

    def word_of(self, word: Mapping[str, str]) -> Word | None:
        if word.get("artificial"):  # supplied for an ellipsis
            return None
        tag = word.get("postag", "")
        return word.get("form", ""), word.get("lemma") or "_", "_", tag if tag.strip("-_") else "_", "_"


PERSEUS_XML = PerseusXml()
