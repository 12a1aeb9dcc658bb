"""The encodings that `--encoding PATH=NAME` gives to lexicons and vectors."""

from collections.abc import Iterable
from pathlib import Path

from evalkit.corpora.folders import corpus_files
from evalkit.corpora.read_options import ReadOptions
from evalkit.support.digests import content_digest

Encodings = tuple[tuple[str, str], ...]
"""Pairs of a file's hash and its encoding. Unlike a path, the hash also holds for the copy on a cluster's worker."""


def named_encodings(paths: Iterable[Path], options: ReadOptions) -> dict[Path, str]:
    """For the files of these resources that an option names. A bare `--encoding` is for corpora only."""
    for_files = {file: options.for_file(file) for path in paths for file in corpus_files(path)}
    return {file: str(own.encoding) for file, own in for_files.items() if "encoding" in own.named}


def by_content(encodings: dict[Path, str]) -> Encodings:
    """The same encodings, for the files wherever they lie."""
    return tuple(sorted((content_digest(file), encoding) for file, encoding in encodings.items()))


def encoding_of(file: Path, encodings: Encodings) -> str:
    """UTF-8, unless the file is among them."""
    return dict(encodings).get(content_digest(file), "utf-8") if encodings else "utf-8"
