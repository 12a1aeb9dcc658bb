"""Tells a file's format from its first lines, where that is safe."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

from evalkit.corpora.errors import InputError, MalformedLine
from evalkit.corpora.files import open_file, read_lines, suffix_of
from evalkit.corpora.formats import columns as roles
from evalkit.corpora.formats.conll import CONLL09, CONLLU, CONLLX, NOT_A_WORD, WORD_ID, conllu_plus
from evalkit.corpora.formats.sentence import Format
from evalkit.corpora.formats.slash import PENN, PENN_MARKUP, SLASH, is_tagged, tokens_of
from evalkit.corpora.formats.table import STRUCTURE, Table
from evalkit.corpora.formats.text import RunningText, Tokenized
from evalkit.corpora.formats.xml import PROIEL_FEATURE, PROIEL_XML, TIGER_XML, ProielConll

_SAMPLE, _TITLE = 2000, 20  # lines
_DELIMITERS = "\t,;| "
_CONLLU_ROLES = ["id", "form", "lemma", "upos", "xpos", "feats", "_", "_", "_", "_"]
_QUOTED_CELL = re.compile(r'[^"]*|"(?:[^"]|"")*"')


class NotACorpus(InputError):
    pass


def recognise(path: Path, encoding: str) -> Format:
    if xml := _xml(path):
        return xml
    lines = sample(path, encoding)
    if declared := next((line for line in lines[:_TITLE] if re.match(r"#\s*global\.columns", line)), None):
        return conllu_plus(declared, path)
    if table := _with_header(path, encoding, lines):
        return _usable(table, path)
    if conll := _conll(path, lines):
        return conll
    if text := _text(lines, suffix_of(path)):
        return text
    return table_of(path, encoding, None)


def sample(path: Path, encoding: str) -> list[str]:
    lines, size = [], 0
    for line in islice(read_lines(path, encoding), _SAMPLE):
        lines.append(line.lstrip("\ufeff").rstrip("\r\n"))
        if (size := size + len(line)) > 1000 * _SAMPLE:
            break
    return lines


def table_of(path: Path, encoding: str, names: Sequence[str] | None) -> Table:
    """A table whose columns the user names, or its header, or else its content."""
    lines = sample(path, encoding)
    given = roles.named_by_user(names) if names else None
    if table := _with_header(path, encoding, lines):
        rows = _rows(table, lines, path)
        return replace(table, columns=roles.settle_pos(given, rows)) if given else _usable(table, path)
    body = [
        line for line in lines if line.strip() and not STRUCTURE.fullmatch(line.strip()) and not line.startswith("# ")
    ]
    delimiter = next((d for d in _DELIMITERS if 2 * sum(d in line.strip(" ") for line in body) > len(body)), "\t")
    has_structure = any(re.match(r"<(s|text|doc|p)[\s>]", line) for line in lines)
    name = "CWB vertical" if has_structure else "vertical"
    table = Table(name, ("form",), delimiter, _is_quoted(path, encoding, delimiter), has_structure=has_structure)
    rows = _rows(table, lines, path)
    if (
        len(given or ()) > 1
        and rows
        and max(map(len, rows)) < max(i + 1 for i, r in enumerate(given or ()) if r != "_")
    ):
        raise InputError(f"{path}: --columns names more columns than the file has. {_first_rows(body)}")
    is_conllu = rows and all(len(row) == 10 and row[0][:1].isdigit() for row in rows)
    found = given or (_CONLLU_ROLES if is_conllu else roles.by_content(rows) if rows else ["form"])
    if not found:
        raise InputError(
            f"{path}: cannot tell what its columns hold. {_first_rows(body)}\nName them in order, with _ for those "
            "to skip, as in --columns form,xpos,_,lemma. The names are form, "
            "lemma, upos, xpos, feats, id, sentence, document."
        )
    return replace(table, columns=roles.settle_pos(found, rows))


def _xml(path: Path) -> Format | None:
    with open_file(path, "rb") as stream:
        start = stream.read(1 << 18).replace(b"\0", b"")  # tags are ASCII, also in UTF-16
    if not re.match(rb"[\xef\xbb\xbf\xff\xfe\s]*<", start):
        return None
    if b"<proiel" in start:
        return PROIEL_XML
    if re.search(rb"<(terminals|graph|edgelabel|!ENTITY)\b", start):
        return TIGER_XML
    if suffix_of(path) == ".xml" and not re.search(rb"\n[^<\s][^\n]*\t", start):
        raise NotACorpus(f"{path}: this XML is neither TIGER's nor PROIEL's. Convert it to CoNLL-U or a table.")
    return None


def _with_header(path: Path, encoding: str, lines: list[str]) -> Table | None:
    filled = [(number, line) for number, line in enumerate(lines) if line.strip(" \t,;")][:_TITLE]
    for (number, line), delimiter in product(filled, _DELIMITERS):
        if not _is_header(line, delimiter, suffix_of(path) == ".csv" and number == filled[0][0]):
            continue
        table = Table("table", ("form",), delimiter, _is_quoted(path, encoding, delimiter), skip=number)
        header = tuple(next(table.rows(lines, path))[1])
        table = replace(table, header=header, skip=number + 1)
        return replace(table, columns=roles.settle_pos([*map(roles.role_of, header)], _rows(table, lines, path)))
    return None


def _is_header(line: str, delimiter: str, opens_csv: bool) -> bool:
    """Two different column names make a header: `form`, `form`, `NN` is just a word of English."""
    names = [roles.role_of(cell) for cell in line.split(delimiter)]
    known = set(names) - {"_"}
    if line.startswith("# ") or line[:1].isdigit() or (delimiter == " " and "_" in names):
        return False
    return len(known) > 1 or (opens_csv and known == {"form"} and names.count("form") == 1)


def _usable(table: Table, path: Path) -> Table:
    if not roles.is_usable(table.columns):
        cause = "the header has no column called form, word or token, or two columns for the same thing"
        raise MalformedLine(path, table.skip, cause, "Rename them, or name them all with --columns")
    return table


def _conll(path: Path, lines: list[str]) -> Format | None:
    body = [line.rstrip("\t ").split("\t") for line in lines if line.strip() and not line.startswith("#")]
    body = [row for row in body if not NOT_A_WORD.fullmatch(row[0])]
    rows = [row for row in body if len(row) >= 8 and WORD_ID.fullmatch(row[0].strip())]
    is_delimited_otherwise = any(2 * sum(row[0].count(d) >= 9 for row in body) > len(body) for d in ",; ")
    if suffix_of(path) == ".conllu" and not is_delimited_otherwise:
        return CONLLU
    if 2 * len(rows) <= len(body):
        return None
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if width >= CONLL09.fewest:
        return CONLL09
    if 2 * sum(bool(PROIEL_FEATURE.match(row[5])) for row in rows) > len(rows):
        return ProielConll()
    coarse, fine = ([row[column] for row in rows if row[column] != "_"] for column in (3, 4))
    if width == 10 and (roles.is_upos(coarse) or not coarse):
        return CONLLU
    if width not in (8, 10):
        return None
    return CONLLX if fine else replace(CONLLX, columns={**CONLLX.columns, "xpos": 3})


def _text(lines: list[str], suffix: str) -> Format | None:
    filled = [line for line in lines if line.strip()]
    tokens = [token for line in filled if not line.startswith("*x*") for token in tokens_of(line)]
    words = [token for token in tokens if not PENN_MARKUP.fullmatch(token)]
    is_tabular = 2 * sum("\t" in line.strip() for line in filled) > len(filled)
    if is_tabular or not filled or suffix in (".csv", ".tsv", ".vrt", ".vert"):
        return None
    if 2 * sum(map(is_tagged, words)) > len(words):
        return PENN if len(words) < len(tokens) else SLASH
    widths = Counter(len(tokens_of(line)) for line in filled if not STRUCTURE.fullmatch(line.strip()))
    width, rows = (widths.most_common(1) or [(1, 0)])[0]
    is_regular = len(filled) > 1 and rows >= 0.9 * widths.total()
    if is_regular and (width == 1 or (width <= 15 and _is_annotated([tokens_of(line) for line in filled]))):
        return None
    is_set_off = sum(bool(re.search(r" [^\w\s]+\s*$", line)) for line in filled) * 2 > len(filled)
    return Tokenized() if is_set_off and not re.search(r"\w, ", "\n".join(filled)) else RunningText()


def _is_annotated(rows: list[list[str]]) -> bool:
    """Short lines of text can be as regular as a table, but their words are not in capitals."""
    found = roles.by_content(rows) or []
    tags = [row[i] for row in rows for i, role in enumerate(found) if role.endswith("pos") and i < len(row)]
    return "id" in found or 2 * sum(tag[:2].isupper() for tag in tags) > len(tags)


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


def _rows(table: Table, lines: list[str], path: Path) -> list[list[str]]:
    rows = []
    with suppress(MalformedLine):  # reading reports it
        for _, cells in table.rows((line + "\n" for line in lines), path):
            is_markup = STRUCTURE.fullmatch(cells[0].strip()) and not "".join(cells[1:]).strip()
            is_comment = cells[0].startswith("# ") or (cells[0] == "#" and table.delimiter == " " and "=" in cells)
            if "".join(cells).strip() and not is_markup and not is_comment:
                rows.append(cells)
    return rows


def _first_rows(body: list[str]) -> str:
    return "Its first rows are:\n" + "\n".join(f"    {line[:150]}" for line in body[:4])
