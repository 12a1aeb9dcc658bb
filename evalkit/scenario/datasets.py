"""Finds and reads the corpora that a scenario names."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from evalkit.corpora import placeholders
from evalkit.corpora.catalogue import ENTRIES, Entry, MissingCorpora, list_gold, list_named, locate, read_options
from evalkit.corpora.copies import without_copies
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.files import name_of
from evalkit.corpora.folders import Listing, corpus_files, parts_of
from evalkit.corpora.formats import Source
from evalkit.corpora.gold import read_gold
from evalkit.corpora.layers import to_layers
from evalkit.corpora.maps import TagMap
from evalkit.corpora.read_options import OPTIONS, ReadOptions
from evalkit.corpora.reading import Reading
from evalkit.corpora.tags import UPOS
from evalkit.scenario.schema import CorpusSettings, EvaluationSettings, Scenario
from evalkit.support.errors import InputError
from evalkit.support.paths import identity
from evalkit.support.wording import tally

_SLIPS = 0.01  # of the words


@dataclass(frozen=True)
class NamedCorpus:
    """One corpus, as read."""

    name: str
    settings: CorpusSettings
    paths: tuple[Path, ...]
    """The files and folders that its name was resolved to."""
    sources: tuple[Source, ...]
    """All the files that were read for it, copies included."""
    reading: Reading
    maps: tuple[TagMap, ...]
    origin: int = 0
    """As in `Corpus.origins`: 0 unless it is someone else's training data."""

    @cached_property
    def findings(self) -> list[placeholders.Finding]:
        return placeholders.findings(self.reading.corpus)

    @property
    def notes(self) -> list[str]:
        findings = [f"{self.reading.location(one.word)}: {one.message}" for one in self.findings]
        return [*self.reading.notes, *findings, *self._mistyped_tags()]

    def _mistyped_tags(self) -> list[str]:
        """A few words with no universal tag are slips. With many, the corpus has a tagset of its own."""
        tags = self.reading.corpus.get("upos")
        words = np.flatnonzero(tags.annotated & ~tags.where(UPOS.__contains__))
        if not 0 < len(words) <= _SLIPS * tags.annotated.sum():
            return []
        strays = tally(Counter(tags[word] for word in words.tolist()), most=5)
        return [f"{self.reading.location(int(words[0]))}: taken as written, but no universal POS tag: {strays}."]

    def is_relabelled_in(self, train: Corpus) -> bool:
        """Whether this training data has it in other conventions than its files."""
        return self.origin > 0 and train.origins is not None and -self.origin in train.origins

    def layers(self, pos: str, maps: Sequence[TagMap]) -> Corpus:
        """A spoiled column is dropped, since networks learn from all the layers that there are."""
        corpus, spoiled = self.reading.corpus, {one.field for one in self.findings if one.spoils}
        sound = corpus.only(*(name for name in corpus.columns if name not in spoiled))
        return replace(to_layers(sound, pos, [*self.maps, *maps]), origins=np.full(corpus.n_sentences, self.origin))


@dataclass(frozen=True)
class Dataset:
    """Corpora that are used as one: to train on, to test on, or as development data."""

    corpora: tuple[NamedCorpus, ...] = ()

    @property
    def name(self) -> str:
        return "+".join(corpus.name for corpus in self.corpora)

    @property
    def files(self) -> list[Path]:
        return [source.path for corpus in self.corpora for source in corpus.reading.sources]

    @property
    def paths(self) -> list[Path]:
        return [path for corpus in self.corpora for path in corpus.paths]

    @property
    def own(self) -> "Dataset":
        """The user's own corpora."""
        return Dataset(tuple(corpus for corpus in self.corpora if not corpus.origin))

    @property
    def others(self) -> "Dataset":
        """The corpora that are not the user's own."""
        return Dataset(tuple(corpus for corpus in self.corpora if corpus.origin))

    @property
    def tagged(self) -> "Dataset":
        """The corpora that have POS tags of either kind."""
        return Dataset(tuple(one for one in self.corpora if {"upos", "xpos"} & one.reading.corpus.columns.keys()))

    def __add__(self, other: "Dataset") -> "Dataset":
        return Dataset(self.corpora + other.corpora)

    def __bool__(self) -> bool:
        return bool(self.corpora)

    def reading(self) -> Reading:
        """Its corpora end to end, with the columns of their files."""
        return Reading.join([corpus.reading for corpus in self.corpora])

    def layers(self, pos: str, maps: Sequence[TagMap] = ()) -> Corpus:
        """Its corpora end to end, as layers: after their own maps, and then these."""
        return Corpus.join([corpus.layers(pos, maps) for corpus in self.corpora])

    def has_column(self, name: str) -> bool:
        """Whether every one of its corpora has it."""
        return all(name in corpus.reading.corpus for corpus in self.corpora)

    def refuse_spoiled(self, fields: Collection[str]) -> None:
        """Stop if one of these columns holds a placeholder or IDs."""
        for corpus in self.corpora:
            placeholders.refuse_spoiled(corpus.reading, corpus.findings, fields)


