"""File formats. A `Source` is a file together with how to read it."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from evalkit.corpora.batch import Batch
from evalkit.corpora.files import Lines, is_beyond_ascii_in_utf8
from evalkit.corpora.formats.base import FileStart, Format, NotACorpus
from evalkit.corpora.formats.conll import CONLL09, CONLLU, CONLLX, Conll
from evalkit.corpora.formats.cora import CORA_XML
from evalkit.corpora.formats.foreign import refuse_binary, refuse_markup
from evalkit.corpora.formats.json_lines import JSON_LINES
from evalkit.corpora.formats.negra import NEGRA_EXPORT
from evalkit.corpora.formats.perseus import PERSEUS_XML
from evalkit.corpora.formats.proiel import PROIEL_XML, ProielConll
from evalkit.corpora.formats.slash import PENN, SLASH
from evalkit.corpora.formats.table import CSV, LEMMATAG, TABLE, TSV, VERTICAL, VRT, columns
from evalkit.corpora.formats.table.converting import FileOfTables
from evalkit.corpora.formats.tei import TEI, TEI_TEXT
from evalkit.corpora.formats.text import RunningText, Tokenized
from evalkit.corpora.formats.tiger import TIGER_XML
from evalkit.corpora.formats.webanno import WEBANNO
from evalkit.corpora.formats.workbook import XLSM, XLSX, is_workbook
from evalkit.corpora.read_options import ReadOptions
from evalkit.corpora.sentence import Sentence
from evalkit.support import shell
from evalkit.support.errors import InputError, unknown

FORMATS: tuple[Format, ...] = (
    XLSX,
    XLSM,
    TEI,
    TEI_TEXT,
    PROIEL_XML,
    TIGER_XML,
    PERSEUS_XML,
    CORA_XML,
    WEBANNO,
    NEGRA_EXPORT,
    JSON_LINES,
    TABLE,
    LEMMATAG,
    CONLLU,
    CONLL09,
    ProielConll(),
    CONLLX,
    SLASH,
    PENN,
    VERTICAL,
    CSV,
    TSV,
    VRT,
    Tokenized(),
    RunningText(),
)
"""A file is in the first format that recognises it."""


@dataclass(frozen=True)
class Source:
    """A file, with its format and its reading options."""

    path: Path
    format: Format
    options: ReadOptions = field(default_factory=ReadOptions)
    """Those that took effect for this file."""
    ignored: frozenset[int] = frozenset()
    """Lines to read as empty, so that a check can go on past malformed ones."""

    @classmethod
    def of(cls, path: Path, options: ReadOptions | None = None, *, allow_text: bool = False) -> "Source":
        """Find out a file's format. Text without annotation raises `NotACorpus`, unless it is allowed."""
        options = (options or ReadOptions()).for_file(path)
        start = FileStart(path, options.encoding or "utf-8")
        has_sheets = is_workbook(start)
        declared = XLSX if has_sheets and options.columns else _declared_in_bytes(start)
        if not declared:
            _refuse_foreign(start, options)
        if (
            options.columns
            and "columns" not in options.named
            and not options.format
            and not has_sheets
            and (declared or _names_its_own_columns(start, options))
        ):
            options = replace(options, columns=None)
        if options.format:
            found = format_named(options.format).adapted_to(start, options.columns)
        elif options.columns:
            with_columns = XLSX if has_sheets else WEBANNO if not declared and WEBANNO.recognise(start) else TABLE
            found = with_columns.adapted_to(start, options.columns)
        else:
            found = declared or _recognise(start)
            if not found.is_annotated and not allow_text:
                raise NotACorpus(f"{path}: {found.why_no_corpus(start)}")
        _refuse_options_meant_for_another_file(path, found, options)
        return cls(path, found, options)

    @property
    def encoding(self) -> str:
        return self.options.encoding or "utf-8"

    def sentences(self) -> Iterator[Sentence]:
        """Read the file, a sentence at a time."""
        return self.format.read(Lines(self.path, self.encoding, self.ignored), self.path)

    def batches(self) -> Iterator[Batch]:
        """Read the file, many sentences at a time."""
        return self.format.batches(Lines(self.path, self.encoding, self.ignored), self.path)


def format_named(name: str) -> Format:
    """The format that `--format` calls so. An unknown name is refused."""
    by_alias = {alias: format for format in FORMATS for alias in format.aliases}
    if name.lower() not in by_alias:
        raise unknown("format", name, by_alias)
    return by_alias[name.lower()]


def _declared_in_bytes(start: FileStart) -> Format | None:
    """The formats that are not lines of text are asked before the file is decoded."""
    return next((found for format in FORMATS if format.reads_bytes and (found := format.recognise(start))), None)


def _recognise(start: FileStart) -> Format:
    return next(found for format in FORMATS if not format.reads_bytes and (found := format.recognise(start)))


def _refuse_foreign(start: FileStart, options: ReadOptions) -> None:
    """No option makes a binary file readable. Unknown XML is read only in a format that is given for that very file,
    or that is XML too."""
    refuse_binary(start)
    if not options.format or not ("format" in options.named or format_named(options.format).reads_bytes):
        refuse_markup(start)


def _names_its_own_columns(start: FileStart, options: ReadOptions) -> bool:
    """Whether a bare `--columns` is meant for other files. A CoNLL file cannot have the form in its first column."""
    if start.suffix == ".conllu" or any(format.recognise(start) for format in (WEBANNO, NEGRA_EXPORT, JSON_LINES)):
        return True
    is_form_first = columns.role_of(next(iter(options.columns or ("",)))) == "form"
    return is_form_first and any(format.recognise(start) for format in FORMATS if isinstance(format, Conll))


def _refuse_options_meant_for_another_file(path: Path, found: Format, options: ReadOptions) -> None:
    """A bare option reaches every input. Where a file plainly contradicts it, obeying would garble that file."""
    is_other_encoding = options.encoding and not codecs.lookup(options.encoding).name.startswith("utf-8")
    if (
        is_other_encoding
        and "encoding" not in options.named
        and not found.reads_bytes
        and is_beyond_ascii_in_utf8(path)
    ):
        raise InputError(
            f"{path} is valid UTF-8, and reading it as {options.encoding} would garble its letters. "
            f"Name the file that is in that encoding: --encoding PATH={options.encoding}."
        )
    if options.columns and "columns" not in options.named and isinstance(found, FileOfTables):
        in_header = [columns.role_of(cell) for cell in found.tables[0].layout.header]
        for column, (given, declared) in enumerate(zip(found.tables[0].columns, in_header, strict=False), 1):
            if "_" not in (given, declared) and given != declared and given in in_header:
                named = shell.quoted(f"PATH={','.join(options.columns)}")
                raise InputError(
                    f"{path}: --columns takes column {column} for {given}, but its header has that elsewhere. "
                    f"Name the file that the columns are for: --columns {named}."
                )
