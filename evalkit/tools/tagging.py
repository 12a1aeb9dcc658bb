"""Annotates a file or a folder with a saved model."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO

from evalkit.corpora.files import open_output
from evalkit.corpora.folders import list_sources
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.table.converting import FileOfTables
from evalkit.corpora.read_options import ReadOptions
from evalkit.support.errors import InputError
from evalkit.support.garbage import collecting_rarely
from evalkit.support.output import Output
from evalkit.support.spreadsheets import as_csv
from evalkit.tools.annotator import Annotator, Tagged
from evalkit.tools.destinations import Destination, Destinations, destinations_in
from evalkit.tools.output_formats import OutputFormat, names_a_file, output_format, written_format


@collecting_rarely()
def tag(
    annotator: Annotator,
    path: Path,
    output: Path | IO[bytes],
    options: ReadOptions,
    *,
    to: str | None,
    review: Path | None,
    force: bool,
    plugins: Sequence[Path],
) -> Tagged:
    """A file into a file or a stream, or a folder into a folder."""
    wanted, named = written_format(to) if to else None, output if isinstance(output, Path) else None
    if path.is_dir() and not (named and (named.is_dir() or not named.exists())):
        raise InputError(f"{path} is a folder, so name a folder for the output, with -o.")
    if path.is_dir() and named and not named.exists() and names_a_file(named):
        raise InputError(
            f"{path} is a folder, and {named} is named like one file. Name a folder, and give --to FORMAT."
        )
    if path.is_dir() and named and named.resolve() == path.resolve():
        raise InputError(f"the output would replace the files in {path}. Name another folder.")
    inside = named if named and named.resolve().is_relative_to(path.resolve()) else None
    listing = list_sources(path, options, allow_text=True, outside=inside)
    sources, annotator.tagged.notes = listing.sources, listing.notes
    in_folder = path.is_dir() or bool(named and named.is_dir())
    formats = [output_format(source, annotator.fields, wanted, named, in_folder=in_folder) for source in sources]
    door = Output([*(source.path for source in sources), *annotator.model.files, *plugins], force=force)
    files = Destinations(door)
    if isinstance(output, Path):
        names = [format.name_for(source) for source, format in zip(sources, formats, strict=True)]
        destinations = destinations_in(output, path, sources, names) if in_folder else [Destination(output, False)]
        files.check(destinations, review)
        for source, format, (target, _) in zip(sources, formats, destinations, strict=True):
            with files.writing(target) as file, open_output(file, target, format.suffix_for(source)) as stream:
                _write(annotator, source, format, stream)
    else:
        door.check_stream(output)
        files.check([], review)
        _write(annotator, sources[0], formats[0], output)
    if review:
        with files.writing(review) as file:
            file.write_text(as_csv(annotator.tagged.review), encoding="utf-8")
    return annotator.tagged


def _write(annotator: Annotator, source: Source, format: OutputFormat, stream: IO[bytes]) -> None:
    own = source.format
    is_guessed = isinstance(own, FileOfTables) and any(table.is_guessed for table in own.tables)
    stays_a_table = isinstance(format.format, FileOfTables)
    try:
        format.write(annotator.annotate(source, has_guessed_columns=is_guessed and stays_a_table), stream)
    except UnicodeEncodeError as error:
        raise InputError(f"a prediction cannot be written in {error.encoding}. Save {source.path} as UTF-8.") from None
