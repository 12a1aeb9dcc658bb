"""JSON lines, as Hugging Face's datasets are saved: a sentence on each line, with a list for each layer."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalkit.corpora.formats.base import FileStart, Format
from evalkit.corpora.formats.foreign import ForeignFile
from evalkit.corpora.sentence import FIELDS, Sentence
from evalkit.corpora.tags import is_upos
from evalkit.support.errors import InputError, MalformedLine
from evalkit.support.wording import counted

_KEYS = {
    "form": ("tokens", "words", "forms", "token", "word", "form"),
    "lemma": ("lemmas", "lemma", "lemmata"),
    "upos": ("upos", "upos_tags"),
    "xpos": ("xpos", "xpos_tags"),
    "feats": ("feats", "features", "morph", "morphs"),
}
_ANY_TAGSET = ("pos_tags", "pos", "tags", "labels")
_JSON = re.compile(r'\s*(\[\s*)*\{\s*"[^"\n]*"\s*:|\s*(\[\s*)+"[^"\n]*"\s*,\s*"')
_SPAN_LABEL = re.compile(r"O|[BIESLU]-.+")
_PRINTED_FEATURE = re.compile(r"'([^']+)': '([^']*)'")
_BREAK = re.compile(r"[\t\r\n]")
_NO_CHARACTER = re.compile(r"[\0\ud800-\udfff]")  # JSON's escapes can spell these
_SAMPLE = 4000  # words, by which a tagset is judged
_EXAMPLE = 'Write each sentence on one line, like {"tokens": ["a", "word"], "upos": ["DET", "NOUN"]}'


@dataclass(frozen=True)
class JsonLines(Format):
    """A line may lack any list but that of the tokens."""

    name = "JSON lines"
    aliases = ("jsonl",)
    suffixes = (".jsonl", ".ndjson")

    keys: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The key of each field."""
    remarks: tuple[str, ...] = ()

    def recognise(self, start: FileStart) -> Format | None:
        opening = "\n".join(line[:200] for line in start.lines[:20])
        return self.adapted_to(start, None) if _JSON.match(opening) else None

    def adapted_to(self, start: FileStart, columns: Sequence[str] | None) -> Format:
        """The columns are pairs such as `xpos=ptb`, of a field and its key."""
        lists = _first_lists(start)
        keys = _named_keys(columns, lists, start.path) if columns else _found_keys(lists)
        if "form" not in keys:
            remedy = _EXAMPLE + (
                ", or name the keys, as in --format jsonl --columns form=KEY,xpos=KEY" if lists else ""
            )
            raise ForeignFile(start.path, "JSON without a list of tokens on each line", remedy)
        remarks = []
        if unread := [key for key in lists if key not in keys.values()]:
            remarks.append(f"the lists {', '.join(unread)} are not read")
        if "xpos" in keys and _are_numbers(lists.get(keys["xpos"], [])):
            remarks.append(f"{keys['xpos']} has numbers in place of the tags' names, so the numbers are the XPOS")
        if "upos" not in keys and "xpos" in keys and keys["xpos"] != "upos" and _are_numbers(lists.get("upos", [])):
            remarks.append("upos would be read if it had the tags' names in place of numbers")
        return JsonLines(keys, tuple(remarks))

    @property
    def note(self) -> str | None:
        return f"In JSON lines, {'; '.join(self.remarks)}" if self.remarks else None

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        for number, line in enumerate(lines, 1):
            if not line.strip("\ufeff \t\r\n"):
                continue
            record = _record(line, path, number)
            if not isinstance(tokens := record.get(self.keys["form"]), list):
                raise MalformedLine(path, number, f"no list called {self.keys['form']}", _EXAMPLE)
            columns = [self._column(record, name, len(tokens), path, number) for name in FIELDS]
            sentence = Sentence()
            for word in zip(*columns, strict=True):
                sentence.add(word, path, number)
            if sentence.words:
                yield sentence

    def _column(self, record: dict[str, Any], name: str, size: int, path: Path, number: int) -> list[str]:
        key = self.keys.get(name)
        if key is None or (values := record.get(key)) in (None, []):
            return ["_"] * size
        if not isinstance(values, list) or len(values) != size:
            found = counted(len(values), "item") if isinstance(values, list) else "no list"
            cause = f"{key} has {found} for {counted(size, 'token')}"
            raise MalformedLine(path, number, cause, "Give each token one, with null where it has none")
        cells = []
        for value in values:
            if name == "feats":
                value = _as_features(value)
            if type(value) is int:  # a negative label is one to ignore
                value = str(value) if value >= 0 or name in ("form", "lemma") else None
            if not isinstance(value, str | None):
                raise MalformedLine(
                    path, number, f"{key} holds {json.dumps(value)[:40]}", "Write each item as a string"
                )
            cells.append(value or ("" if name == "form" else "_"))
        joined = "".join(cells)
        if found_character := _NO_CHARACTER.search(joined):
            cause = f"{key} holds {json.dumps(found_character[0])}, which is no character of a text"
            raise MalformedLine(path, number, cause, "Delete it")
        return [_BREAK.sub(" ", cell) for cell in cells] if _BREAK.search(joined) else cells


