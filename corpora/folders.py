"""Which files a path stands for. Each file that is passed over is named, with the reason."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from evalkit.corpora.archives import ZipPath, archive_at, entered
from evalkit.corpora.files import content_suffix, packing_of, stem_of, suffix_of
from evalkit.corpora.formats import FORMATS, Source
from evalkit.corpora.formats.base import NotACorpus
from evalkit.corpora.formats.foreign import ForeignFile
from evalkit.corpora.read_options import ReadOptions
from evalkit.support.errors import InputError
from evalkit.support.ledger import LEDGER, Ledger, is_uncorrected
from evalkit.support.paths import cache_folder
from evalkit.support.wording import counted, first_few

MODEL_DESCRIPTION = "evalkit-model.json"
ROLES = ("train", "dev", "test")
_MAYBE_CORPORA = {".txt", ".xml", ".json", ".tab", ".tt", ".tagged", ".text", ".xlsx", ".xlsm", ""}
"""In a folder, files with these suffixes count only if they look like corpora."""
_CORPORA = {suffix for format in FORMATS for suffix in format.suffixes} - _MAYBE_CORPORA
_ABOUT_THE_CORPUS = re.compile(r"(readme|licen[cs]e|copying|changelog|contributing|citation)\b", re.IGNORECASE)
_HIDDEN = (".", "~$", "__MACOSX", "not-to-release")
NOT_CORRECTED = "Not corrected yet, so a model's errors count as right, and scores on it mean nothing"


@dataclass
class Listing:
    """What a path stands for: the files to read, and those that are passed over."""

    sources: list[Source] = field(default_factory=list)
    passed_over: dict[str, list[Path]] = field(default_factory=dict)
    """The files that are not read, by the reason."""
    uncorrected: list[Path] = field(default_factory=list)
    """Those of the sources that hold only a model's annotation, though they are taken as gold."""

    @classmethod
    def join(cls, listings: Iterable["Listing"]) -> "Listing":
        """The listing of several paths together."""
        joined = cls()
        for listing in listings:
            joined.sources += listing.sources
            joined.uncorrected += listing.uncorrected
            for reason, files in listing.passed_over.items():
                joined.pass_over(reason, *files)
        return joined

    def pass_over(self, reason: str, *files: Path) -> None:
        """Note files that are not read."""
        if files:
            self.passed_over.setdefault(reason, []).extend(files)

    @property
    def notes(self) -> list[str]:
        passed_over = [
            f"Passed over {counted(len(files), 'file')} ({reason}): {first_few([str(file) for file in files])}."
            for reason, files in self.passed_over.items()
        ]
        by_note: dict[str, list[str]] = {}
        for source in self.sources:
            if source.format.note:
                by_note.setdefault(source.format.note, []).append(str(source.path))
        if self.uncorrected:
            by_note[NOT_CORRECTED] = list(map(str, self.uncorrected))
        return passed_over + [f"{note}: {first_few(files)}." for note, files in by_note.items()]


def list_sources(
    path: Path,
    options: ReadOptions | None = None,
    role: str | None = None,
    *,
    allow_text: bool = False,
    outside: Path | None = None,
) -> Listing:
    """A file, or the corpus files in and below a folder.

    With a `role` such as `train`, a folder that is split into parts stands for that part. With `allow_text`, text
    without annotation counts too. Files below the folder `outside` are left out.
    """
    path, options, listing = entered(path), options or ReadOptions(), Listing()
    if not path.is_dir():
        return Listing([Source.of(corpus_files(path)[0], options, allow_text=allow_text)])
    files = corpus_files(path, listing)
    if outside:
        inside = [file for file in files if file.parent.resolve().is_relative_to(outside.resolve())]
        listing.pass_over("in the folder for the output", *inside)
        files = sorted(set(files) - set(inside))
    if role and (part := parts_of(files, path).get(role)):
        in_other_parts = {file for other in parts_of(files, path).values() for file in other}
        listing.pass_over("in none of the folder's parts train, dev and test", *sorted(set(files) - in_other_parts))
        files = part
    surely_corpora = {file.with_name(stem_of(file)) for file in files if content_suffix(file) in _CORPORA}
    errors = []
    for file in files:
        try:
            listing.sources.append(_source_in_folder(file, options, allow_text))
        except ForeignFile as error:
            listing.pass_over(error.kind, file)
            errors.append(str(error))
        except InputError as error:
            suffix = content_suffix(file)
            # Releases often have the plain text beside the corpus, as x.txt beside x.conllu.
            is_beside_corpus = file.with_name(stem_of(file)) in surely_corpora
            if suffix in _CORPORA or not (isinstance(error, NotACorpus) or suffix in ("", ".json") or is_beside_corpus):
                raise
            listing.pass_over("no corpus that evalkit can read", file)
            errors.append(str(error))
    if not listing.sources:
        raise InputError("\n".join([f"{path}: no corpus files in this folder.", *listing.notes, *errors[:1]]))
    return listing


