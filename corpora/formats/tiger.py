"""TIGER-XML."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from evalkit.corpora.formats.base import FileStart, Format
from evalkit.corpora.formats.dotted_morphology import features_from
from evalkit.corpora.formats.xml import WordsInAttributes, occurs_in, root_of
from evalkit.corpora.sentence import Word

_CATEGORIES = ("case", "number", "gender", "person", "degree", "tense", "mood")
_TERMINALS = rb"<terminals[\s>]"
_LONGEST_HEAD = 64 * 2**20


@dataclass(frozen=True)
class TigerXml(WordsInAttributes):
    """All terminals are read in order, since punctuation may be outside the tree."""

    name = "TIGER-XML"
    aliases = ("tiger-xml",)
    sentence_element, word_element = "s", "t"

    def recognise(self, start: FileStart) -> Format | None:
        if re.search(_TERMINALS, start.markup) and re.search(rb"<t\s", start.markup):
            return self
        if root_of(start) not in ("corpus", "subcorpus"):
            return None
        if re.search(rb"<(edgelabel|!ENTITY)\b", start.markup):
            return self
        # The head lists every value of every feature, which may include all lemmas.
        is_in_head = re.search(rb"<head[\s>]", start.markup) and not re.search(rb"</s>", start.markup)
        return self if is_in_head and occurs_in(start.path, _TERMINALS, _LONGEST_HEAD) else None

    def word_of(self, token: Mapping[str, str]) -> Word:
        """Spelled as in TIGER's CoNLL-2009 file."""
        if token.keys().isdisjoint(_CATEGORIES):
            features = features_from(token.get("morph", ""))
        else:
            features = "|".join(
                f"{name}={token[name].lower()}" for name in _CATEGORIES if token.get(name, "--") != "--"
            )
        return token.get("word", ""), token.get("lemma", "_"), "_", token.get("pos", "_"), features or "_"


TIGER_XML = TigerXml()
