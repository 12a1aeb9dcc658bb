"""What the benchmarks share. It uses only the public interface, so that they can measure another checkout."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import evalkit


@contextmanager
def empty_store() -> Iterator[Path]:
    """A temporary folder that also serves as evalkit's home, so that nothing is reused, and nothing is left."""
    with TemporaryDirectory() as folder:
        os.environ["EVALKIT_HOME"] = folder
        yield Path(folder)


def accuracies(gold: Path | str, tagged: Path) -> dict[str, float]:
    """By layer, as `evalkit score` names them."""
    rows = evalkit.score(gold, tagged)
    return dict(zip(rows["layer"], rows["f1"], strict=True))