class CorpusLoader:
    """Resolves names to files, and reads each set of files once."""

    def __init__(self, scenario: Scenario, evaluations: Sequence[EvaluationSettings]) -> None:
        """The corpora of these evaluations must be there."""
        self.scenario = scenario
        self._readings: dict[tuple[Hashable, ...], Reading] = {}
        self._labels: dict[str, tuple[Path, ...]] = {}
        self._require(
            path for one in evaluations for name in one.corpus_names for path in self.scenario.corpus_named(name).path
        )
        self._options = scenario.read_options()

    def maps(self, names: Sequence[str]) -> tuple[TagMap, ...]:
        """The maps of these names: the scenario's, built-in ones, or files."""
        return tuple(TagMap.find(name, self.scenario.folder, self.scenario.maps) for name in names)

    def has_split(self, names: Sequence[str]) -> bool:
        """Whether each of these corpora comes with a training part and a test part."""
        paths = [path for name in names for path in self._paths(name)]
        return all({"train", "test"} <= parts_of(corpus_files(path), path).keys() for path in paths)

    def dataset(self, names: Sequence[str], role: str | None = None) -> Dataset:
        """With a role, a folder that has such a part stands for that part. No file and no text is taken twice."""
        corpora = []
        taken: set[Hashable] = set()
        for name in names:
            listing = self._listing(name, role)
            found = {identity(source.path): source for source in listing.sources}
            listing.sources = [source for file, source in found.items() if file not in taken]
            taken |= found.keys()
            if listing.sources:
                settings, reading = self.scenario.corpus_named(name), self._read(name, listing)
                paths = tuple(path.resolve() for path in self._paths(name))
                label, sources = self._label(name, paths), tuple(listing.sources)
                corpora.append(NamedCorpus(label, settings, paths, sources, reading, self.maps(settings.map)))
        return Dataset(tuple(_without_copies_in_others(corpora)))

    def added_for_training(self, settings: EvaluationSettings) -> Dataset:
        """The corpora of `train`. They are someone else's, except that without a `corpus` the last is the user's."""
        corpora = self.dataset(settings.train, "train").corpora
        others = corpora if settings.corpus else corpora[:-1]
        return Dataset((*(replace(one, origin=n) for n, one in enumerate(others, 1)), *corpora[len(others) :]))

    def unlabelled(self) -> Listing:
        """The files of the scenario's unlabelled texts, each once."""
        listing = Listing.join(
            list_named(path, self._options_for(name), folder=self.scenario.folder, allow_text=True)
            for name in self.scenario.unlabelled
            for path in self.scenario.corpus_named(name).path
        )
        listing.sources = list({identity(source.path): source for source in listing.sources}.values())
        return listing

    def _require(self, paths: Iterable[str]) -> None:
        """Name all the missing corpora at once."""
        missing: list[Entry] = []
        for path in dict.fromkeys(paths):
            try:
                locate(path, self.scenario.folder)
            except MissingCorpora as error:
                missing += error.entries
        if missing:
            raise MissingCorpora(missing)

    def _listing(self, name: str, role: str | None) -> Listing:
        options, folder = self._options_for(name), self.scenario.folder
        return Listing.join(list_gold(path, options, role, folder) for path in self.scenario.corpus_named(name).path)

    def _options_for(self, name: str) -> ReadOptions:
        settings, folder, options = self.scenario.corpus_named(name), self.scenario.folder, self._options
        if for_corpus := settings.model_dump(include=set(OPTIONS), exclude_defaults=True):
            options = options.with_defaults_for(self._paths(name), read_options(for_corpus, settings.path, folder))
        return options

    def _read(self, name: str, listing: Listing) -> Reading:
        key = (*listing.sources, *listing.notes)
        if key not in self._readings:
            self._readings[key] = read_gold(listing)
        reading, entry = self._readings[key], ENTRIES.get(self.scenario.corpus_named(name).path[0])
        sentences, words = reading.corpus.n_sentences, len(reading.corpus)
        if not (entry and entry.words) or (entry.sentences, entry.words) == (sentences, words):
            return reading
        return reading.with_note(
            f"{name} has {sentences:,} sentences and {words:,} words here. "
            f"Table 2 of Gleim et al. has {entry.sentences:,} and {entry.words:,}."
        )

    def _paths(self, name: str) -> list[Path]:
        return [locate(path, self.scenario.folder) for path in self.scenario.corpus_named(name).path]

    def _label(self, name: str, paths: tuple[Path, ...]) -> str:
        """A short name that no other corpus of the run has."""
        is_path = name not in self.scenario.corpora and (self.scenario.folder / Path(name).expanduser()).exists()
        labels = [name_of(paths[0]), name] if is_path else [name]
        free = (label for label in labels if self._labels.setdefault(label, paths) == paths)
        return next(free, f"{paths[0].parent.name}/{paths[0].name}")


def refuse_shared_files(*datasets: Dataset) -> None:
    """Stop if two of these datasets have a file in common."""
    files = [file for dataset in datasets for file in dataset.files]
    counts = Counter(map(identity, files))
    if twice := next((file for file in files if counts[identity(file)] > 1), None):
        raise InputError(
            f"{twice} would be both training and test data. Name distinct files, or use --corpus for folds."
        )


def _without_copies_in_others(corpora: list[NamedCorpus]) -> list[NamedCorpus]:
    """A text that several of these corpora have stays in one. A corpus that has nothing else is dropped."""
    if len(corpora) < 2:
        return corpora
    joined = without_copies(replace(Reading.join([corpus.reading for corpus in corpora]), notes=()))
    if not joined.notes:
        return corpora
    kept = []
    for corpus in corpora:
        is_own = np.array([source in corpus.reading.sources for source in joined.sources])[joined.source_of]
        if is_own.any():
            reading = replace(joined.take(np.flatnonzero(is_own)), notes=(*corpus.reading.notes, *joined.notes))
            kept.append(replace(corpus, reading=reading))
    return kept
