"""The PROIEL treebanks: their XML, and their export in the columns of CoNLL-X."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from evalkit.corpora.files import Lines
from evalkit.corpora.formats.base import FileStart, Format
from evalkit.corpora.formats.conll import CONLLX, numbered_rows
from evalkit.corpora.formats.xml import WordsInAttributes, root_of
from evalkit.corpora.sentence import Sentence, Word

_CATEGORIES = (
    "person", "number", "tense", "mood", "voice", "gender", "case", "degree", "strength", "inflection",
)  # fmt: skip
_FEATURE = re.compile("(" + "|".join(name[:4].upper() for name in _CATEGORIES) + r")(\w)")


@dataclass(frozen=True)
class ProielXml(WordsInAttributes):
    """Empty tokens stand for what the text leaves out, and are no words."""

    name = "PROIEL XML"
    aliases = ("proiel-xml",)
    sentence_element, word_element = "sentence", "token"

    def recognise(self, start: FileStart) -> Format | None:
        return self if root_of(start) == "proiel" else None

    def word_of(self, token: Mapping[str, str]) -> Word | None:
        if "empty-token-sort" in token:
            return None
        features = _features(zip(_CATEGORIES, token.get("morphology", ""), strict=False))
        return token.get("form", ""), token.get("lemma", "_"), "_", token.get("part-of-speech", "_"), features


def _features(values: Iterable[tuple[str, str]]) -> str:
    """The CoNLL export leaves out that a word inflects, so both formats do."""
    return (
        "|".join(f"{name}={value}" for name, value in values if value != "-" and (name, value) != ("inflection", "i"))
        or "_"
    )


@dataclass(frozen=True)
class ProielConll(Format):
    """PROIEL's export in the columns of CoNLL-X."""

    name = "PROIEL CoNLL"
    aliases = ("proiel-conll",)

    def recognise(self, start: FileStart) -> Format | None:
        rows = numbered_rows(start)
        with_its_features = sum(bool(_FEATURE.match(row[CONLLX.columns["feats"]])) for row in rows)
        return self if 2 * with_its_features > len(rows) else None

    def read(self, lines: Lines, path: Path) -> Iterator[Sentence]:
        """Gives the same words as the XML: the export writes spaces as dots, and features like `NUMBs`."""
        names = {name[:4].upper(): name for name in _CATEGORIES}
        for sentence in CONLLX.read(lines, path):
            for index, (form, lemma, upos, xpos, features) in enumerate(sentence.words):
                spaced = (
                    re.sub(r"(?<=[^\W\d]{2})\.(?=[^\W\d])|(?<=[^\W\d])\.(?=[^\W\d]{2})", " ", s) for s in (form, lemma)
                )
                values = ((names[name], value) for name, value in _FEATURE.findall(features))
                sentence.words[index] = (*spaced, upos, xpos, _features(values))
            yield sentence


PROIEL_XML = ProielXml()
