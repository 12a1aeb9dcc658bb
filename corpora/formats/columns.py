"""What a table's columns hold: by their names, or by what is in them."""

import re
from collections.abc import Callable, Sequence

from evalkit.corpora.formats.conll import WORD_ID
from evalkit.corpora.formats.table import ROLES
from evalkit.support.errors import InputError, unknown

UPOS = frozenset(
    [
        "ADJ",
        "ADP",
        "ADV",
        "AUX",
        "CCONJ",
        "CONJ",
        "DET",
        "INTJ",
        "NOUN",
        "NUM",
        "PART",
        "PRON",
        "PROPN",
        "PUNCT",
        "SCONJ",
        "SYM",
        "VERB",
        "X",
    ]
)
POS = "pos"
"""A column of tags that becomes `upos` or `xpos` by what it holds."""
_NAMES = {
    "form": "form word token wordform surface wort orth",
    "lemma": "lemma lemmas lemmata lexeme",
    "upos": "upos upostag",
    "xpos": "xpos xpostag stts",
    POS: "pos tag postag partofspeech",
    "feats": "feats feat features morph morphology",
    "id": "id tokenid wordid tokid",
    "sentence": "sentence sent sentid sentenceid sentenceno sentencenumber sid",
    "document": "document doc docid documentid textid",
}
_ROLE_OF = {name: role for role, names in _NAMES.items() for name in names.split()}
_CATEGORIES = ("case", "number", "gender", "person", "tense", "mood", "voice", "degree", "aspect", "verbform")


def role_of(name: str) -> str:
    plain = re.sub(r"[\W_]", "", name.lower())
    return _ROLE_OF.get(plain) or (plain.capitalize().replace("form", "Form") + "=" if plain in _CATEGORIES else "_")


def named_by_user(names: Sequence[str]) -> list[str]:
    roles = [name if name.endswith("=") else role_of(name) for name in names]
    for name, role in zip(names, roles, strict=True):
        if role == "_" and name not in ("_", "-", ""):
            raise unknown("column", name, [*ROLES, POS])
    if not is_usable(roles):
        raise InputError(f"--columns {','.join(names)}: name one column `form`, and no role twice.")
    return roles


def is_usable(roles: Sequence[str]) -> bool:
    used = [role for role in roles if role != "_"]
    return "form" in used and len(used) == len(set(used))


def settle_pos(roles: Sequence[str], rows: Sequence[Sequence[str]]) -> tuple[str, ...]:
    if POS not in roles:
        return tuple(roles)
    is_universal = is_upos([row[roles.index(POS)] for row in rows if len(row) > roles.index(POS)])
    free = [layer for layer in (("upos", "xpos") if is_universal else ("xpos", "upos")) if layer not in roles]
    return tuple((*free, "_")[0] if role == POS else role for role in roles)


def is_upos(cells: Sequence[str]) -> bool:
    return _share(cells, lambda cell: cell in UPOS) >= 0.9


def by_content(rows: Sequence[Sequence[str]]) -> list[str] | None:
    """The roles of columns without names, if each column can only be one thing."""
    width = max(map(len, rows))
    columns = [[row[i].strip() if i < len(row) else "" for row in rows] for i in range(width)]
    roles = ["id"] if width > 1 and _share(columns[0], WORD_ID.fullmatch) >= 0.8 else []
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
    return _share(cells, lambda cell: not (cell.isalpha() and cell.islower())) >= 0.6 or len(set(cells)) * 4 <= len(
        cells
    )


def _share(cells: Sequence[str], test: Callable[[str], object]) -> float:
    filled = [cell.strip() for cell in cells if cell.strip(" _")]
    return sum(bool(test(cell)) for cell in filled) / max(len(filled), 1)
