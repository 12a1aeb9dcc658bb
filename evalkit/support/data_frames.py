"""Small DataFrames, quickly. pandas' constructor takes as long as tagging a sentence does."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks  # type: ignore[import-not-found]

from evalkit.support.arrays import Array

_TEXT = pd.StringDtype(na_value=np.nan)  # what pandas calls `str`
_TEXT_ARRAY: Any = _TEXT.construct_array_type()


def data_frame(columns: Mapping[str, Array | list[str]]) -> pd.DataFrame:
    """A table of these columns, which are equally long. It takes the arrays over, without copying them."""
    blocks = [
        (
            _TEXT_ARRAY._from_sequence(values, dtype=_TEXT) if isinstance(values, list) else values[None],
            np.array([position]),
        )
        for position, values in enumerate(columns.values())
    ]
    rows = pd.RangeIndex.from_range(range(len(next(iter(columns.values())))))
    return create_dataframe_from_blocks(blocks, rows, _header(tuple(columns)).view())


@lru_cache
def _header(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)
