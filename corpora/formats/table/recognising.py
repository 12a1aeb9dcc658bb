"""What the start of a file or a sheet shows about its table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evalkit.corpora.formats.base import FileStart, NotACorpus, tokens_of
from evalkit.corpora.formats.conll import usual_width
from evalkit.corpora.formats.sentence_ends import LONGEST_UNMARKED, is_final_punctuation
from evalkit.corpora.formats.table import columns as roles
from evalkit.corpora.formats.table.layout import Layout, Row
from evalkit.corpora.formats.table.rows import Table
from evalkit.corpora.sentence import FIELDS
from evalkit.corpora.tags import PYRRHA_NO_FEATURES
from evalkit.support.errors import InputError, MalformedLine

_CONLLU_ROLES = ["id", "form", "lemma", "upos", "xpos", "feats", "_", "_", "_", "misc"]
_PYRRHA_HEADER = ("lemma", "POS", "morph")  # after the form
_MOST_STOPS_PER_MARK = 5
_MOST_SPACED_COLUMNS = 15
_SURELY_SORTED = 20  # falling IDs; someone who mends tokens leaves a few
_LONGEST_ID = 6  # digits
_SURELY_REGULAR = 20  # rows; prose never has so many lines with the same number of words


def table_of(layout: Layout, first_rows: Sequence[Row], names: Sequence[str] | None, path: Path, excerpt: str) -> Table:
    """The columns are those that the user names, or the header, or else the content. `excerpt` is for errors."""
    rows = layout.words_among(first_rows)
    found = _given_columns(names, layout, rows, path, excerpt) if names else _found_columns(layout, rows, path, excerpt)
    features = "".join(roles.cells_of("feats", found, rows))
    table = Table(
        layout,
        roles.settle_pos(found, rows),
        has_compound_ids=roles.has_compound_ids(found, rows),
        plain_pos=found.index(roles.POS) if roles.POS in found else None,
        widest_row=max(map(len, rows), default=0),
        is_guessed=not (names or layout.header or layout.declared),
        is_pyrrha=PYRRHA_NO_FEATURES in features or (layout.header[1:4] == _PYRRHA_HEADER and "=" not in features),
    )
    return replace(
        table,
        lacks_sentence_marks=bool(rows) and _lacks_sentence_marks(table, first_rows, path),
        first_row_out_of_order=_first_row_out_of_order(table, first_rows, path),
    )


def _first_row_out_of_order(table: Table, first_rows: Sequence[Row], path: Path) -> int | None:
    """In a sorted table, the IDs keep falling back into the middle of sentences that have begun already."""
    if not {"id", "sentence"} <= set(table.columns):
        return None
    begun, ids, falls = set(), [0], []
    with suppress(MalformedLine):  # reading reports it
        for number, cells in first_rows:
            identifier, labels = table.identifiers(cells, path, number)
            if identifier.isdecimal() and len(identifier) <= _LONGEST_ID and "sentence" in labels:
                sentence = labels.get("document"), labels["sentence"]
                if sentence in begun and 1 < int(identifier) < ids[-1]:
                    falls.append(number)
                begun.add(sentence)
                ids.append(int(identifier))
    count_within_sentences = 2 * len(set(ids)) < len(ids)  # a database's keys may come in any order
    return falls[0] if count_within_sentences and len(falls) >= _SURELY_SORTED else None


def _lacks_sentence_marks(table: Table, first_rows: Sequence[Row], path: Path) -> bool:
    """Whether it has none, or too few: an empty line between two texts marks no sentence."""
    n_marks = n_words = n_stops = 0
    with suppress(MalformedLine):  # reading reports it
        for sentence, is_marked in table.stretches(first_rows, path):
            n_marks += is_marked
            n_words += len(sentence.words)
            n_stops += sum(is_final_punctuation(word[0]) for word in sentence.words)
    return n_words > n_marks * LONGEST_UNMARKED or n_stops > (n_marks + 1) * _MOST_STOPS_PER_MARK


def columns_by_content(rows: roles.Rows) -> list[str] | None:
    """The roles of columns that nothing names, if they are beyond doubt."""
    if not rows:
        return ["form"]
    if all(len(row) == len(_CONLLU_ROLES) and row[0][:1].isdigit() for row in rows):
        return _CONLLU_ROLES
    return roles.by_content(rows)


def _given_columns(names: Sequence[str], layout: Layout, rows: roles.Rows, path: Path, excerpt: str) -> list[str]:
    given = roles.named_by_user(names)
    # The columns that `tag` has added are read again, although the user's list ends before them.
    later = [name if name in (*FIELDS, "misc") and name not in given else "_" for name in layout.header[len(given) :]]
    if set(later) - {"_"} and roles.is_usable(given + later):
        return given + later
    # A sheet does not store the empty cells at the end of a row.
    if rows and not layout.sheet and set(given[max(map(len, rows)) :]) - {"_"}:
        raise InputError(f"{path}: --columns names more columns than the file has. {excerpt}")
    return given


def _found_columns(layout: Layout, rows: roles.Rows, path: Path, excerpt: str) -> list[str]:
    if layout.header or layout.declared:
        found: Sequence[str] | None = [roles.role_of(cell) for cell in layout.header or layout.declared]
    else:
        found = columns_by_content(rows)
    for_text = "Save running text as a text file" if layout.sheet else "For running text give --format text"
    forms = roles.cells_of("form", found or (), rows)
    # Without a header, a speaker's name and a line of a play would pass for a form and its tag.
    others = [] if layout.header else [roles.cells_of(role, found or (), rows) for role in ("lemma", "xpos")]
    if any(2 * sum(len(cell.split()) > 2 for cell in cells) > len(cells) for cells in (forms, *others)):
        raise NotACorpus(
            f"{path}: its rows hold phrases or sentences, not words. {excerpt}\n"
            f"{for_text}. If these are words, name the columns with --columns."
        )
    if not found:
        raise (NotACorpus if layout.sheet else InputError)(  # a folder may hold workbooks of any kind
            f"{path}: cannot tell what its columns hold. {excerpt}\n"
            "Name them in order, with _ for those to skip, as in --columns form,xpos,_,lemma. "
            f"The names are form, lemma, upos, xpos, feats, id, sentence, document. {for_text}."
        )
    found = roles.corrected_by_content(found, rows)
    if not roles.is_usable(found):
        twice = next((role for role in found if role != "_" and found.count(role) > 1), None)
        cause = (
            f"the header has two columns for the {twice}"
            if twice
            else "the header has no column called form, word or token"
        )
        raise MalformedLine(path, layout.skip or 1, cause, "Rename them, or name them all with --columns")
    return found


def has_spaced_columns(start: FileStart) -> bool:
    """Whether a file without tabs is a table. Short lines of text can be as regular, but not for long, and their
    later words are not in capitals."""
    rows = [tokens_of(line) for line in start.text_lines if not line.startswith("# ")]
    width = usual_width(rows)
    if len(rows) < 2 or width > _MOST_SPACED_COLUMNS:
        return False
    is_regular = sum(len(row) == width for row in rows) >= 0.9 * len(rows)
    in_capitals = [
        2 * sum(len(row) > column and _starts_like_a_tag(row[column]) for row in rows) > len(rows)
        for column in range(width)
    ]
    has_tags = not in_capitals[0] and any(in_capitals[1:] if is_regular else in_capitals[1:2])
    has_ids = width > 1 and "id" in (roles.by_content(rows) or ())
    return has_tags or (is_regular and (width == 1 or has_ids or len(rows) >= _SURELY_REGULAR))


def _starts_like_a_tag(cell: str) -> bool:
    return len(cell) > 1 and cell[0].isupper() and cell[:2].isupper()
