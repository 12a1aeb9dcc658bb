"""Fills in a model's card: the files that it is made from, their licences, and the versions."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from textwrap import shorten

from evalkit.adapters.composite import with_members
from evalkit.adapters.transformer import Transformer
from evalkit.artifacts.card import Card, FileFacts, Input
from evalkit.contract import Adapter
from evalkit.corpora import catalogue
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.files import name_of
from evalkit.corpora.folders import corpus_files
from evalkit.resources import UsesLexicons, UsesVectors
from evalkit.scenario.datasets import Dataset, NamedCorpus
from evalkit.scenario.unlabelled import UnlabelledText, learns_from_text
from evalkit.support.digests import sha256_of
from evalkit.support.paths import without_folders
from evalkit.support.versions import installed_versions

_LICENCE_LINE = re.compile(r"^licen[cs]e: *(\S.*)", re.IGNORECASE | re.MULTILINE)  # as UD and Hugging Face write it
_LICENCE_FILES = ("LICENSE.txt", "LICENSE", "LICENSE.md", "LICENCE.txt", "LICENCE", "COPYING")
_LONGEST_NOTICE, _LONGEST_LICENCE = 2**16, 200  # characters that are read, and that are kept


def new_card(
    systems: Iterable[Adapter], corpus: Corpus, data: Dataset, development: Dataset, text: UnlabelledText | None
) -> Card:
    """For a model of these systems, trained on `corpus`, which is all or a part of `data`."""
    everything = [one for system in systems for one in with_members(system)]
    inputs = [_corpus("training data", one, is_relabelled=one.is_relabelled_in(corpus)) for one in data.corpora]
    inputs += [_corpus("development data", one) for one in development.corpora]
    if text and any(map(learns_from_text, everything)):
        files = [source.path for source in text.sources]
        name = name_of(files[0]) if len(files) == 1 else _folder_of(files).name
        inputs.append(_input("unlabelled text", name, files, text.forms))
    has_network = any(one.capabilities.is_network for one in everything)
    versions = installed_versions("evalkit", "numpy", "numba", *(["torch"] if has_network else []))
    return Card(inputs=[*inputs, *_resources(everything)], words=len(corpus), versions=versions)


def _corpus(role: str, corpus: NamedCorpus, *, is_relabelled: bool = False) -> Input:
    files = [source.path for source in corpus.reading.sources]
    described = _input(role, without_folders(corpus.name), files, corpus.reading.corpus)
    return described.model_copy(update={"is_relabelled": is_relabelled})


def _resources(systems: Sequence[Adapter]) -> Iterator[Input]:
    for path in dict.fromkeys(chain.from_iterable(one.lexicons for one in systems if isinstance(one, UsesLexicons))):
        yield _input("lexicon", name_of(path), corpus_files(path))
    for path in dict.fromkeys(one.vectors for one in systems if isinstance(one, UsesVectors) and one.vectors):
        yield _input("word vectors", name_of(path), [path])
    for encoder, system in {one.encoder: one for one in systems if isinstance(one, Transformer)}.items():
        if isinstance(encoder, Path):
            yield _input("encoder", encoder.name, sorted(file for file in encoder.rglob("*") if file.is_file()))
        else:
            yield Input(role="encoder", name=without_folders(system.installed_version()))


def _input(role: str, name: str, files: Sequence[Path], corpus: Corpus | None = None) -> Input:
    folder = _folder_of(files)
    return Input(
        role=role,
        name=name,
        files=[_file_facts(file, folder) for file in files],
        sentences=corpus.n_sentences if corpus else None,
        words=len(corpus) if corpus else None,
        licence=_licence_of(files),
    )


def _folder_of(files: Sequence[Path]) -> Path:
    """The folder of the first file, or the one above that, if it holds them all."""
    first = files[0].absolute()
    holds_all = (above for above in first.parents[:2] if all(above in file.absolute().parents for file in files))
    return next(holds_all, first.parent)


def _file_facts(file: Path, folder: Path) -> FileFacts:
    name = file.absolute().relative_to(folder).as_posix() if folder in file.absolute().parents else file.name
    with file.open("rb") as stream:  # `stat` gives a member of an archive the size of that
        return FileFacts(name=name, size=stream.seek(0, os.SEEK_END), sha256=sha256_of(file))


def _licence_of(files: Sequence[Path]) -> str | None:
    """All that are known of these files, each with where it is stated."""
    by_name, found = catalogue.available(), []
    for folder in dict.fromkeys(file.absolute().parent for file in files):
        names = [name for name, path in by_name.items() if name in catalogue.ENTRIES and folder.is_relative_to(path)]
        found.append(catalogue.ENTRIES[names[0]].licence if names else _stated_in(folder))
    return "; ".join(dict.fromkeys(filter(None, found))) or None


def _stated_in(folder: Path) -> str | None:
    for name in ("README.md", "README.txt", *_LICENCE_FILES):
        if (folder / name).is_file():
            with (folder / name).open("rb") as file:
                notice = file.read(_LONGEST_NOTICE).decode(errors="replace").strip()
            if line := _LICENCE_LINE.search(notice):
                stated = line[1]
            else:
                stated = re.split(r"\n\s*\n", notice)[0] if name in _LICENCE_FILES else ""
            if stated:
                return f"{shorten(stated, _LONGEST_LICENCE)} (by the {name} in its folder)"
    return None
