"""A word's fields as the attributes `lemma`, `pos` and `msd`.

TEI has one `pos`, for UPOS or XPOS. The other tag goes first in `msd`, as in `UPosTag=NOUN|Case=Nom`.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from evalkit.corpora.sentence import Word
from evalkit.corpora.tags import parse_features
from evalkit.support.errors import MalformedLine

TAGS_IN_MSD = {"upos": "UPosTag=", "xpos": "XPosTag="}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_NEEDS_ESCAPING = re.compile(f"[{''.join(_ESCAPES)}]")
_REMEMBERED = 1 << 14
_LAYOUT = re.compile("[\t\r\n]")


def is_annotated(attributes: Mapping[str, str]) -> bool:
    """Whether a word has a lemma, a tag or features."""
    return bool(attributes.get("lemma") or attributes.get("pos") or attributes.get("msd"))


def word_of(form: str, attributes: Mapping[str, str], pos_field: str) -> Word:
    """`pos_field` says whether the document's `pos` is `upos` or `xpos`."""
    tags = _tags_of(attributes.get("pos", ""), attributes.get("msd", ""), pos_field)
    return form, _as_cell(attributes.get("lemma", "")) or "_", *tags


@lru_cache(_REMEMBERED)
def _tags_of(pos: str, msd: str, pos_field: str) -> tuple[str, str, str]:
    """The UPOS, the XPOS and the features."""
    pos, msd = _as_cell(pos), _as_cell(msd)
    tags, features = _split_msd(msd)
    if pos:
        tags[pos_field] = pos
    if features == "MORPH=empty":  # how Pyrrha and PIE say that there are none
        features = ""
    return tags.get("upos") or "_", tags.get("xpos") or "_", features or "_"


def _as_cell(value: str) -> str:
    return value if value.isalnum() else _LAYOUT.sub(" ", value).strip(" ")


def attributes_for(form: str, fields: Mapping[str, str | None], pos_field: str, old_msd: str = "") -> dict[str, str]:
    """The attributes that these fields change. An empty value says that the word has none."""
    new = {name: "" if value == "_" else value for name, value in fields.items() if value}
    attributes = {}
    if "lemma" in new:
        attributes["lemma"] = "_" if form == fields["lemma"] == "_" else new["lemma"]
    if pos_field in new:
        attributes["pos"] = new[pos_field]
    other = "xpos" if pos_field == "upos" else "upos"
    if other in new or "feats" in new:
        attributes["msd"] = _msd_with(old_msd, other, new.get(other), new.get("feats"))
    return attributes


@lru_cache(_REMEMBERED)
def _msd_with(msd: str, field: str, tag: str | None, features: str | None) -> str:
    """`field` is the POS tag's. None leaves what it has, and the same features keep their order."""
    old_tags, old_features = _split_msd(msd)
    if features is not None and parse_features(features) == parse_features(old_features):
        features = None
    tag = (old_tags.get(field, "") if tag is None else tag).replace("%", "%25").replace("|", "%7C")
    return "|".join(filter(None, [tag and TAGS_IN_MSD[field] + tag, old_features if features is None else features]))


def _split_msd(msd: str) -> tuple[dict[str, str], str]:
    """The POS tags that it holds, by their field, and the features."""
    if "PosTag=" not in msd:
        return {}, msd
    tags, features = {}, []
    for part in msd.split("|"):
        if field := next((field for field, name in TAGS_IN_MSD.items() if part.startswith(name)), None):
            tags[field] = part.partition("=")[2].replace("%7C", "|").replace("%25", "%")
        else:
            features.append(part)
    return tags, "|".join(features)


def spelled(attributes: Mapping[str, str], path: Path, line: int) -> str:
    """For a start tag, each with a space before it. Empty ones are left out."""
    return "".join(f' {name}="{escaped(value, path, line)}"' for name, value in attributes.items() if value)


def escaped(text: str, path: Path, line: int) -> str:
    """As content, or between double quotes. The path and the line are the word's, for an error."""
    if text.isalnum():  # most lemmas and tags
        return text
    if found := _NOT_XML.search(text):
        cause = f"{text[:60]!r} has the character U+{ord(found[0]):04X}, which XML cannot hold"
        raise MalformedLine(path, line, cause, "Remove it from the text or the training data, or give --to conllu")
    return _NEEDS_ESCAPING.sub(lambda found: _ESCAPES[found[0]], text)
