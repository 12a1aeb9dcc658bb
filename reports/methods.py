"""The methods paragraph: a run's data, splits, systems, statistics and versions, with citations."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalkit.artifacts.manifest import CorpusFacts, EvaluationFacts, Manifest
from evalkit.corpora.catalogue import available
from evalkit.reports.blocks import visible
from evalkit.support.wording import counted, listing

_KNOWN = tomllib.loads((Path(__file__).parent / "templates" / "methods.toml").read_text(encoding="utf-8"))
_PACKAGES = {"evalkit": "evalkit", "python": "Python", "numpy": "NumPy", "numba": "Numba", "torch": "PyTorch"}


@dataclass(frozen=True)
class Reference:
    """A publication."""

    key: str
    authors: list[str]
    """Each as "Surname, Given names", and perhaps "others" at the end."""
    title: str
    year: int
    details: dict[str, str]
    """BibTeX's other fields."""

    @classmethod
    def named(cls, key: str) -> "Reference":
        """The one with this key in `methods.toml`."""
        fields = dict(_KNOWN["references"][key])
        return cls(key, fields.pop("authors"), fields.pop("title"), fields.pop("year"), fields)

    @property
    def kind(self) -> str:
        """BibTeX's type of entry."""
        return "article" if "journal" in self.details else "inproceedings" if "booktitle" in self.details else "misc"

    @property
    def citation(self) -> str:
        """As in "Müller et al. 2013"."""
        surnames = [author.partition(",")[0] for author in self.authors]
        return f"{surnames[0]} et al. {self.year}" if len(surnames) > 2 else f"{listing(surnames)} {self.year}"


Sentence = list[str | Reference]
"""Its text in pieces, with each citation in its place."""


@dataclass(frozen=True)
class Methods:
    """The paragraph, from which both plain text and LaTeX are made."""

    sentences: list[Sentence]

    @property
    def text(self) -> str:
        """With each citation as authors and year."""
        return " ".join(
            "".join(f" ({part.citation})" if isinstance(part, Reference) else part for part in sentence)
            for sentence in self.sentences
        )

    @property
    def references(self) -> list[Reference]:
        """Those that are cited, in alphabetical order."""
        cited = {part.key: part for sentence in self.sentences for part in sentence if isinstance(part, Reference)}
        return [cited[key] for key in sorted(cited)]


def methods_of(manifest: Manifest) -> Methods:
    """The methods of the run with this manifest."""
    sentences = [
        *map(_corpus, manifest.corpora),
        *map(_evaluation, manifest.evaluations),
        *_systems(manifest),
        *_resources(manifest),
        *_statistics(manifest),
        _versions(manifest),
    ]
    return Methods([[visible(part) if isinstance(part, str) else part for part in parts] for parts in sentences])


