"""From the columns of a file to the layers that systems learn: `pos`, `joint` and `lemma`."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from evalkit.corpora.both_columns import carries_xpos, plain_features_of, xpos_of
from evalkit.corpora.corpus import Column, Corpus, annotated_only
from evalkit.corpora.maps import TagMap
from evalkit.corpora.tags import joint_tag, keep_categories, pos_of


def to_layers(corpus: Corpus, pos: str, maps: Sequence[TagMap] = ()) -> Corpus:
    """A file's columns as layers, after the maps. `pos` names the column of POS tags: `upos` or `xpos`."""
    columns = {"form": corpus.forms, "pos": corpus.get(pos), "lemma": corpus.get("lemma")}
    columns["joint"] = columns["pos"].zip(corpus.get("feats"), joint_tag)
    layers = Corpus(annotated_only(columns), corpus.offsets)
    for tag_map in maps:
        layers = tag_map.apply(layers)
    return layers


def fields_of(layers: Iterable[str], pos: str) -> list[str]:
    """The columns of a file that these layers are made from."""
    by_layer = {"pos": [pos], "joint": [pos, "feats"], "lemma": ["lemma"]}
    return list(dict.fromkeys(name for layer in layers for name in by_layer[layer]))


def with_categories(corpus: Corpus, categories: Collection[str] | None) -> Corpus:
    """Keep only these categories in the joint tags, or all."""
    if categories is None or "joint" not in corpus:
        return corpus
    return corpus.with_columns(joint=corpus["joint"].map(lambda tag: keep_categories(tag, categories)))


def to_fields(layers: Mapping[str, Column], pos: str, *, with_features: bool = True) -> dict[str, Column]:
    """The inverse of `to_layers`. A joint tag's POS goes before `pos`, since the features agree with it."""
    fields = {name: layers[layer] for layer, name in (("lemma", "lemma"), ("pos", pos)) if layer in layers}
    if "joint" in layers:
        tags = layers["joint"]
        fields[pos] = tags.map(pos_of)
        if with_features:
            fields["feats"] = tags.map(plain_features_of)
        if carries_xpos(tags):
            fields["xpos"] = tags.map(xpos_of)
    return fields
