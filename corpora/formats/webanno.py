"""WebAnno TSV 3, which WebAnno and INCEpTION export."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from evalkit.corpora.formats.base import FileStart, Format
from evalkit.corpora.formats.dotted_morphology import features_from
from evalkit.corpora.formats.foreign import ForeignFile
from evalkit.corpora.formats.table.columns import named_by_user
from evalkit.corpora.sentence import Sentence, Word
from evalkit.corpora.tags import is_upos
from evalkit.support.errors import InputError, MalformedLine, PastLimit
from evalkit.support.wording import counted

_FORMAT = re.compile(r"#FORMAT=WebAnno TSV (\d+)")
_LAYER = re.compile(r"#T_(SP|CH|RL)=([^|]*)\|?(.*)")  # spans, chains or relations; the layer; its features
_TOKEN = re.compile(r"(\d+)-\d+(\.\d+)?\t(\d{1,15})-(\d{1,15})\t")  # sentence-word.subtoken, and the offsets
_FORM = 2  # the column after the ID and the offsets
_ESCAPE = re.compile(r"\\(->|[\\\[\]|_;*tnr])")
_STACKED = re.compile(r"(?:\\.?|[^\\|])+")
_INDEXED = re.compile(r"((?:\\.|[^\\])*?)\[\d+\]")
_POS_LAYERS = ("pos", "xpos", "upos", "postag", "partofspeech")
_MORPHOLOGY_LAYERS = ("morphologicalfeatures", "morphology", "morph", "feats")


@dataclass(frozen=True)
class WebAnno(Format):
    """The header declares the layers. Each feature of each layer has a column, in that order."""

    name = "WebAnno TSV 3"
    aliases = ("webanno",)
    suffixes = (".tsv",)

    layers: tuple[str, ...] = ()
    """The header's lines that declare them."""
    roles: tuple[str, ...] = ()
    """What each column holds: a field, one category as in `Case=`, or `_`."""
    remarks: tuple[str, ...] = ()

    def recognise(self, start: FileStart) -> Format | None:
        declared = _FORMAT.match(next((line for line in start.lines if line.strip()), ""))
        if declared and declared[1] != "3":
            raise ForeignFile(start.path, f"WebAnno TSV {declared[1]}", "Export it as WebAnno TSV 3 or as CoNLL-U")
        return self.adapted_to(start, None) if declared else None

    def adapted_to(self, start: FileStart, columns: Sequence[str] | None) -> Format:
        header = takewhile(lambda line: not _TOKEN.match(line), start.lines)
        layers = [found for line in header if (found := _LAYER.match(line.rstrip()))]
        tokens = [(found, line.split("\t")) for line in start.lines if (found := _TOKEN.match(line))]
        rows = [cells for found, cells in tokens if not found[2]]
        roles, unread = ["_", "_", "form"], []
        for layer in layers:
            name, features = layer[2].rpartition(".")[2], layer[3].split("|")
            found_roles = [_role(name.lower(), feature, features) if layer[1] == "SP" else "_" for feature in features]
            roles += ["_" if role in roles else role for role in found_roles]
            if set(roles[-len(features) :]) == {"_"}:
                unread.append(name)
        if columns:
            roles, unread = named_by_user(columns), []
            if roles[_FORM : _FORM + 1] != ["form"]:
                raise InputError(f"{start.path}: WebAnno TSV has the form in column 3. Start --columns with _,_,form.")
        roles = _with_tagsets_settled(roles, rows)
        remarks = [f"the layers {', '.join(unread)} are not read"] if unread else []
        if len(rows) < len(tokens):
            remarks.append("the rows for parts of tokens are passed over")
        read = (cell for row in rows for role, cell in zip(roles, row, strict=False) if role not in ("_", "form"))
        if any(len(_values(cell)) > 1 and "=" not in cell for cell in read):
            remarks.append("a word with several values in one layer counts as not annotated there")
        return WebAnno(tuple(layer[0] for layer in layers), tuple(roles), tuple(remarks))

    @property
    def note(self) -> str | None:
        return f"In WebAnno TSV, {'; '.join(self.remarks)}" if self.remarks else None

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        sentence, label, end = Sentence(), "", -1
        text: list[str] = []  # the next sentence's lines
        layers: list[str] | None = None  # those of a header since the last word; files may have been joined
        for number, line in enumerate(lines, 1):
            line = line.lstrip("\ufeff").rstrip("\r\n")
            if not (token := _TOKEN.match(line)):
                if line.startswith("#Text="):
                    text.append(_unescaped(line.removeprefix("#Text=")))
                elif _FORMAT.match(line):
                    layers = []
                elif layers is not None and _LAYER.match(line):
                    layers.append(line.rstrip())
                elif line.strip() and not line.startswith("#"):
                    cause = f"{line[:60]!r} is no row of WebAnno TSV"
                    raise MalformedLine(path, number, cause, "Start it like 1-2, 4-9 and the word, with tabs between")
                continue
            if token[2]:  # a part of a token, which has its own row only because a span covers it
                continue
            if layers is not None and tuple(layers) != self.layers:
                raise PastLimit(path, number, "the layers have changed since the first header", "Split the file there")
            if sentence.words and int(token[3]) == end:
                sentence.spaces_after[len(sentence.words) - 1] = ""
            if token[1] != label or text or layers is not None:
                if sentence.words:
                    yield sentence
                sentence = Sentence(opens_document=layers is not None, text=" ".join(" ".join(text).split()) or None)
            label, end, text, layers = token[1], int(token[4]), [], None
            cells = line.removesuffix("\t").split("\t")  # a row ends with a tab
            sentence.add(self._word(cells, end - int(token[3]), path, number), path, number)
        if sentence.words:
            yield sentence

    def _word(self, cells: list[str], length: int, path: Path, number: int) -> Word:
        width = _FORM + 1 + sum(max(layer.count("|"), 1) for layer in self.layers)
        if len(cells) < width or (self.layers and "".join(cells[width:]).strip()):
            cause = f"{counted(len(cells), 'column')} where the header's layers make {width}"
            raise MalformedLine(path, number, cause, "Write _ in empty columns, with one tab between columns")
        # Not every program escapes the word. The offsets tell, which count as UTF-16 does.
        form = cells[_FORM]
        if "\\" in form and len(form.encode("utf-16-le")) != 2 * length:
            form = _unescaped(form)
        values = {
            role: value
            for role, cell in zip(self.roles, cells, strict=False)
            if cell != "_" and role not in ("_", "form") and (value := _value(cell, role))
        }
        categories = [role + value for role, value in values.items() if role.endswith("=")]
        features = features_from(values["feats"]) if "feats" in values else "|".join(categories) or "_"
        return form, values.get("lemma", "_"), values.get("upos", "_"), values.get("xpos", "_"), features


