"""Trains word vectors of the survey's kinds. The text is streamed: memory grows only with the vocabulary."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from evalkit.corpora.formats import Source
from evalkit.embedding import dependencies, glove
from evalkit.embedding.settings import EmbeddingSettings
from evalkit.embedding.text import copy_text
from evalkit.support.arrays import Array
from evalkit.support.errors import InputError, extra
from evalkit.support.output import Output

_BUCKETS_PER_WORD = 8  # for fastText's character n-grams
_MOST_BUCKETS = 2_000_000  # fastText's default, which would make the file of a small text huge


def embed(
    sources: Sequence[Source], out: Path, settings: EmbeddingSettings, progress: Callable[[str], None], *, force: bool
) -> int:
    """Train vectors on the sources, write them to `out`, and return their number. `force` replaces a file."""
    output = Output((source.path for source in sources), force=force)
    output.check(out)
    if out.is_file() and not force:
        raise InputError(f"{out} exists. Choose another --out, or give --force to replace it.")
    if out.suffix == ".bin" and settings.kind != "fasttext":
        raise InputError(f"{out}: only fasttext writes a .bin file. End the name in .vec.")
    if out.suffix == ".gz":
        raise InputError(f"{out}: vectors are written plain. End the name in .vec.")
    with TemporaryDirectory() as scratch, output.writing(out) as file:
        if settings.kind in ("levy", "komninos"):
            return _write(*dependencies.train(sources, settings, Path(scratch), progress), file)
        if settings.kind == "glove":
            return _write(*glove.train(sources, settings, Path(scratch), progress), file)
        return _with_gensim(sources, settings, Path(scratch) / "text", file, progress)


def _with_gensim(
    sources: Sequence[Source], settings: EmbeddingSettings, text: Path, out: Path, progress: Callable[[str], None]
) -> int:
    with extra("embed", f"you asked for --kind {settings.kind}"):
        from gensim.models import FastText, Word2Vec
        from gensim.models.callbacks import CallbackAny2Vec
        from gensim.models.fasttext import save_facebook_model
        from gensim.models.word2vec import LineSentence
    words, counts = copy_text(sources, settings, text)
    epochs = iter(range(1, settings.epochs + 1))
    reporter = CallbackAny2Vec()
    reporter.on_epoch_end = lambda _: progress(f"epoch {next(epochs)}/{settings.epochs}")
    options = {
        "sentences": LineSentence(str(text)), "vector_size": settings.size, "window": settings.window,
        "min_count": settings.least_count, "sg": int(settings.kind != "cbow"), "epochs": settings.epochs,
        "seed": settings.seed, "workers": settings.jobs, "callbacks": [reporter],
    }  # fmt: skip
    progress(f"{len(words):,} words get a vector; they occur {counts.sum():,} times")
    if settings.kind == "fasttext":
        model = FastText(bucket=min(_BUCKETS_PER_WORD * len(words), _MOST_BUCKETS), **options)
    else:
        model = Word2Vec(**options)
    if out.suffix != ".bin":
        return _write(model.wv.index_to_key, model.wv.vectors, out)
    with out.open("wb") as stream:
        save_facebook_model(model, stream)
    return len(words)


def _write(words: Sequence[str], vectors: Array, path: Path) -> int:
    """word2vec's text format."""
    numbers = " %.5f" * vectors.shape[1] + "\n"
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{len(words)} {vectors.shape[1]}\n")
        file.writelines(word + numbers % tuple(vector.tolist()) for word, vector in zip(words, vectors, strict=True))
    return len(words)
