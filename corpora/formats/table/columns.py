"""What a table's columns hold: by their names, or by what is in them."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from evalkit.corpora.formats.conll import NOT_A_WORD, WORD_ID
from evalkit.corpora.sentence import FIELDS
from evalkit.corpora.tags import is_upos
from evalkit.support.errors import InputError, unknown

ROLES = (*FIELDS, "misc", "id", "sentence", "document", "_")
"""What a column can hold. A name that ends in `=`, such as `Case=`, is one feature category."""
POS = "pos"
"""A column of tags that becomes `upos` or `xpos` by what it holds."""
_NAMES = {
    "form": "form word token wordform surface wort orth",
    "lemma": "lemma lemmas lemmata lexeme",
    "upos": "upos upostag",
    "xpos": "xpos xpostag stts",
    POS: "pos tag postag partofspeech",
    "feats": "feats feat features morph morphology",
    "misc": "misc",
    "id": "id tokenid wordid tokid",
    "sentence": "sentence sent sentid sentenceid sentenceno sentencenumber sid",
    "document": "document doc docid documentid textid",
}
_ROLE_OF = {name: role for role, names in _NAMES.items() for name in names.split()}
_CATEGORIES = ("case", "number", "gender", "person", "tense", "mood", "voice", "degree", "aspect", "verbform")
_MOST_NUMBERED_VALUES = 20  # of a category that is written in digits, as Czech cases are
Rows = Sequence[Sequence[str]]


def role_of(name: str) -> str:
    """What a header's cell says that its column holds."""
    plain = re.sub(r"[\W_]", "", name.lower())
    if plain in _CATEGORIES:
        return "VerbForm=" if plain == "verbform" else f"{plain.capitalize()}="
    return _ROLE_OF.get(plain, "_")


def name_of(role: str, column: int) -> str:
    """What a new header calls a column."""
    return f"column_{column + 1}" if role == "_" else role.removesuffix("=")


def whole_number(cell: str) -> str:
    """An ID without the `.0` that pandas writes once a column has a gap."""
    return cell.strip().removesuffix(".0")


def named_by_user(names: Sequence[str]) -> list[str]:
    """The role of each name in `--columns`. Unknown names and repeated roles are refused."""
    roles = [name if name.endswith("=") else role_of(name) for name in names]
    for name, role in zip(names, roles, strict=True):
        if role == "_" and name not in ("_", "-", ""):
            raise unknown("column", name, [*ROLES, POS])
    if not is_usable(roles):
        raise InputError(f"--columns {','.join(names)}: name one column `form`, and no role twice.")
    return roles


def is_usable(roles: Sequence[str]) -> bool:
    """Whether there is a form, and no role twice."""
    used = [role for role in roles if role != "_"]
    return "form" in used and len(used) == len(set(used))


def cells_of(role: str, roles: Sequence[str], rows: Rows) -> list[str]:
    """The cells that are not empty in the column of this role."""
    if role not in roles:
        return []
    cells = (row[roles.index(role)].strip() for row in rows if len(row) > roles.index(role))
    return [cell for cell in cells if cell]


def settle_pos(roles: Sequence[str], rows: Rows) -> tuple[str, ...]:
    """The roles with `pos` as `upos` if its tags are universal, and else as `xpos`."""
    preferred = ("upos", "xpos") if is_upos(cells_of(POS, roles, rows)) else ("xpos", "upos")
    free = next((layer for layer in preferred if layer not in roles), "_")
    return tuple(free if role == POS else role for role in roles)


def corrected_by_content(roles: Sequence[str], rows: Rows) -> list[str]:
    """A name can mislead: `id` may number the sentences, and `Number` the rows."""
    corrected = list(roles)
    for column, role in enumerate(roles):
        cells = [whole_number(cell) for cell in cells_of(role, roles, rows)]
        if role.endswith("=") and _are_numbers_of_things(cells):
            corrected[column] = role = "_" if "id" in corrected else "id"
        if role == "id" and _repeats(cells):
            corrected[column] = "_" if "sentence" in roles else "sentence"
    return corrected


def has_compound_ids(roles: Sequence[str], rows: Rows) -> bool:
    """Whether IDs like `3.1` or `3-1` are a sentence and a word, not CoNLL-U's empty nodes and ranges."""
    return _share([whole_number(cell) for cell in cells_of("id", roles, rows)], NOT_A_WORD.fullmatch) > 0.8


def _are_numbers_of_things(cells: Sequence[str]) -> bool:
    if not cells or not all(cell.isdecimal() for cell in cells):
        return False
    counts_up = sum(int(after) == int(before) + 1 for before, after in pairwise(cells))
    return len(set(cells)) > _MOST_NUMBERED_VALUES or 2 * counts_up > len(cells)


def _repeats(cells: Sequence[str]) -> bool:
    """Whether most cells are the same as the one above, as the IDs of words are not."""
    repeats = sum(before == after for before, after in pairwise(cells))
    return 2 * repeats >= len(cells) > 0


def _is_id(cell: str) -> bool:
    return bool(WORD_ID.fullmatch(cell) or NOT_A_WORD.fullmatch(cell))


def by_content(rows: Rows) -> list[str] | None:
    """The roles of columns without names, if each column can only be one thing."""
    width = max(map(len, rows))
    columns = [[row[i].strip() if i < len(row) else "" for row in rows] for i in range(width)]
    roles = ["_"] * next((i for i, cells in enumerate(columns) if any(cells)), 0)  # a sheet's empty margin
    if width > len(roles) + 1 and _share(columns[len(roles)], _is_id) >= 0.8:
        roles.append("id")
    forms = columns[len(roles)]
    roles.append("form")
    for cells in columns[len(roles) :]:
        pairs = [
            (form, cell) for form, cell in zip(forms, cells, strict=True) if form[:1].isalpha() and cell.strip("_")
        ]
        alike = sum(form[:2].lower() == cell[:2].lower() for form, cell in pairs) / max(len(pairs), 1)
        if not any(cell.strip("_") for cell in cells):
            roles.append("_")
        elif _share(cells, lambda cell: "=" in cell[1:]) >= 0.8:
            roles.append("feats")
        elif alike >= 0.5:
            roles.append("lemma")
        elif alike <= 0.25 and _share(cells, str.isdigit) < 0.5 and _looks_like_tags(cells):
            roles.append("upos" if is_upos(cells) else "xpos")
        else:
            return None
    return roles if is_usable(roles) else None


def _looks_like_tags(cells: Sequence[str]) -> bool:
    is_small_set = 4 * len(set(cells)) <= len(cells)
    return is_small_set or _share(cells, lambda cell: not (cell.isalpha() and cell.islower())) >= 0.6


def _share(cells: Sequence[str], test: Callable[[str], object]) -> float:
    filled = [cell.strip() for cell in cells if cell.strip(" _")]
    return sum(bool(test(cell)) for cell in filled) / max(len(filled), 1)