def _role(layer: str, feature: str, features: Sequence[str]) -> str:
    """What a feature of a span layer holds. A project may have made its own layers, so only their short names count."""
    is_main = feature.lower() in ("value", "posvalue") or len(features) == 1
    if layer in _POS_LAYERS:
        return "upos" if feature == "coarseValue" or (is_main and layer == "upos") else "xpos" if is_main else "_"
    if layer == "lemma":
        return "lemma" if is_main else "_"
    if layer in _MORPHOLOGY_LAYERS:
        return "feats" if is_main else f"{feature[:1].upper()}{feature[1:]}="
    return "_"


def _with_tagsets_settled(roles: list[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Annotators put universal tags into the fine tag's field too, and the coarse one may hold other tags."""
    columns = {role: column for column, role in enumerate(roles) if role in ("upos", "xpos", "pos")}
    tags = {
        role: [tag for row in rows if column < len(row) and (tag := _value(row[column], role))]
        for role, column in columns.items()
    }
    fine = "xpos" if "xpos" in columns else "pos"
    renamed = {"pos": "xpos"}
    if tags.get("upos") and not is_upos(tags["upos"]):
        renamed |= {"upos": "_"} if tags.get(fine) else {"upos": "xpos", fine: "_"}
    elif not tags.get("upos") and is_upos(tags.get(fine, ())):
        renamed |= {"upos": "_", fine: "upos"}
    return [renamed.get(role, role) for role in roles]


def _value(cell: str, role: str) -> str:
    """A cell's one value. Where several are stacked, none of them can be taken for right."""
    values = _values(cell)
    if role == "feats" and "[" not in cell:  # some programs leave the bars between features unescaped
        return "|".join(values)
    return values[0] if len(values) == 1 else ""


def _values(cell: str) -> list[str]:
    """The distinct values in a cell such as `NN[1]|NE[2]`. `_` is no annotation, and `*` is one without a value."""
    if cell.isalnum():  # most
        return [cell]
    values = (found[1] if (found := _INDEXED.fullmatch(one)) else one for one in _STACKED.findall(cell.strip(" ")))
    return list(dict.fromkeys(_unescaped(value) for value in values if value not in ("_", "*", "")))


def _unescaped(text: str) -> str:
    """Tabs and line ends become spaces, since no cell of a word can hold them."""
    return _ESCAPE.sub(lambda found: " " if found[1] in "tnr" else found[1], text)


WEBANNO = WebAnno()
