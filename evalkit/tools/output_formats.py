"""In which format `evalkit tag` writes each input."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

from evalkit.corpora.files import content_suffix, packing_of, stem_of, suffix_of
from evalkit.corpora.formats import FORMATS, Source
from evalkit.corpora.formats.base import Annotated, Format
from evalkit.corpora.formats.conll import CONLLU, Conll
from evalkit.support.errors import InputError, unknown

_WRITTEN = [format for format in FORMATS if format.can_write]


class OutputFormat(NamedTuple):
    """How one input is written."""

    format: Format
    is_own: bool
    """Whether the input comes back as it is, with the annotation added."""

    def suffix_for(self, source: Source) -> str:
        """The suffix that its output should have."""
        return content_suffix(source.path) if self.is_own else self.format.suffixes[0]

    def name_for(self, source: Source) -> str:
        """The name of its output in a folder."""
        return source.path.name if self.is_own else stem_of(source.path) + self.suffix_for(source)

    def write(self, annotated: Annotated, stream: IO[bytes]) -> None:
        """Write the annotated input to a stream."""
        (annotated.format.write_back if self.is_own else self.format.write)(annotated, stream)


def written_format(name: str) -> Format:
    """The format that `--to` calls so, by a name or a suffix. One that is not written is refused."""
    by_name = {alias: format for format in _WRITTEN for alias in (*format.aliases, format.suffixes[0][1:])}
    if name.lower() not in by_name:
        raise unknown("format to write", name, by_name)
    return by_name[name.lower()]


def names_a_file(output: Path) -> bool:
    """Whether a name promises a format or an archive."""
    return bool(packing_of(output)) or any(suffix_of(output) in format.suffixes for format in _WRITTEN)


def format_of_name(output: Path | None) -> Format | None:
    """The format that a file's suffix promises. A spreadsheet that is not written is refused."""
    suffix = suffix_of(output) if output else ""
    if suffix in (".xls", ".ods"):
        raise InputError(f"{output}: evalkit does not write {suffix} files. End the name in .xlsx.")
    return next((format for format in _WRITTEN if suffix in format.suffixes), None)


def output_format(
    source: Source, fields: Sequence[str], to: Format | None, output: Path | None, *, in_folder: bool
) -> OutputFormat:
    """`to` decides, and else the suffix of `output`. In a folder a file keeps its own format. Where nothing decides, a
    CoNLL file comes back as it is, and any other as CoNLL-U."""
    own, suffix = source.format, suffix_of(output) if output else ""
    if to:
        wanted, keeps_own = to, to.includes(own)
    elif in_folder:
        wanted, keeps_own = CONLLU, True
    else:
        named = format_of_name(output)
        has_same_suffix = bool(suffix) and suffix == content_suffix(source.path)
        wanted = named or CONLLU
        keeps_own = has_same_suffix or (named.includes(own) if named else isinstance(own, Conll))
    return OutputFormat(own, True) if keeps_own and own.can_write_back(fields) else OutputFormat(wanted, False)
