"""Carries a network's weights over to one with a larger vocabulary: new characters, words, tags and edits."""

from collections.abc import Hashable, Mapping, Sequence

import torch

from evalkit.lemmatag.network import Network
from evalkit.lemmatag.tag_guesses import N_EVIDENCE
from evalkit.lemmatag.vocabulary import CONTROLS, Vocabulary
from evalkit.support.arrays import Array
from evalkit.support.hashing import HashTable

_BY_COLUMN = ("guesses.project.weight", "tag_features.0.weight")  # the others have a row for each entry


@torch.no_grad()
def inherit(network: Network, vocabulary: Vocabulary, weights: Mapping[str, Array], old: Vocabulary) -> None:
    """Give a new network the weights that were trained with the `old` vocabulary. New entries keep their own."""
    entries, old_entries = _entries(vocabulary), _entries(old)
    for name, tensor in network.state_dict().items():
        if name not in weights:
            continue
        trained = torch.from_numpy(weights[name])
        if name not in entries:
            tensor.copy_(trained)
            continue
        if name in _BY_COLUMN:
            tensor, trained = tensor.T, trained.T
        old_row = {entry: row for row, entry in enumerate(old_entries[name])}
        rows = [row for row, entry in enumerate(entries[name]) if entry in old_row]
        tensor[rows] = trained[[old_row[entries[name][row]] for row in rows]].to(tensor.device)


def _entries(vocabulary: Vocabulary) -> dict[str, Sequence[Hashable]]:
    """For each weight whose size depends on the vocabulary, what its rows stand for."""
    characters = [*range(CONTROLS), *vocabulary.characters]
    tags = vocabulary.tags
    values = [(component, value) for component, values in vocabulary.components.items() for value in values]
    return {
        "encoder.characters.weight": characters,
        "encoder.words.weight": _keys(vocabulary.words),
        "encoder.marks.weight": _keys(vocabulary.marks),
        "encoder.listed.weight": _keys(vocabulary.lexicon_marks),
        "tagger.whole.weight": tags,
        "tagger.whole.bias": tags,
        "tagger.components.weight": values,
        "tagger.components.bias": values,
        "tagger.shared.weight": values,
        "guesses.project.weight": [*(values or tags), *range(N_EVIDENCE - 1)],
        "tag_features.0.weight": [*tags, *values],
        "lemmatizer.traits.weight": _keys(vocabulary.candidate_features),
        "lemmatizer.characters.weight": characters,
        "lemmatizer.output.weight": characters,
        "lemmatizer.output.bias": characters,
    }


def _keys(table: HashTable | None) -> list[Hashable]:
    """The last row is for all that the table lacks."""
    return [*(table.keys.tolist() if table else ()), None]
