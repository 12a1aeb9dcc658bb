"""Maps rename tags, features and values. What a map does not list stays as it is."""

import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.errors import InputError, unknown
from evalkit.corpora.tags import category_of, features_of, join_features, joint_tag, pos_of, split_features

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "maps").glob("*.toml"))}


@dataclass(frozen=True)
class TagMap:
    name: str
    layer: str | None = None
    """`upos` or `xpos`, if the map is written for one of them."""
    pos: Mapping[str, str] = field(default_factory=dict)
    features: Mapping[str, str] = field(default_factory=dict)
    """New names of categories. An empty name drops the category."""
    values: Mapping[str, str] = field(default_factory=dict)
    """A whole feature, such as `case=nom`, to any number of features. It goes before `features`."""

    @classmethod
    def of(cls, name: str, table: Mapping[str, Any]) -> "TagMap":
        keys = [field.name for field in fields(cls)][1:]
        for key, entries in table.items():
            if key not in keys:
                raise InputError(f"map {name}: {unknown('key', key, keys)}")
            if key == "layer":
                if entries not in ("upos", "xpos"):
                    raise InputError(f'map {name}: layer must be "upos" or "xpos".')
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
        """Rename within the columns `pos` and `joint`."""
        return corpus.with_columns(**{name: self.rename(corpus[name]) for name in ("pos", "joint") if name in corpus})

    def rename(self, tags: Column) -> Column:
        return tags.map(self._rename)

    def unlisted(self, pos: Column) -> Counter[str]:
        """The POS tags that the map leaves alone, if it is about POS tags, with their counts."""
        listed = {MISSING, *self.pos, *self.pos.values()}
        counts = zip(pos.vocabulary, pos.counts.tolist(), strict=True)
        return Counter({tag: count for tag, count in counts if self.pos and tag not in listed})

    def _rename(self, tag: str) -> str:
        pos = self.pos.get(pos_of(tag), pos_of(tag))
        if tag == pos_of(tag):
            return pos
        renamed = (new for old in split_features(features_of(tag)) for new in split_features(self._feature(old)))
        return joint_tag(pos, join_features(renamed))

    def _feature(self, feature: str) -> str:
        category = category_of(feature)
        new_category = self.features.get(category, category)
        return self.values.get(feature, new_category and new_category + feature[len(category) :])


def _is_name(new: object, key: str) -> bool:
    return isinstance(new, str) and new.isprintable() and (bool(new) or key != "pos")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not valid TOML in UTF-8: {error}. Mend the file there.") from None
