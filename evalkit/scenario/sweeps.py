"""A sweep: one system with every combination of some options, seeds and training sizes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from evalkit.contract import Adapter
from evalkit.scenario.schema import Scenario
from evalkit.support.errors import InputError

MOST_TRIALS = 100_000


@dataclass(frozen=True)
class Sweep:
    """The variants, seeds and training sizes that one table under `sweeps` asks for."""

    name: str
    settings: list[dict[str, str]]
    """For each variant, the swept options as TOML writes them."""
    variants: list[Adapter]
    seeds: list[int]
    words: list[int]
    """Training sizes to try beside all of the data."""

    @classmethod
    def of(cls, name: str, table: Mapping[str, Any], scenario: Scenario) -> "Sweep":
        """The sweep that a table describes. A wrong key or value is refused."""
        swept = dict(table)
        system = str(swept.pop("system", name))
        for key, values in swept.items():
            if not isinstance(values, list) or not values:
                raise InputError(
                    f"sweeps.{name}.{key} must be a list of the values to try. Fixed options go under [options]."
                )
            if key in ("seed", "words") and not all(type(v) is int and (key == "words") <= v < 2**32 for v in values):
                raise InputError(f"sweeps.{name}.{key} must list whole numbers, such as [1000, 4000].")
        if not swept or prod(map(len, swept.values())) > MOST_TRIALS:
            raise InputError(f"sweeps.{name} must have from 1 to {MOST_TRIALS:,} combinations. List other values.")
        seeds, words = swept.pop("seed", [scenario.seed]), swept.pop("words", [])
        combinations = [dict(zip(swept, values, strict=True)) for values in product(*swept.values())]
        try:
            variants = [scenario.system(system, options) for options in combinations]
        except InputError as error:
            raise InputError(f"sweeps.{name}: {str(error).removeprefix(f'options.{system}: ')}") from None
        settings = [{key: json.dumps(value, ensure_ascii=False) for key, value in one.items()} for one in combinations]
        return cls(name, settings, variants, list(dict.fromkeys(seeds)), sorted(set(words)))

    @property
    def chooses(self) -> bool:
        return len(self.variants) > 1
