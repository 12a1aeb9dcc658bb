"""CorA-XML, in which the reference corpora of historical German (ReM, ReF, ReN, Anselm) are published."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evalkit.corpora.formats.base import FileStart, Format
from evalkit.corpora.formats.dotted_morphology import features_from
from evalkit.corpora.formats.sentence_ends import ends_before
from evalkit.corpora.formats.xml import as_cells, occurs_in, root_of, tags_in
from evalkit.corpora.sentence import Sentence, Word

_WRITTEN, _ANNOTATED = ("dipl", "tok_dipl"), ("mod", "tok_anno")
"""CorA's names for the two kinds of token, and those of the published corpora."""
_SIGNATURE = rb"<(cora-header|layoutinfo|tok_dipl|tok_anno|dipl|mod)[\s/>]"
# ReM ends a declarative, imperative, exclamatory or interrogative sentence with DE, IE, EE or QE. Others write (.).
_END = r"""(?:[DIEQ]E|Satz|[^"'<>]{0,20}[.?!][^"'<>]{0,20})"""
_END_IN_FILE = rf"""<(?:(?:boundary|punc|bound_sent)\s+tag=["']{_END}|cora-flag\s+name=["']boundary)["']""".encode()
_END_LAYERS = ("boundary", "punc", "bound_sent")
_OPENING = ("(", "[", "„", "‚")


@dataclass
class _Token:
    """An annotated token."""

    form: str
    line: int
    is_attached: bool
    """Whether the manuscript writes it as one with the token before."""
    layers: dict[str, str] = field(default_factory=dict)
    has_boundary_flag: bool = False

    @property
    def ends_sentence(self) -> bool:
        marks = (self.layers[layer] for layer in _END_LAYERS if layer in self.layers)
        if any(re.fullmatch(_END, mark) for mark in marks):
            return True
        return self.has_boundary_flag and not re.search("[,;:/]", self.layers.get("boundary", ""))  # not just a pause

    @property
    def is_closing_punctuation(self) -> bool:
        is_punctuation = self.layers.get("pos", "").startswith("$") or not any(map(str.isalnum, self.form))
        return is_punctuation and self.form not in _OPENING

    def word(self) -> Word:
        pos, morphology = self.layers.get("pos", "_"), self.layers.get("morph") or self.layers.get("infl", "")
        if not morphology and re.match(r"\w+\.[\w*]", pos):  # CorA itself keeps both in one tag
            pos, _, morphology = pos.partition(".")
        return as_cells((self.form, self.layers.get("lemma", "_"), "_", pos, features_from(morphology)))


@dataclass(frozen=True)
class CoraXml(Format):
    """The words are the annotated tokens, not the diplomatic ones."""

    name = "CorA-XML"
    aliases = ("cora-xml",)
    suffixes = (".xml",)
    reads_bytes = True

    has_boundaries: bool = False
    """Whether the file marks where sentences end."""

    def recognise(self, start: FileStart) -> Format | None:
        is_cora = root_of(start) == "text" and re.search(_SIGNATURE, start.markup)
        return self.adapted_to(start, None) if is_cora else None

    def adapted_to(self, start: FileStart, columns: Sequence[str] | None) -> Format:
        return CoraXml(has_boundaries=occurs_in(start.path, _END_IN_FILE))

    @property
    def note(self) -> str | None:
        return None if self.has_boundaries else "No sentence boundaries are marked, so final punctuation ends sentences"

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        sentence, has_ended = Sentence(), False
        for token in _tokens(path):
            if token.is_attached and sentence.words:
                sentence.spaces_after[len(sentence.words) - 1] = ""
            if self.has_boundaries:  # one may be marked on the last word, before the manuscript's own punctuation
                opens_sentence = has_ended and not token.is_closing_punctuation
            else:
                opens_sentence = ends_before(sentence, token.form)
            if opens_sentence:
                yield sentence
                sentence, has_ended = Sentence(), False
            sentence.add(token.word(), path, token.line)
            has_ended |= token.ends_sentence
        if sentence.words:
            yield sentence


def _tokens(path: Path) -> Iterator[_Token]:
    token: _Token | None = None
    written = annotated = 0  # how many of each kind the open `token` element has had
    is_suggestion = False
    for name, is_start, attributes, line in tags_in(path):
        if name == "suggestions":  # a tagger's guesses
            is_suggestion = is_start
        elif not is_start:
            if token and name in _ANNOTATED:
                yield token
                token = None
        elif name == "token":
            written = annotated = 0
        elif name in _WRITTEN:
            written += 1
        elif name in _ANNOTATED:
            form = attributes.get("utf") or attributes.get("ascii") or attributes.get("trans", "")
            token = _Token(form, line, is_attached=written == 1 and annotated > 0)
            annotated += 1
        elif token and name == "cora-flag":
            token.has_boundary_flag |= attributes.get("name") == "boundary"
        elif token and not is_suggestion and attributes.get("tag", "--") not in ("", "--"):
            token.layers.setdefault(name, attributes["tag"])


CORA_XML = CoraXml()
