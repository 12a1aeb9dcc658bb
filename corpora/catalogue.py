"""Corpora by name."""

from pathlib import Path

_DEMO = {f"demo-{path.stem}": path for path in sorted((Path(__file__).parent / "demo").glob("*.conllu"))}


def locate(name: str, folder: Path = Path()) -> Path:
    """A path relative to the folder, or else the corpus of that name."""
    path = folder / Path(name).expanduser()
    return path if path.exists() else _DEMO.get(name, path)
