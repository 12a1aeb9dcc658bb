"""Maps rename tags, features and values. What a map does not list stays as it is."""

import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from evalkit.corpora import spelling
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.tags import category_of, features_of, join_features, joint_tag, pos_of, split_features
from evalkit.support.errors import InputError, unknown

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "maps").glob("*.toml"))}


@dataclass(frozen=True)
class TagMap:
    """New names for tags and features, and spelling rules for lemmas."""

    name: str
    layer: str | None = None
    """`upos` or `xpos`, if the map is written for one of them."""
    pos: Mapping[str, str] = field(default_factory=dict)
    features: Mapping[str, str] = field(default_factory=dict)
    """New names of categories. An empty name drops the category."""
    values: Mapping[str, str] = field(default_factory=dict)
    """Whole features, such as `case=nom` or `Aspect=Perf|Tense=Past`, to any number of features. The
    entries are tried in order, and before `features`."""
    keep: Sequence[str] | None = None
    """The only categories that remain, by their new names."""
    lemmas: Sequence[str] = ()
    """Spelling rules for the lemmas."""

    @classmethod
    def of(cls, name: str, table: Mapping[str, Any]) -> "TagMap":
        """The map that a TOML table describes. A wrong key or value is refused."""
        keys = [field.name for field in fields(cls)][1:]
        for key, entries in table.items():
            if key not in keys:
                raise InputError(f"map {name}: {unknown('key', key, keys)}")
            if key == "layer":
                if entries not in ("upos", "xpos"):
                    raise InputError(f'map {name}: layer must be "upos" or "xpos".')
            elif key in ("keep", "lemmas"):
                if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
                    raise InputError(f"map {name}: {key} must be a list of names.")
                for rule in set(entries) - spelling.RULES.keys() if key == "lemmas" else ():
                    raise InputError(f"map {name}: {unknown('spelling rule', rule, spelling.RULES)}")
            elif not isinstance(entries, dict) or not all(_is_name(new, key) for new in entries.values()):
                raise InputError(f'map {name}: [{key}] must hold lines like OLD = "NEW".')
        return cls(name, **table)

    @classmethod
    def find(cls, name: str, folder: Path = Path(), known: Mapping[str, Any] | None = None) -> "TagMap":
        """A scenario's own map, a built-in one, or a TOML file."""
        if known and name in known:
            return cls.of(name, known[name])
        path = next((path for built_in, path in BUILT_IN.items() if built_in.lower() == name.lower()), folder / name)
        if not path.is_file():
            raise unknown("map or file", name, [*BUILT_IN, *(known or ())])
        return cls.of(path.stem, read_toml(path))

    def apply(self, corpus: Corpus) -> Corpus:
        """The corpus with each of its layers renamed."""
        return corpus.with_columns(**{layer: self.rename(layer, column) for layer, column in corpus.columns.items()})

    def rename(self, layer: str, column: Column) -> Column:
        """The column of one layer, with the new names."""
        if layer == "lemma" and self.lemmas:
            return column.map(lambda lemma: spelling.respell(lemma, self.lemmas))
        return column.map(self._rename) if layer in ("pos", "joint") else column

    def unlisted(self, pos: Column) -> Counter[str]:
        """The POS tags that the map leaves alone, if it is about POS tags, with their counts."""
        listed = {MISSING, *self.pos, *self.pos.values()}
        counts = zip(pos.vocabulary, pos.counts.tolist(), strict=True)
        return Counter({tag: count for tag, count in counts if self.pos and tag not in listed})

    def _rename(self, tag: str) -> str:
        pos = self.pos.get(pos_of(tag), pos_of(tag))
        if tag == pos_of(tag):
            return pos
        left, renamed = set(split_features(features_of(tag))), []
        for old, new in self.values.items():
            if (features := set(split_features(join_features(split_features(old))))) <= left:
                left -= features
                renamed += split_features(new)
        for feature in left:
            category = category_of(feature)
            if new := self.features.get(category, category):
                renamed.append(new + feature[len(category) :])
        return joint_tag(pos, join_features(f for f in renamed if self.keep is None or category_of(f) in self.keep))


def _is_name(new: object, key: str) -> bool:
    return isinstance(new, str) and new.isprintable() and (bool(new) or key != "pos")


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's table. A file that is not valid is refused with its cause."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not valid TOML in UTF-8: {error}. Mend the file there.") from None
