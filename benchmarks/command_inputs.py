"""The inputs of `commands.py`. They are made without evalkit, so every checkout gets the same."""

import gzip
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

LEXICON_FORMS, STUDY_JOBS = 3_600_000, 10_000
_CAPITULARIES, _LASLA = "la-capitularies/{}.conllu.gz", "la-lasla/{}.conllu.gz"
_CORPORA = {
    "small": [_CAPITULARIES.format("test")],
    "large": [_CAPITULARIES.format("train")],
    "lasla-small": [_LASLA.format("test")],
    "lasla-large": [_LASLA.format("train")],
    "million": [  # none of it is in `large`
        *map(_LASLA.format, ("train", "test")),
        *(f"la-{name}/{part}.conllu.gz" for name in ("llct", "proiel") for part in ("dev", "test")),
        _CAPITULARIES.format("test"),
    ],
}
_SENTENCE = "Karolus rex Francorum hoc capitulum in palatio suo fieri iussit."
_SENTENCES_IN_PARAGRAPH = 10
_STARTS = {"tiny": ("small", 300), "unseen": ("lasla-large", 19_162)}
"""The inputs that are the first sentences of another. `unseen` is about as long as `large`."""


class Inputs:
    """Files in a folder, each of which is made when it is first asked for."""

    def __init__(self, corpora: Path, folder: Path) -> None:
        self.corpora, self.folder = corpora, folder
        folder.mkdir(parents=True, exist_ok=True)

    def path(self, name: str) -> Path:
        is_text = name == "sentence" or name.endswith("-text")
        suffix = ".txt" if is_text else {"lexicon": ".tsv", "study": ".toml"}.get(name, ".conllu")
        path = self.folder / f"{name}{suffix}"
        if not path.exists():
            with ProcessPoolExecutor(1) as apart:  # this process's peak memory would count for all that it starts
                apart.submit(self._write, name, path).result()
        return path

    def words(self, name: str) -> int:
        if name in ("sentence", "lexicon"):
            return len(_SENTENCE.split()) + 1 if name == "sentence" else LEXICON_FORMS
        with self.path(name.removesuffix("-text")).open(encoding="utf-8") as conllu:
            return sum(line.partition("\t")[0].isdecimal() for line in conllu)

    def _write(self, name: str, path: Path) -> None:
        path.write_text(self._content(name), encoding="utf-8")

    def _content(self, name: str) -> str:
        match name:
            case "sentence":
                return _SENTENCE + "\n"
            case "tiny" | "unseen":
                whole, n_sentences = _STARTS[name]
                return "\n\n".join(self._content(whole).split("\n\n")[:n_sentences]) + "\n\n"
            case "large-text":
                return _running_text(_sentences_in(self._content("large")))
            case "unseen-text":  # LASLA has no punctuation
                return _running_text([[*forms, "."] for forms in _sentences_in(self._content("unseen"))])
            case "lexicon":
                return _lexicon(_rows(self._content("large")))
            case "study":
                seeds = list(range(STUDY_JOBS))
                return f'corpus = "demo-news"\nfolds = 1\ntasks = "pos"\nsweeps.lookup.seed = {seeds}\n'
        return "".join(gzip.decompress((self.corpora / file).read_bytes()).decode() for file in _CORPORA[name])


def sentences(conllu: str) -> list[list[str]]:
    """The forms in a CoNLL-U file."""
    return _sentences_in(Path(conllu).read_text("utf-8"))


def _sentences_in(conllu: str) -> list[list[str]]:
    return [[row[1] for row in _rows(block)] for block in conllu.strip().split("\n\n")]


def _rows(conllu: str) -> list[list[str]]:
    return [row for line in conllu.split("\n") if (row := line.split("\t"))[0].isdecimal()]


def _running_text(text: list[list[str]]) -> str:
    lines = ["".join(form if form in ".,;:!?" else f" {form}" for form in sentence).strip() for sentence in text]
    starts = range(0, len(lines), _SENTENCES_IN_PARAGRAPH)
    return "".join(" ".join(lines[start : start + _SENTENCES_IN_PARAGRAPH]) + "\n\n" for start in starts)


def _lexicon(rows: Iterable[list[str]]) -> str:
    """A corpus's entries, under as many prefixes as it takes."""
    entries = list({form: (form, tag, lemma) for _, form, lemma, tag, *_ in rows}.values())
    copies = ((index // len(entries), *entries[index % len(entries)]) for index in range(LEXICON_FORMS))
    return "".join(f"p{copy}{form}\t{tag}\tp{copy}{lemma}\n" for copy, form, tag, lemma in copies)
