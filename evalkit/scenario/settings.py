"""Every setting that commands share, declared once. The command line, the Python calls and the scenario take them
from here."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, TypedDict

from evalkit.support.options import Option, amount, named_paths, names, one_of, paths, per_path, text, whole_number

Paths = str | Path | Sequence[str | Path] | None
Names = str | Sequence[str] | None
PerPath = Names | Mapping[str, str | Sequence[str]] | Mapping[Path, str | Sequence[str]]


def _reading(metavar: str, help: str) -> Option:
    return Option(f"[PATH=]{metavar}", per_path, help, default=[], repeats=True)


def _data(help: str, metavar: str = "PATH") -> Option:
    return Option(metavar, paths, help, default=[], repeats=True, is_path=True, scope="evaluation")


class ReadSettings(TypedDict, total=False):
    """Of every command that reads a corpus."""

    format: Annotated[PerPath, _reading("NAME", "Of the files, where it is not recognised.")]
    columns: Annotated[PerPath, _reading("A,B", "A table's columns, as in form,_,lemma,xpos.")]
    encoding: Annotated[PerPath, _reading("NAME", "Of the files. [default: utf-8]")]
    missing: Annotated[PerPath, _reading("MARK", 'A value that stands for "not annotated", such as 0.')]


class _Spelling(TypedDict, total=False):
    spelling: Annotated[
        Names, Option("A,B", names, "Ignore these, of case, uv-ij, senses.", default=[], scope="systems")
    ]


class _Seed(TypedDict, total=False):
    seed: Annotated[int | None, Option("N", whole_number(0), "Seeds all that is random. [default: 0]", default=0)]


class PluginSettings(TypedDict, total=False):
    """Of every command that may need a plug-in."""

    plugins: Annotated[
        Paths,
        Option(
            "FILE",
            paths,
            "A Python file that defines systems.",
            default=[],
            flag="--plugin",
            repeats=True,
            is_path=True,
        ),
    ]


class CheckSettings(_Spelling, ReadSettings, total=False):
    """Of `check`."""

    lexicons: Annotated[
        Paths,
        Option(
            "PATH",
            paths,
            "A lexicon or a word list.",
            default=[],
            flag="--lexicon",
            repeats=True,
            is_path=True,
            scope="systems",
        ),
    ]


class _Data(TypedDict, total=False):
    train: Annotated[Paths, _data("Training data. Give your own corpus last, since that sets the conventions.")]
    development: Annotated[Paths, _data("Data to choose on. No system learns from it.")]
    tasks: Annotated[
        Names, Option("A,B", names, "Of pos, joint, pipeline, lemma. [default: pos,joint,lemma]", scope="evaluation")
    ]
    pos: Annotated[
        str | None,
        Option(
            "upos|xpos",
            one_of("POS column", ("upos", "xpos")),
            "Only this POS column. [default: score upos if every tagged corpus has it, and predict xpos too]",
        ),
    ]
    features: Annotated[Names, Option("A,B", names, "Only these feature categories.", scope="evaluation")]
    map: Annotated[Paths, _data("Rename tags before training.", "NAME|FILE")]


class _Folds(TypedDict, total=False):
    corpus: Annotated[Paths, _data("Evaluate in domain: its own split, or folds.")]
    test: Annotated[Paths, _data("Test data; each is scored apart.")]
    folds: Annotated[
        int | None, Option("N", whole_number(1, 1000), "How many splits of --corpus. [default: 3]", scope="evaluation")
    ]
    split: Annotated[
        str | None,
        Option(
            "random|kfold|document",
            one_of("split", ("random", "kfold", "document")),
            "How to split it.",
            scope="evaluation",
        ),
    ]


class SplitSettings(_Folds, _Data, _Seed, ReadSettings, total=False):
    """Of `split`."""


class TrainSettings(_Data, _Seed, PluginSettings, CheckSettings, total=False):
    """Of `train`."""

    vectors: Annotated[
        str | Path | None,
        Option("FILE", text, "Word vectors, for the systems that can use them.", is_path=True, scope="systems"),
    ]
    unlabelled: Annotated[
        Paths,
        Option(
            "PATH", paths, "Your own texts, without annotation, to learn from.", default=[], repeats=True, is_path=True
        ),
    ]
    teachers: Annotated[
        Names,
        Option("A,B", names, "Strong systems that help to label them. [default: transformer, if used]", default=[]),
    ]
    budget: Annotated[
        str | float | None, Option("TIME", str, "For each training of auto, as in 90s, 10m or 2h.", scope="systems")
    ]
    least_speed: Annotated[float | None, Option("N", amount, "Words a second that auto must tag.", scope="systems")]


class RunSettings(_Folds, TrainSettings, total=False):
    """Of `run`. Each is a key of a scenario too."""

    systems: Annotated[Names, Option("A,B", names, "See `evalkit list systems`.")]
    score_map: Annotated[Paths, _data("Rename tags only when scoring.", "NAME|FILE")]
    predictions: Annotated[
        Mapping[str, str | Path] | None,
        Option(
            "NAME=PATH",
            named_paths,
            "Take in the output of a tagger that ran on the files of `evalkit split`.",
            default={},
            repeats=True,
            is_path=True,
        ),
    ]


class ScoreSettings(ReadSettings, total=False):
    """Of `score`."""

    train: Annotated[Paths, _data("The training data, for OOV figures.")]


class TagSettings(PluginSettings, ReadSettings, total=False):
    """Of `tag`."""

    to: Annotated[
        str | None,
        Option(
            "FORMAT",
            text,
            "conllu, csv, tsv, vrt, xlsx or tei. [default: by the suffix of -o; in a folder, the input's own]",
        ),
    ]


class EmbedSettings(_Spelling, _Seed, ReadSettings, total=False):
    """Of `embed`."""

    kind: Annotated[
        str | None, Option("NAME", text, "fasttext, skipgram, cbow, glove, levy or komninos. [default: fasttext]")
    ]
    size: Annotated[int | None, Option("N", whole_number(1), "The width of a vector. [default: 100]")]
    window: Annotated[int | None, Option("N", whole_number(1), "Words on each side. [default: 2]")]
    epochs: Annotated[int | None, Option("N", whole_number(1), "Passes over the text. [default: 15]")]
    least_count: Annotated[int | None, Option("N", whole_number(1), "Rarer words get no vector. [default: 2]")]
    jobs: Annotated[int | None, Option("N", whole_number(1), "gensim's threads. Only 1 is repeatable. [default: 1]")]
