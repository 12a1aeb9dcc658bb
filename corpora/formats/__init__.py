"""File formats. A `Source` is a file together with how to read it."""

import codecs
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalkit.corpora.files import MAYBE_CORPORA, corpus_files, named, read_lines, stem_of, suffix_of
from evalkit.corpora.formats.conll import CONLL09, CONLLU, CONLLX
from evalkit.corpora.formats.layout import table_of
from evalkit.corpora.formats.recognition import NotACorpus, recognise
from evalkit.corpora.formats.sentence import Format, Sentence
from evalkit.corpora.formats.slash import PENN, SLASH
from evalkit.corpora.formats.text import RunningText, Tokenized
from evalkit.corpora.formats.xml import PROIEL_XML, TIGER_XML, ProielConll
from evalkit.support.errors import InputError, unknown

_BY_NAME: dict[str, Format] = {
    "conllu": CONLLU,
    "conllx": CONLLX,
    "conll09": CONLL09,
    "slash": SLASH,
    "penn": PENN,
    "tiger-xml": TIGER_XML,
    "proiel-xml": PROIEL_XML,
    "proiel-conll": ProielConll(),
    "tokens": Tokenized(),
    "text": RunningText(),
}
_TABLES = {"table": None, "csv": None, "tsv": None, "vertical": None, "lemmatag": ("form", "lemma", "xpos")}
FORMAT_NAMES = (*_BY_NAME, *_TABLES)


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    columns: Sequence[str] | None = None
    """What a table's columns hold. Files that say so themselves, as CoNLL-U does, ignore it."""
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.format and self.format.lower() not in FORMAT_NAMES:
            raise unknown("format", self.format, FORMAT_NAMES)
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise unknown("encoding", str(self.encoding), ["utf-8", "utf-16", "latin-1", "cp1252"]) from None


@dataclass(frozen=True)
class Source:
    path: Path
    format: Format
    encoding: str = "utf-8"
    ignored: frozenset[int] = frozenset()
    """Lines to read as empty, so that a check can go on past malformed ones."""

    @classmethod
    def of(cls, path: Path, options: ReadOptions | None = None, *, allow_text: bool = False) -> "Source":
        options = options or ReadOptions()
        name, encoding = (options.format or "").lower(), options.encoding or "utf-8"
        if name in _BY_NAME:
            return cls(path, _BY_NAME[name], encoding)
        if name or (options.columns and suffix_of(path) not in (".conllu", ".xml")):
            return cls(path, table_of(path, encoding, options.columns or _TABLES.get(name)), encoding)
        found = recognise(path, encoding)
        if isinstance(found, RunningText | Tokenized) and not allow_text:
            raise NotACorpus(
                f"{path}: this looks like text without annotation. If it is a corpus, give --format or --columns."
            )
        return cls(path, found, encoding)

    def sentences(self) -> Iterator[Sentence]:
        lines = read_lines(self.path, self.encoding)
        if self.ignored:
            lines = ("\n" if number in self.ignored else line for number, line in enumerate(lines, 1))
        return self.format.read(lines, self.path)


def sources_of(path: Path, options: ReadOptions | None = None, role: str | None = None) -> list[Source]:
    """A file, or a folder's corpus files; with a role such as `train`, those of that name if there are any.

    Releases often hold each text twice, as in `x.conllu` beside `x.txt`. Then only the corpus format counts.
    """
    files = corpus_files(path)
    if not path.is_dir():
        return [Source.of(path, options)]
    files = (role and named(role, files, path)) or files
    sources: dict[Path, Source] = {}
    skipped = NotACorpus(f"{path}: no corpus files in this folder.")
    for file in sorted(files, key=lambda file: (suffix_of(file) in MAYBE_CORPORA, file.suffix == ".gz")):
        text = file.with_name(stem_of(file))
        is_twin = text in sources and (
            suffix_of(file) in MAYBE_CORPORA or suffix_of(file) == suffix_of(sources[text].path)
        )
        try:
            if not is_twin:
                sources[file if text in sources else text] = Source.of(file, options)
        except NotACorpus as error:
            if suffix_of(file) not in MAYBE_CORPORA:
                raise
            skipped = error
    if not sources:
        raise InputError(str(skipped))
    return sorted(sources.values(), key=lambda source: source.path)


def texts_of(path: Path, options: ReadOptions | None = None, role: str | None = None) -> list[Source]:
    """Like `sources_of`, but text without annotation counts too."""
    files = corpus_files(path)
    return [Source.of(file, options, allow_text=True) for file in (role and named(role, files, path)) or files]
