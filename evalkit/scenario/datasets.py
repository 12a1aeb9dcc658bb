"""Finds and reads the corpora that a scenario names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalkit.corpora.catalogue import ENTRIES, Entry, MissingCorpora, locate, sources_named
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.files import corpus_files, name_of, named
from evalkit.corpora.formats import ReadOptions, Source
from evalkit.corpora.layers import to_layers
from evalkit.corpora.maps import TagMap
from evalkit.corpora.reading import Reading, read
from evalkit.scenario.schema import CorpusSettings, Scenario
from evalkit.support.errors import InputError
from evalkit.support.paths import identity


@dataclass(frozen=True)
class NamedCorpus:
    """One corpus, as read."""

    name: str
    reading: Reading
    maps: tuple[TagMap, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Dataset:
    """Corpora that are used as one."""

    corpora: tuple[NamedCorpus, ...]

    @property
    def name(self) -> str:
        return "+".join(corpus.name for corpus in self.corpora)

    @property
    def files(self) -> list[Path]:
        return [source.path for corpus in self.corpora for source in corpus.reading.sources]

    def __add__(self, other: "Dataset") -> "Dataset":
        return Dataset(self.corpora + other.corpora)

    def __bool__(self) -> bool:
        return bool(self.corpora)

    def reading(self) -> Reading:
        return Reading.join([corpus.reading for corpus in self.corpora])

    def layers(self, pos: str, maps: Sequence[TagMap] = ()) -> Corpus:
        return Corpus.join([to_layers(c.reading.corpus, pos, [*c.maps, *maps]) for c in self.corpora])


class CorpusLoader:
    """Reads each set of files once."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._readings: dict[tuple[Source, ...], Reading] = {}
        self._names: dict[str, Path] = {}

    def maps(self, names: Sequence[str]) -> tuple[TagMap, ...]:
        return tuple(TagMap.find(name, self.scenario.folder, self.scenario.maps) for name in names)

    def require(self, names: Iterable[str]) -> None:
        """Name all the missing corpora at once."""
        missing: list[Entry] = []
        for path in dict.fromkeys(path for name in names for path in self._settings(name).path):
            try:
                locate(path, self.scenario.folder)
            except MissingCorpora as error:
                missing += error.entries
        if missing:
            raise MissingCorpora(missing)

    def has_split(self, names: Sequence[str]) -> bool:
        """Whether each of these corpora comes with files named train and files named test."""
        paths = [path for name in names for path in self._paths(name)]
        return all(named(role, corpus_files(path), path) for path in paths for role in ("train", "test"))

    def side(self, names: Sequence[str], role: str | None = None) -> Dataset:
        """With a role, a folder stands for its files of that name, if it has any. No file is taken twice."""
        corpora = []
        taken: set[tuple[int, int]] = set()
        for name in names:
            found = {identity(source.path): source for source in self._sources(name, role)}
            if sources := tuple(source for file, source in found.items() if file not in taken):
                taken |= found.keys()
                if sources not in self._readings:
                    self._readings[sources] = read(sources)
                reading, maps = self._readings[sources], self.maps(self._settings(name).map)
                corpora.append(NamedCorpus(self._label(name), reading, maps, self._notes(name, reading.corpus)))
        return Dataset(tuple(corpora))

    def _sources(self, name: str, role: str | None) -> list[Source]:
        settings, shared = self._settings(name), self.scenario
        options = ReadOptions(
            *(getattr(settings, key) or getattr(shared, key) for key in ("format", "columns", "encoding"))
        )
        return [source for path in settings.path for source in sources_named(path, options, role, shared.folder)]

    def _notes(self, name: str, corpus: Corpus) -> tuple[str, ...]:
        entry = ENTRIES.get(self._settings(name).path[0])
        if not (entry and entry.words) or (entry.sentences, entry.words) == (corpus.n_sentences, len(corpus)):
            return ()
        return (
            f"{name} has {corpus.n_sentences:,} sentences and {len(corpus):,} words here. "
            f"Table 2 of Gleim et al. has {entry.sentences:,} and {entry.words:,}.",
        )

    def _settings(self, name: str) -> CorpusSettings:
        return self.scenario.corpora.get(name) or CorpusSettings(path=[name])

    def _paths(self, name: str) -> list[Path]:
        return [locate(path, self.scenario.folder) for path in self._settings(name).path]

    def _label(self, name: str) -> str:
        """A short name that no other corpus of the run has."""
        path = (self.scenario.folder / Path(name).expanduser()).resolve()
        if name in self.scenario.corpora or not path.exists():  # it has a name already
            return name
        label = name_of(path)
        return label if self._names.setdefault(label, path) == path else name


def refuse_shared_files(*sides: Dataset) -> None:
    files = [file for side in sides for file in side.files]
    identities = [identity(file) for file in files]
    if len(set(identities)) < len(files):
        twice = next(file for file, own in zip(files, identities, strict=True) if identities.count(own) > 1)
        raise InputError(
            f"{twice} would be both training and test data. Name distinct files, or use --corpus for folds."
        )


def has_column(side: Dataset, name: str) -> bool:
    return all(name in corpus.reading.corpus for corpus in side.corpora)