def corpus_files(path: Path, listing: Listing | None = None) -> list[Path]:
    """A file, or the files in and below a folder whose names a corpus could have. `listing` gets the others."""
    path = entered(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if not path.is_dir():
        return [path]
    listing, files = listing or Listing(), []
    everything = _everything_below(path, listing)
    output = _runs_and_models(everything)
    for file in everything:
        is_hidden = any(part.startswith(_HIDDEN) for part in file.relative_to(path).parts)
        if is_hidden:
            if suffix_of(file) in _CORPORA and not file.name.startswith("._"):  # those hold macOS's icons
                listing.pass_over("hidden, or not to be released", file)
        elif file.is_symlink() and not file.is_file():
            listing.pass_over("a link in an archive" if _is_member(file) else "a link to a folder or to nothing", file)
        elif file in output:
            listing.pass_over("part of a run or a model", file)
        elif file.is_file() and is_corpus_name(file):
            files.append(file)
        elif file.is_file():
            listing.pass_over("not named like a corpus", file)
    if not files:
        endings = ", ".join(sorted(filter(None, _CORPORA | _MAYBE_CORPORA)))
        remedy = f"Name a file, or end their names in {endings}."
        raise InputError(" ".join([f"{path}: no corpus files in this folder.", *listing.notes, remedy]))
    return files


def _everything_below(folder: Path, listing: Listing) -> list[Path]:
    """A zip archive with several files counts as a subfolder."""
    everything: list[Path] = []
    for path in sorted(folder.rglob("*")):
        try:
            archive = archive_at(path)
        except InputError:
            if suffix_of(path) in _CORPORA and not path.name.startswith(_HIDDEN):
                raise
            listing.pass_over("a zip archive that cannot be read; name it alone to learn why", path)
            continue
        everything += sorted(entered(path).rglob("*")) if archive and not archive.only_file else [path]
    return everything


def _is_member(file: Path) -> bool:
    return isinstance(file, ZipPath) and not os.path.lexists(file)


def is_corpus_name(path: Path) -> bool:
    """Whether a file of this name could be a corpus."""
    suffix = content_suffix(path)
    return suffix in _CORPORA or (suffix in _MAYBE_CORPORA and not _ABOUT_THE_CORPUS.match(path.name))


def parts_of(files: Sequence[Path], folder: Path) -> dict[str, list[Path]]:
    """The files of each role, if the folder is split into `train`, `dev` and `test`. Else none.

    One story called `the-night-train` among twelve is no split. So a file or a subfolder must be called just `train` or
    `test`, or two names must differ in that word alone, or half of the files must have such a word.
    """
    parts: dict[str, list[Path]] = {}
    roles_by_rest: dict[str, set[str]] = {}
    is_plain = False
    if files and packing_of(folder) == ".zip":  # a zipped folder's own name says nothing about its files
        tops = {folder.joinpath(*file.relative_to(folder).parts[:1]) for file in files}
        folder = top if len(tops) == 1 and (top := tops.pop()).is_dir() else folder
    for file in files if folder.is_dir() else ():
        name = file.relative_to(folder).with_name(stem_of(file)).as_posix().lower()
        words = re.findall(r"[^\W\d_]+", name)
        for role in set(words) & set(ROLES):
            parts.setdefault(role, []).append(file)
            roles_by_rest.setdefault(name.replace(role, ""), set()).add(role)
            is_plain |= any(re.findall(r"[^\W\d_]+", piece) == [role] for piece in name.split("/"))
    in_parts = {file for part in parts.values() for file in part}
    has_pair = any(len(roles) > 1 for roles in roles_by_rest.values())
    return parts if is_plain or has_pair or 2 * len(in_parts) >= len(files) else {}


def without_predictions(listing: Listing) -> Listing:
    """What `evalkit tag` or `select` wrote is no gold, until someone has edited it."""
    ledger_of, files = cache(Ledger.in_cache), [source.path for source in listing.sources]
    predicted = {file for file in files if ledger_of(file.parent).is_unedited(file.name) or is_uncorrected(file)}
    if len(predicted) == len(files):  # then the user means them
        return replace(listing, uncorrected=files)
    kept = Listing.join(
        [replace(listing, sources=[source for source in listing.sources if source.path not in predicted])]
    )
    kept.pass_over("unedited output of evalkit tag or select", *sorted(predicted))
    return kept


def _source_in_folder(file: Path, options: ReadOptions, allow_text: bool) -> Source:
    """A format that is named for the whole folder does not make a corpus of its notes and indexes."""
    source = Source.of(file, options, allow_text=allow_text)
    if source.options.format and content_suffix(file) in _MAYBE_CORPORA:
        try:
            next(source.sentences(), None)
        except InputError:
            Source.of(file, ReadOptions(encoding=source.options.encoding))  # raises NotACorpus for plain text
    return source


def _runs_and_models(files: Sequence[Path]) -> set[Path]:
    """What a run wrote inside a corpus's folder must not come back as training data."""
    runs = [file.parents[1] for file in files if file.name == Path(LEDGER).name and file.match(LEDGER)]
    output = {run / name for run in runs for name in Ledger.inside(run).entries}
    descriptions = [file for file in files if file.name == MODEL_DESCRIPTION]  # they would pass for JSON lines
    output.update(descriptions)
    stores = [*(run / "data" for run in runs), *(file.parent for file in descriptions)]
    stores += [file for file in files if file.name == "store" and file.resolve().parent == cache_folder()]
    entries = {file for file in files if re.fullmatch("[0-9a-f]{32}", file.name) and file.parent.parent in stores}
    return output | {run / LEDGER for run in runs} | entries | {file for file in files if file.parent in entries}