def _record(line: str, path: Path, number: int) -> dict[str, Any]:
    try:
        record = json.loads(line.lstrip("\ufeff"))
    except json.JSONDecodeError as error:
        raise MalformedLine(path, number, f"broken JSON at column {error.pos + 1}: {error.msg}", _EXAMPLE) from None
    except (ValueError, RecursionError):
        raise MalformedLine(path, number, "JSON that is too deep, or has too long a number", _EXAMPLE) from None
    if not isinstance(record, dict):
        raise MalformedLine(path, number, "this line is no JSON object", _EXAMPLE)
    return record


def _first_lists(start: FileStart) -> dict[str, list[Any]]:
    """Each list's items in the first sentences that have it. A broken line is reported when it is read."""
    lists: dict[str, list[Any]] = {}
    for line in start.lines:
        with suppress(MalformedLine):
            for key, values in _record(line, start.path, 0).items():
                if isinstance(values, list) and len(lists.setdefault(key, [])) < _SAMPLE:
                    lists[key] += [value for value in values if value is not None]
    return lists


def _found_keys(lists: Mapping[str, list[Any]]) -> dict[str, str]:
    spelled = {key.lower(): key for key in lists}
    keys = {
        name: found
        for name, known in _KEYS.items()
        if (found := next((spelled[key] for key in known if key in spelled), None))
    }
    if "upos" in keys and _are_numbers(lists[keys["upos"]]):  # only the dataset's description has their names
        numbered = keys.pop("upos")
        if not lists.get(keys.get("xpos", "")):
            keys["xpos"] = numbered
    for key in (spelled[key] for key in _ANY_TAGSET if key in spelled):
        tags = [str(tag) for tag in lists[key]]
        are_entities = key.lower() in ("tags", "labels") and all(map(_SPAN_LABEL.fullmatch, tags))
        if not are_entities:
            keys.setdefault("upos" if is_upos(tags) else "xpos", key)
            break
    return keys


def _named_keys(columns: Sequence[str], lists: Mapping[str, list[Any]], path: Path) -> dict[str, str]:
    keys = {name: key for name, key in _found_keys(lists).items() if name == "form"}
    for column in columns:
        name, _, key = column.partition("=")
        if name not in FIELDS or key not in lists:
            raise InputError(
                f"{path}: --columns {column} does not fit JSON lines. Write FIELD=KEY, with one of the fields "
                f"{', '.join(FIELDS)} and one of the file's lists: {', '.join(lists) or 'it has none'}."
            )
        keys[name] = key
    return keys


def _are_numbers(values: Sequence[Any]) -> bool:
    return bool(values) and all(type(value) is int for value in values)


def _as_features(value: Any) -> Any:
    """Features also come as a list, as an object, or as Python prints a dictionary or None."""
    if isinstance(value, str) and (value.startswith("{") or value == "None"):
        value = dict(_PRINTED_FEATURE.findall(value))
    if isinstance(value, dict):
        value = [f"{category}={feature}" for category, feature in value.items() if feature is not None]
    return "|".join(map(str, value)) if isinstance(value, list) else value


JSON_LINES = JsonLines()
