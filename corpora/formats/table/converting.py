"""The rows of a new table, from a file in any format."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path

from evalkit.corpora.formats.base import Annotated, Format
from evalkit.corpora.formats.conllu_writer import spacing_attributes
from evalkit.corpora.formats.table import columns as roles
from evalkit.corpora.formats.table.escapes import value_of
from evalkit.corpora.formats.table.filling import Filling, with_changes
from evalkit.corpora.formats.table.layout import Row
from evalkit.corpora.formats.table.rows import NEW_PARAGRAPH, Table
from evalkit.corpora.sentence import FIELDS, Sentence

SPLIT_NOTE = "Split at sentence-final punctuation, for lack of sentence marks"
_CONLLU_COLUMNS = ("head", "deprel", "deps", "misc")


class FileOfTables(Format):
    """A text file, which has one table, or a workbook, which has one in each sheet with words."""

    @property
    @abstractmethod
    def tables(self) -> Sequence[Table]:
        """In the order in which they are read."""

    @abstractmethod
    def all_rows(self, table: Table, path: Path, encoding: str) -> Iterator[Row]:
        """The rows of one table, with its titles and its header."""

    def headings(self, table: Table) -> Sequence[int]:
        """The rows below the header that only their formatting tells from words."""
        return ()

    def filling(self, table: Table, annotated: Annotated) -> Filling:
        """Where the predictions go in one table."""
        rows = (row for row in self.all_rows(table, annotated.path, annotated.encoding) if row[0] > table.layout.skip)
        return Filling.of(table, annotated.fields, rows)

    def can_write_back(self, fields: Collection[str]) -> bool:
        return True  # a column can always be added

    def other_columns(self, sentence: Sentence) -> dict[str, list[str]]:
        table = sentence.places[0][0]
        if "misc" not in table.place_of:
            return {}
        # A cell of CoNLL-U has no line breaks, and the sentence itself knows whether it opens a paragraph.
        cells = (" ".join(cell.split()) for cell in _column(sentence, table.place_of["misc"]))
        return {"misc": [_joined(cell.replace(NEW_PARAGRAPH, "")) or "_" for cell in cells]}


def new_rows(annotated: Annotated) -> Iterator[list[str]]:
    """A table keeps its rows and columns. Any other corpus gets a row for each word and each multiword token."""
    source = annotated.format
    if isinstance(source, FileOfTables) and len(source.tables) == 1:
        return _rows_of_table(annotated, source)
    return _rows_of_sentences(annotated)


def with_all_columns(annotated: Annotated) -> Iterator[tuple[Sentence, dict[str, list[str]]]]:
    """`Annotated.in_full` with the same columns for every sentence, and with a table's own, such as the folio."""
    tables = annotated.format.tables if isinstance(annotated.format, FileOfTables) else ()
    own = {table.layout.sheet: _own_columns(table) for table in tables}
    names: list[str] = []
    for sentence, columns in annotated.in_full():
        if tables:
            sheet = sentence.places[0][0].layout.sheet
            columns |= {name: _column(sentence, at) for name, at in own[sheet].items()}
            columns |= {"sheet": [sheet] * len(sentence.words)} if len(tables) > 1 else {}
        if not names:
            others = [name for name in _CONLLU_COLUMNS if name in columns]
            others += ["misc"] if any("misc" in table.place_of for table in tables) else []
            names = list(dict.fromkeys(chain(FIELDS, others, *own.values(), columns)))
        yield sentence, {name: columns.get(name) or ["_"] * len(sentence.words) for name in names}


def _own_columns(table: Table) -> dict[str, int]:
    """The columns that no field stands for, under names that cannot be taken for another role."""
    names = table.layout.header or table.layout.declared
    own: dict[str, int] = {}
    for at in range(max(len(names), len(table.columns), table.widest_row)):
        role, name = "".join(table.columns[at : at + 1]), "".join(names[at : at + 1]).strip()
        if role in ("", "_", "id", "sentence", "document"):
            name = f"source_{name}" if roles.role_of(name) != "_" or name in (*own, "sheet") else name
            own[name if name and name not in own else roles.name_of("_", at)] = at
    return own


def _column(sentence: Sentence, at: int) -> list[str]:
    return [value_of("".join(cells[at : at + 1]), table.layout) or "_" for table, cells in sentence.places]


def _rows_of_table(annotated: Annotated, source: FileOfTables) -> Iterator[list[str]]:
    [table] = source.tables
    layout, filling = table.layout, source.filling(table, annotated)
    names = [roles.name_of(role, at) for at, role in enumerate(filling.columns)]
    if layout.header:
        header = with_changes(layout.header, filling.added, len(names))
    else:
        header = [*layout.declared, *names[len(layout.declared) :]]
        yield header
    words = filling.rows(annotated.sentences)
    word, headings = next(words, None), set(source.headings(table))
    for number, cells in source.all_rows(table, annotated.path, annotated.encoding):
        if layout.is_header(cells):
            yield header
        elif word and word.number == number:
            yield with_changes([value_of(cell, layout) for cell in cells], word.changes, len(header))
            word = next(words, None)
        elif number in headings:
            yield ["# " + " ".join(filter(None, cells))]  # a comment, so that it does not become a word
        elif tag := layout.markup(cells):
            if "positional-attributes:" not in tag[0]:  # the header has taken its place
                yield [tag[0]]
        elif table.is_comment(cells):
            yield [layout.delimiter.join(cells).rstrip(layout.delimiter)]
        else:
            yield [value_of(cell, layout) for cell in cells]


def _rows_of_sentences(annotated: Annotated) -> Iterator[list[str]]:
    document = number = 0
    for number, (sentence, columns) in enumerate(with_all_columns(annotated), 1):
        columns.setdefault("misc", ["_"] * len(sentence.words))  # for the spacing
        if number == 1:
            yield ["document", "sentence", "id", *columns]
        document += sentence.opens_document or number == 1
        labels, attributes = [str(document), str(number)], spacing_attributes(sentence)
        if sentence.opens_paragraph:
            attributes[0] = _joined(NEW_PARAGRAPH, attributes.get(0, "_"))
        for form, first, n_words in sentence.tokens():
            if n_words > 1:
                cells = dict.fromkeys(columns, "_") | {"form": form, "misc": attributes.get(first, "_")}
                yield [*labels, f"{first + 1}-{first + n_words}", *cells.values()]
            elif first in attributes:
                columns["misc"][first] = _joined(attributes[first], columns["misc"][first])
            for word in range(first, first + n_words):
                yield [*labels, str(word + 1), *(values[word] or "_" for values in columns.values())]
    if not number:
        yield ["document", "sentence", "id", *FIELDS]


def _joined(*cells: str) -> str:
    """Cells of MISC as one, with each attribute once."""
    return "|".join(dict.fromkeys(part for cell in cells for part in cell.split("|") if part not in ("", "_")))
