"""Finds out how a table is laid out: its header, delimiter, quotes and columns."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

from evalkit.corpora.files import read_lines, suffix_of
from evalkit.corpora.formats import columns as roles
from evalkit.corpora.formats.table import STRUCTURE, TableFormat
from evalkit.support.errors import InputError, MalformedLine

_SAMPLE, _TITLE = 2000, 20  # lines
_DELIMITERS = "\t,;| "
_CONLLU_ROLES = ["id", "form", "lemma", "upos", "xpos", "feats", "_", "_", "_", "_"]
_QUOTED_CELL = re.compile(r'[^"]*|"(?:[^"]|"")*"')


def sample(path: Path, encoding: str) -> list[str]:
    lines, size = [], 0
    for line in islice(read_lines(path, encoding), _SAMPLE):
        lines.append(line.lstrip("\ufeff").rstrip("\r\n"))
        if (size := size + len(line)) > 1000 * _SAMPLE:
            break
    return lines


def table_of(path: Path, encoding: str, names: Sequence[str] | None) -> TableFormat:
    """A table whose columns the user names, or its header, or else its content."""
    lines = sample(path, encoding)
    given = roles.named_by_user(names) if names else None
    table = with_header(path, encoding, lines) or _without_header(path, encoding, lines)
    rows = _rows(table, lines, path)
    if given and rows and set(given[max(map(len, rows)) :]) - {"_"}:
        raise InputError(f"{path}: --columns names more columns than the file has. {_first_rows(table, rows)}")
    found = given or (table.columns if table.header else _by_content(rows))
    if not found:
        raise InputError(
            f"{path}: cannot tell what its columns hold. {_first_rows(table, rows)}\n"
            "Name them in order, with _ for those to skip, as in --columns form,xpos,_,lemma. "
            "The names are form, lemma, upos, xpos, feats, id, sentence, document."
        )
    if not roles.is_usable(found):
        cause = "the header has no column called form, word or token, or two columns for the same thing"
        raise MalformedLine(path, table.skip, cause, "Rename them, or name them all with --columns")
    return replace(table, columns=roles.settle_pos(found, rows))


def _by_content(rows: list[list[str]]) -> Sequence[str] | None:
    if not rows:
        return ["form"]
    is_conllu = all(len(row) == len(_CONLLU_ROLES) and row[0][:1].isdigit() for row in rows)
    return _CONLLU_ROLES if is_conllu else roles.by_content(rows)


def _without_header(path: Path, encoding: str, lines: list[str]) -> TableFormat:
    body = [
        line for line in lines if line.strip() and not STRUCTURE.fullmatch(line.strip()) and not line.startswith("# ")
    ]
    delimiter = next((d for d in _DELIMITERS if 2 * sum(d in line.strip(" ") for line in body) > len(body)), "\t")
    has_structure = any(re.match(r"<(s|text|doc|p)[\s>]", line) for line in lines)
    name = "CWB vertical" if has_structure else "vertical"
    return TableFormat(name, ("form",), delimiter, _is_quoted(path, encoding, delimiter), has_structure=has_structure)


def with_header(path: Path, encoding: str, lines: list[str]) -> TableFormat | None:
    filled = [(number, line) for number, line in enumerate(lines) if line.strip(" \t,;")][:_TITLE]
    for (number, line), delimiter in product(filled, _DELIMITERS):
        if not _is_header(line, delimiter, suffix_of(path), number == filled[0][0]):
            continue
        table = TableFormat("table", ("form",), delimiter, _is_quoted(path, encoding, delimiter), skip=number)
        header = tuple(next(table.rows(lines, path))[1])
        return replace(table, columns=tuple(map(roles.role_of, header)), header=header, skip=number + 1)
    return None


def _is_header(line: str, delimiter: str, suffix: str, is_first: bool) -> bool:
    """Two different column names make a header: `form`, `form`, `NN` is just a word of English."""
    names = [roles.role_of(cell) for cell in line.split(delimiter)]
    known = set(names) - {"_"}
    is_comment = line.startswith("#" if suffix == ".conllu" else "# ")
    if is_comment or line[:1].isdigit() or (delimiter == " " and "_" in names):
        return False
    if is_first and suffix in (".csv", ".tsv"):
        return len(known) > 1 or (suffix == ".csv" and names.count("form") == 1)
    return len(known) > 1 and "form" in known


def _is_quoted(path: Path, encoding: str, delimiter: str) -> bool:
    """CSV always is. Tab-separated files are only if a spreadsheet wrote them, and then every quote says so."""
    if delimiter != "\t":
        return delimiter != " "
    has_quotes = False
    for line in read_lines(path, encoding):
        if '"' in line:
            has_quotes = True
            if not all(map(_QUOTED_CELL.fullmatch, line.lstrip("\ufeff").rstrip("\r\n").split("\t"))):
                return False
    return has_quotes


def _rows(table: TableFormat, lines: list[str], path: Path) -> list[list[str]]:
    rows = []
    with suppress(MalformedLine):  # reading reports it
        for _, cells in table.rows((line + "\n" for line in lines), path):
            is_markup = STRUCTURE.fullmatch(cells[0].strip()) and not "".join(cells[1:]).strip()
            is_comment = cells[0].startswith("# ") or (cells[0] == "#" and table.delimiter == " " and "=" in cells)
            if "".join(cells).strip() and not is_markup and not is_comment:
                rows.append(cells)
    return rows


def _first_rows(table: TableFormat, rows: list[list[str]]) -> str:
    return "Its first rows are:\n" + "\n".join(f"    {table.delimiter.join(row)[:150]}" for row in rows[:4])
