"""Train, compare and apply taggers and lemmatizers on your own corpus."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

# In a checkout, adapters/, corpora/ and reports/ lie beside this package; installed, they lie inside it.
_package = Path(__file__).parent
if not (_package / "adapters").is_dir():
    __path__.append(str(_package.parent))

if TYPE_CHECKING:
    from evalkit import listings, testing
    from evalkit.adapters.simple import SimpleTagger
    from evalkit.api import (
        add_corpus,
        agree,
        check,
        dry_run,
        embed,
        explain,
        fetch_corpus,
        prune_store,
        report,
        run,
        score,
        select,
        split,
        store,
        tag,
        train,
    )
    from evalkit.artifacts.run import Run
    from evalkit.artifacts.saved_model import SavedModel
    from evalkit.support.errors import InputError, UnreliableConfidence
    from evalkit.training.registry import register

__all__ = [
    "InputError", "Run", "SavedModel", "SimpleTagger", "UnreliableConfidence", "add_corpus", "agree", "check",
    "dry_run", "embed", "explain", "fetch_corpus", "listings", "prune_store", "register", "report", "run", "score",
    "select", "split", "store", "tag", "testing", "train",
]  # fmt: skip
_HOMES = {
    "InputError": "support.errors",
    "Run": "artifacts.run",
    "SavedModel": "artifacts.saved_model",
    "SimpleTagger": "adapters.simple",
    "UnreliableConfidence": "support.errors",
    "register": "training.registry",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `evalkit --help` is quick."""
    if name not in __all__:
        raise AttributeError(f"module 'evalkit' has no attribute {name!r}")
    if name in ("listings", "testing"):
        return import_module(f"evalkit.{name}")
    return getattr(import_module(f"evalkit.{_HOMES.get(name, 'api')}"), name)
