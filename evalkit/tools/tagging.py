"""Annotates a file or a folder with a saved model. A folder goes on from what an earlier command has written."""

import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import IO

from evalkit.corpora.files import open_output
from evalkit.corpora.folders import Listing, list_sources
from evalkit.corpora.read_options import ReadOptions
from evalkit.support.errors import InputError
from evalkit.support.garbage import collecting_rarely
from evalkit.support.output import Output
from evalkit.tools.annotator import ReviewRow, Tagged
from evalkit.tools.destinations import Destination, Destinations, delete_leftovers, destinations_in
from evalkit.tools.file_jobs import AnnotatorSettings, FileJob, Writer
from evalkit.tools.output_formats import names_a_file, output_format, written_format
from evalkit.tools.review import SavedRows, write_review

_REPORT_EVERY = 30  # seconds
_MOST_FAR = 0.25  # of the words


@dataclass
class Summary(Tagged):
    """What the model met in the files that one command annotated."""

    skipped: list[Path] = field(default_factory=list)
    """The inputs whose output was up to date. Their words are not counted."""

    @property
    def is_far(self) -> bool:
        """Whether the confidences cannot be relied on. In any domain, a few short files are far."""
        return self.far_words > _MOST_FAR * self.words

    def add(self, other: Tagged) -> None:
        """Add the counts of one file."""
        self.words += other.words
        self.oov_words += other.oov_words
        self.far_words += other.far_words
        self.unseen += other.unseen
        self.replaced += other.replaced
        self.kept += other.kept
        self.corrected += other.corrected
        self.corrected_sentences |= other.corrected_sentences
        self.left_empty += other.left_empty


class Tagging:
    """One command: a model, and the file or folder `path` that it annotates, here or on a scheduler's workers."""

    def __init__(
        self,
        model: PathLike[str] | str,
        plugins: Sequence[Path],
        path: Path,
        settings: AnnotatorSettings,
        scheduler: str | None,
        progress: Callable[[str], None],
    ) -> None:
        self._plugins, self._path, self._settings = plugins, path, settings
        self._scheduler, self._progress = scheduler, progress
        self._annotator = (settings.for_client() if scheduler else settings).open(model, plugins, path)
        self._summary = Summary(self._annotator.tagged.predicted)

    @collecting_rarely()
    def into(
        self,
        output: Path | IO[bytes],
        options: ReadOptions,
        *,
        to: str | None,
        review: Path | None,
        corrected: Listing,
        force: bool,
    ) -> Summary:
        """A file into a file or a stream, or a folder into a folder. `corrected` lists the files of the corrections."""
        jobs = self._jobs(output if isinstance(output, Path) else None, options, to)
        sources = [*(job.source for job in jobs), *corrected.sources]
        inputs = [*(source.path for source in sources), *self._annotator.model.files, *self._plugins]
        files = Destinations(door := Output(inputs, force=force))
        if not isinstance(output, Path):
            door.check_stream(output)
            files.check([], review)
            rows = self._tag_file(jobs[0], output)
        elif self._path.is_dir():
            destinations = destinations_in(output, self._path, jobs)
            files.check(destinations, review)
            delete_leftovers(destinations)
            rows = self._tag_folder(jobs, destinations, files)
        else:
            target = destinations_in(output, self._path, jobs)[0] if output.is_dir() else Destination(output, False)
            files.check([target], review)
            with files.writing(target) as file, open_output(file, target.path, jobs[0].suffix) as stream:
                rows = self._tag_file(jobs[0], stream)
        if review:
            with files.writing(Destination(review, is_derived=True)) as file:
                write_review(rows, file)
        if corrections := self._settings.corrections:
            self._summary.notes += [*corrections.notes, *corrections.notes_on_unwritten(self._summary.predicted)]
            if not self._summary.skipped:  # their sentences were not looked for
                self._summary.notes += corrections.notes_on_missing(self._summary.corrected_sentences)
        return self._summary

    def _jobs(self, output: Path | None, options: ReadOptions, to: str | None) -> list[FileJob]:
        path, wanted = self._path, written_format(to) if to else None
        if path.is_dir():
            _check_output_folder(path, output)
        inside = output if output and output.resolve().is_relative_to(path.resolve()) else None
        listing = list_sources(path, options, allow_text=True, outside=inside)
        self._summary.notes = listing.notes
        root, in_folder = path if path.is_dir() else path.parent, path.is_dir() or bool(output and output.is_dir())
        return [
            FileJob(
                source,
                str(source.path.relative_to(root)),
                output_format(source, self._annotator.fields, wanted, output, in_folder=in_folder),
            )
            for source in listing.sources
        ]

    def _tag_file(self, job: FileJob, stream: IO[bytes]) -> Iterable[ReviewRow]:
        [(_, write)] = self._run([job])
        self._summary.add(tagged := write(stream))
        return tagged.review_rows

    def _tag_folder(
        self, jobs: list[FileJob], destinations: list[Destination], files: Destinations
    ) -> Iterable[ReviewRow]:
        """Write the outputs that are not up to date. The rows of the review are those of all the files."""
        reviews, version = self._settings.reviews, self._settings.version(self._annotator.model, self._plugins)
        waiting, outputs = [], {}
        for job, target in zip(jobs, destinations, strict=True):
            wanted = job.version(version)
            if files.has(target, wanted) and (not reviews or SavedRows(target.path).has(wanted)):
                self._summary.skipped.append(job.source.path)
            else:
                waiting.append(job)
                outputs[job.name] = target, wanted
        reported_at = time.monotonic()
        with closing(self._run(waiting)) as ended:
            for number, (job, write) in enumerate(ended, 1):
                target, wanted = outputs[job.name]
                with files.writing(target, wanted) as file, open_output(file, target.path, job.suffix) as stream:
                    self._summary.add(tagged := write(stream))
                    if reviews:
                        SavedRows(target.path).save(wanted, tagged.review_rows)
                if time.monotonic() - reported_at > _REPORT_EVERY:
                    self._progress(f"{number:,} of {len(waiting):,} files are done.")
                    reported_at = time.monotonic()
        return (row for target in destinations for row in SavedRows(target.path))

    def _run(self, jobs: list[FileJob]) -> Generator[tuple[FileJob, Writer], None, None]:
        """Each job with the writer of its output, in any order."""
        self._summary.files += [(job.source.path, job.source.format.name) for job in jobs]
        if self._scheduler and jobs:
            from evalkit.tools.cluster_tagging import on_cluster  # it needs an extra

            yield from on_cluster(jobs, self._scheduler, self._annotator, self._settings, self._plugins, self._progress)
        else:
            yield from ((job, partial(job.write, self._annotator)) for job in jobs)


def _check_output_folder(path: Path, output: Path | None) -> None:
    if not output or (output.exists() and not output.is_dir()):
        raise InputError(f"{path} is a folder, so name a folder for the output, with -o.")
    if not output.exists() and names_a_file(output):
        raise InputError(
            f"{path} is a folder, and {output} is named like one file. Name a folder, and give --to FORMAT."
        )
    if output.resolve() == path.resolve():
        raise InputError(f"the output would replace the files in {path}. Name another folder.")
