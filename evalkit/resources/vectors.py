"""Word vectors, from word2vec, GloVe and fastText files."""

import codecs
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from evalkit.corpora.files import Lines, encoding_remedy, open_file
from evalkit.corpora.spelling import respell_all
from evalkit.support.arrays import Array
from evalkit.support.errors import InputError, MalformedLine, extra
from evalkit.support.hashing import HashTable, keys_of, number
from evalkit.support.wording import counted, first_few

_FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_SNIFFED_BYTES = 4096
_WORD2VEC_HEADER = re.compile(rb"\d+ \d+\n")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")  # no text has one
_INVALID_BYTE = re.compile("[\udc80-\udcff]")  # as `surrogateescape` decodes one
_INVALID_BYTE_IN_FASTTEXT = re.compile(r"\\x[89a-f][0-9a-f]")  # as gensim does
_FEW_WORDS, _FEW_SHARE = 5, 0.001
_LONGEST_WORD = 100
_FNV_OFFSET_BASIS, _FNV_PRIME = 2166136261, 16777619


@dataclass(frozen=True)
class Subwords:
    """fastText's vectors of character n-grams, which give one to any word."""

    buckets: Array
    shortest: int
    longest: int

    def of(self, word: str) -> Array:
        """The mean of the vectors of a word's n-grams."""
        marked = f"<{word[:_LONGEST_WORD]}>"
        sizes = range(self.shortest, self.longest + 1)
        grams = (marked[start : start + n] for n in sizes for start in range(len(marked) - n + 1))
        rows = [_fnv(gram) % len(self.buckets) for gram in grams if gram not in ("<", ">")]
        return self.buckets[rows].sum(0, np.float32) / max(len(rows), 1)


@dataclass(frozen=True)
class Vectors:
    """Static word vectors, looked up by the respelled form."""

    spelling: tuple[str, ...]
    words: HashTable
    matrix: Array
    """Of length one, with a last row of zeros for absent words."""
    centre: Array
    """The mean of the vectors, which `of` subtracts."""
    subwords: Subwords | None
    note: str = ""
    """On the words of its file that were skipped."""

    @classmethod
    def read(cls, path: Path, spelling: Sequence[str] = (), encoding: str = "utf-8") -> "Vectors":
        """Read a text or binary file. Of words that the `spelling` rules make alike, the first is kept."""
        words, matrix, subwords = _read(path, encoding)
        invalid = _INVALID_BYTE_IN_FASTTEXT if subwords else _INVALID_BYTE
        is_valid, note = np.array([not invalid.search(word) for word in words], bool), ""
        if not is_valid.all():
            note = _note_on_skipped(np.flatnonzero(~is_valid), len(words), path, encoding)
            words, matrix = list(compress(words, is_valid)), matrix[is_valid]
        table, rows = number(keys_of(respell_all(words, spelling)))
        kept = matrix[np.unique(rows, return_index=True)[1]]  # files have the most frequent spelling first
        kept = np.concatenate([kept, np.zeros_like(kept[:1])])
        return cls(tuple(spelling), table, kept, kept[:-1].mean(0, np.float32), subwords, note)

    @property
    def width(self) -> int:
        """The size of a vector."""
        return self.matrix.shape[1]

    def of(self, forms: Sequence[str]) -> Array:
        """A vector of length one for each form, or zeros. An absent form counts as its lower case."""
        spelled = ["_".join(form.split()) for form in respell_all(forms, self.spelling)]
        exact, lower = (self.words.rows(keys_of(words)) for words in (spelled, respell_all(spelled, ["case"])))
        rows = np.where(exact < self.words.size, exact, lower)
        vectors = self.matrix[rows].astype(np.float32)
        if self.subwords:
            for form in np.flatnonzero(rows == self.words.size).tolist():
                vectors[form] = _unit(self.subwords.of(spelled[form]))
        return _unit(vectors - self.centre * vectors.any(1, keepdims=True))


