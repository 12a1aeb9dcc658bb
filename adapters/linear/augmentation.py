"""Feature augmentation (Daumé 2007), for training data that is partly in other conventions than the user's.

The words in the user's conventions have each feature twice. The copy has weights of its own, in the second half of a
table twice the size, which learn how those words differ. The halves are then added up, so tagging is no slower.
"""

from typing import TYPE_CHECKING

import numpy as np

from evalkit.adapters.linear.weights import Features, Weights
from evalkit.support.arrays import Array

if TYPE_CHECKING:
    from evalkit.adapters.linear.model import FeaturizedText

_COPY_VALUE = 0.5


def augmented(weights: Weights, words: "FeaturizedText", has_copies: Array) -> tuple[Weights, "FeaturizedText"]:
    """Untrained weights and training words, with copies of the features of the words of this mask."""
    copies = np.where(has_copies[:, None] & (words.features != 0), words.features + len(weights.values), 0)
    room = (copies.shape[1], 0)
    return (
        weights._replace(values=np.tile(weights.values, 2), memory=np.tile(weights.memory, 2)),
        words._replace(
            features=np.hstack([words.features, copies]),
            values=np.hstack([words.values, _COPY_VALUE * words.values]),
            joined=Features(*(np.pad(scratch, room) for scratch in words.joined)),
        ),
    )


def folded(weights: Weights) -> Weights:
    """Trained weights that give every word the scores of a word with copies."""
    shared, of_copies = np.split(weights.values, 2)
    return weights._replace(values=shared + _COPY_VALUE * of_copies)
