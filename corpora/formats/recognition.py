"""Tells a file's format from its first lines, where that is safe."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from evalkit.corpora.files import open_file, suffix_of
from evalkit.corpora.formats import columns as roles
from evalkit.corpora.formats.conll import CONLL09, CONLLU, CONLLX, NOT_A_WORD, WORD_ID, conllu_plus
from evalkit.corpora.formats.layout import sample, table_of, with_header
from evalkit.corpora.formats.sentence import Format
from evalkit.corpora.formats.slash import PENN, PENN_MARKUP, SLASH, is_tagged, tokens_of
from evalkit.corpora.formats.table import STRUCTURE
from evalkit.corpora.formats.text import RunningText, Tokenized
from evalkit.corpora.formats.xml import PROIEL_FEATURE, PROIEL_XML, TIGER_XML, ProielConll
from evalkit.support.errors import InputError


class NotACorpus(InputError):
    pass


def recognise(path: Path, encoding: str) -> Format:
    if xml := _xml(path):
        return xml
    lines = sample(path, encoding)
    if declared := next((line for line in lines[:5] if re.match(r"#\s*global\.columns", line)), None):
        return conllu_plus(declared, path)
    is_table = with_header(path, encoding, lines)
    found = None if is_table else _conll(path, lines) or _text(lines, suffix_of(path))
    return found or table_of(path, encoding, None)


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