def _note_on_skipped(rows: Array, total: int, path: Path, encoding: str) -> str:
    """word2vec cuts long words off, even within a letter. More than a few invalid words mean another encoding."""
    places = first_few([f"{row + 1:,}" for row in rows.tolist()])
    found = f"{len(rows):,} of {counted(total, 'word')} (number {places})"
    if len(rows) > max(_FEW_WORDS, _FEW_SHARE * total) or 2 * len(rows) >= total:
        raise InputError(f"{path}: not {encoding} text, in {found}. {encoding_remedy(path, 'cp1252')}.")
    return f"Skipped in {path.name}, as not valid {encoding}: {found}."


def _read(path: Path, encoding: str) -> tuple[list[str], Array, Subwords | None]:
    with open_file(path, "rb") as stream:
        start = stream.read(_SNIFFED_BYTES)
    is_fasttext = start.startswith(_FASTTEXT_MAGIC)
    is_binary_word2vec = _WORD2VEC_HEADER.match(start) and _CONTROL_BYTE.search(start)
    if not is_fasttext and not is_binary_word2vec:
        return *_read_text(path, encoding), None
    if is_fasttext and codecs.lookup(encoding).name != "utf-8":
        raise InputError(f"{path}: fastText's binary files are always in UTF-8. Leave out its --encoding.")
    with extra("embed", f"{path} is a binary file of vectors"):
        from gensim.models import KeyedVectors
        from gensim.models.fasttext import load_facebook_vectors
    name = str(path.absolute())  # so that gensim cannot take it for an address
    try:
        if is_fasttext:
            loaded = load_facebook_vectors(name)
        else:
            loaded = KeyedVectors.load_word2vec_format(
                name, binary=True, encoding=encoding, unicode_errors="surrogateescape"
            )
    except (ValueError, EOFError, AssertionError, NotImplementedError, struct.error) as error:
        raise InputError(f"{path}: these vectors cannot be read ({error}). Check that the file is whole.") from None
    has_subwords = is_fasttext and loaded.bucket
    subwords = Subwords(loaded.vectors_ngrams.astype(np.float16), loaded.min_n, loaded.max_n) if has_subwords else None
    return loaded.index_to_key, _unit(loaded.vectors).astype(np.float16), subwords


def _read_text(path: Path, encoding: str) -> tuple[list[str], Array]:
    """A word and its numbers on each line. word2vec and fastText have a first line with the sizes."""
    words: list[str] = []
    rows = []
    promised = None  # the number of words, according to the first line
    width = 0
    for line_number, line in enumerate(Lines(path, encoding, of_any_size=True, errors="surrogateescape"), 1):
        cells = line.strip("\ufeff\r\n \t").replace("\t", " ").split(" ")
        if not width and len(cells) == 2 and all(map(str.isdigit, cells)):
            promised, width = map(int, cells)
        elif cells != [""]:
            width = width or max(len(cells) - 1, 1)
            rows.append(_numbers(cells, width, path, line_number))
            words.append("_".join(cells[:-width]))
    if not words or promised not in (None, len(words)):
        cause = counted(len(words), "vector")
        if promised:
            cause += f" where its first line says {promised:,}"
        raise InputError(f"{path}: {cause}. Check that the file is whole.")
    return words, np.array(rows)


def _numbers(cells: list[str], width: int, path: Path, line: int) -> Array:
    try:
        vector = np.array(cells[-width:], np.float32)
        if len(cells) <= width or not np.isfinite(vector).all() or (len(cells) > width + 1 and _is_number(cells[1])):
            raise ValueError
    except ValueError:
        cause = f"not a word with {width} numbers"
        raise MalformedLine(path, line, cause, "Separate them with spaces, or delete the line") from None
    return _unit(vector).astype(np.float16)


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"-?\d+\.\d+(e[-+]?\d+)?", cell))


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _fnv(text: str) -> int:
    """FNV-1a over signed bytes, as fastText has it."""
    key = _FNV_OFFSET_BASIS
    for byte in text.encode():
        sign_extended = byte | 0xFFFFFF00 if byte > 127 else byte
        key = ((key ^ sign_extended) * _FNV_PRIME) & 0xFFFFFFFF
    return key