def _cited(text: str) -> Sentence:
    """Only for our own text, in which [key] is a citation."""
    pieces = re.split(r"\[(\w+)\]", text)
    return [Reference.named(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def _corpus(corpus: CorpusFacts) -> Sentence:
    size = f"has {counted(corpus.words, 'word')} in {counted(corpus.sentences, 'sentence')}"
    ending = f" {size} (content hash {corpus.digest[:8]})."
    if source := _source(corpus):
        return [f"The corpus {corpus.name}, taken from ", *_cited(source), f",{ending}"]
    return [f"The corpus {corpus.name}{ending}"]


def _source(corpus: CorpusFacts) -> str | None:
    """Its name is no proof of what a corpus is. Its files must lie where evalkit keeps one of the catalogue."""
    for name, folder in available().items():
        if all(Path(file).is_relative_to(folder) for file in corpus.files):
            return "Universal Dependencies[nivre2016]" if name.startswith("UD_") else _KNOWN["corpora"].get(name)
    return None


def _evaluation(evaluation: EvaluationFacts) -> Sentence:
    folds = evaluation.folds
    train_words = sum(fold.train_words for fold in folds) // len(folds)
    test_words = sum(fold.test_words for fold in folds) // len(folds)
    mean = " on average" if len(folds) > 1 else ""
    maps = f", with the map {evaluation.map}" if evaluation.map else ""
    split = "" if evaluation.method.startswith("trained on") else f": {evaluation.method}"
    relabelled = ""
    if evaluation.relabelled:
        relabelled = (
            f" The annotation of {listing(evaluation.relabelled)} was first translated automatically into the "
            "conventions of the rest of the training data."
        )
    return [
        f"{'In' if evaluation.in_domain else 'Out of'} domain, the systems were trained on {train_words:,} words of "
        f"{evaluation.train} and tested on {test_words:,} words of {evaluation.test}{mean}{maps}{split}.{relabelled}"
    ]


def _systems(manifest: Manifest) -> Iterator[Sentence]:
    named = {name: facts.configuration for systems in manifest.systems.values() for name, facts in systems.items()}
    descriptions = {name: _description(configuration) for name, configuration in named.items()}
    members = {
        member["system"]: _description(member)
        for systems in manifest.systems.values()
        for facts in systems.values()
        for member in _members(facts.configuration.values())
        if not any(text.startswith(_description(member)) for text in descriptions.values())
    }
    if descriptions:
        yield _enumeration("The systems are ", descriptions)
    if members:
        yield _enumeration("They also build on ", members)
    imitations = tuple(text for text in _KNOWN["own"].values() if "[" in text)
    if any(text.startswith(imitations) for text in (descriptions | members).values()):
        yield [
            "A system in the style of another is evalkit's own implementation, written from the published description, "
            "and its scores are not those of the original program."
        ]


def _members(options: Iterable[Any]) -> Iterator[Mapping[str, Any]]:
    """The configurations of all the systems inside these options."""
    for option in options:
        if isinstance(option, list):
            yield from _members(option)
        elif isinstance(option, dict) and "system" in option:
            yield option
            yield from _members(option.values())


def _description(configuration: Mapping[str, Any]) -> str:
    known: dict[str, str] = _KNOWN["own"] | _KNOWN["others"]
    kind = configuration["system"]
    if kind == "self-trained":
        return f"{_description(configuration['of'])} {known[kind]}"
    names = [*(f"{kind} with {option}" for option, value in configuration.items() if value), kind]
    return next((known[name] for name in names if name in known), "a plug-in")


def _enumeration(opening: str, descriptions: Mapping[str, str]) -> Sentence:
    """Systems with the same description share it."""
    names_of: dict[str, list[str]] = {}
    for name, description in descriptions.items():
        names_of.setdefault(description, []).append(name)
    sentence: Sentence = [opening]
    for description, names in names_of.items():
        sentence += [f"{listing(names)}, {'each ' if len(names) > 1 else ''}", *_cited(description), "; "]
    return [*sentence[:-1], "."]


def _resources(manifest: Manifest) -> Iterator[Sentence]:
    """All that the systems learned from beside the training data."""
    users: dict[str, dict[str, None]] = {}
    for systems in manifest.systems.values():
        for name, facts in systems.items():
            for configuration in _members([facts.configuration]):
                for resource in _resources_in(configuration):
                    users.setdefault(resource, {})[name] = None
    for resource, names in users.items():
        yield [f"The system{'s' if len(names) > 1 else ''} {listing(list(names))} used the {resource}."]
    if text := manifest.unlabelled:
        size = f"{counted(text.words, 'word')} (content hash {text.digest[:8]})"
        overlap = "sentences of the test data, without their annotation" if text.overlaps_test else "no test sentence"
        yield [f"The unlabelled text has {size}, and includes {overlap}."]


def _resources_in(configuration: Mapping[str, Any]) -> Iterator[str]:
    if configuration["system"] not in _KNOWN["own"]:  # a plug-in's options may mean anything
        return
    for lexicon in configuration.get("lexicons", ()):
        yield f"lexicon {Path(lexicon).name}"
    if vectors := configuration.get("vectors"):
        yield f"word vectors {Path(vectors).name}"
    if encoder := configuration.get("encoder"):
        yield f"pretrained encoder {Path(encoder).name if Path(encoder).is_absolute() else encoder}"


def _statistics(manifest: Manifest) -> Iterator[Sentence]:
    yield [
        "Accuracy is the share of the annotated test words that are right, on gold tokens and over all splits "
        f"together; POS is the column {manifest.pos.upper()}."
    ]
    by_document = ["whole documents" in evaluation.method for evaluation in manifest.evaluations]
    if not all(by_document):
        yield _cited(
            "An accuracy's 95% interval is Wilson's[wilson1927], with the effective sample size of errors that cluster "
            "in sentences."
        )
    if any(by_document):
        yield _cited(
            "Where whole documents are held out, an accuracy's 95% interval is Student's, with the jackknife's "
            "standard error over the documents, or Wilson's[wilson1927] over the sentences if that is wider."
        )
    yield _cited(
        "Systems are compared by an exact two-sided paired permutation test over sentences, with Holm's "
        "correction[holm1979] for all pairs."
    )


def _versions(manifest: Manifest) -> Sentence:
    versions = {key: value for key, value in manifest.machine.items() if value[:1].isdigit()}  # not "unknown"
    packages = [f"{name} {versions[key]}" for key, name in _PACKAGES.items() if key in versions]
    remarks = {
        f"{name} {remark}"
        for systems in manifest.systems.values()
        for name, facts in systems.items()
        for remark in facts.remarks
        if remark.startswith("runs ")  # the version of an outside program
    }
    opening = f"The run used {listing(packages)}, with the seed {manifest.seed}"
    return ["; ".join([opening, *sorted(remarks)]) + "."]
