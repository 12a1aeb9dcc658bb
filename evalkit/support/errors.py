"""Errors that the user can mend."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from evalkit.support.wording import listing


class InputError(Exception):
    """Bad input. The message gives the cause and the remedy."""


class MalformedLine(InputError):
    """Bad input at a known line of a file."""

    def __init__(self, path: Path, line: int, cause: str, remedy: str) -> None:
        super().__init__(path, line, cause, remedy)
        self.path, self.line, self.problem = path, line, f"{cause}. {remedy}."

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.problem}"


class PastLimit(MalformedLine):
    """Nothing after this line can be read."""


class FilesInUse(InputError):
    """Files that could not be replaced or deleted. Windows refuses both while a program such as Excel has them open."""

    def __init__(self, paths: Sequence[Path], finished: Path | None = None) -> None:
        """`finished` is the folder in which all else was written, if the command went on without these files."""
        super().__init__(paths, finished)
        self.paths, self.finished = paths, finished

    def __str__(self) -> str:
        they_are, them = ("it is", "it") if len(self.paths) == 1 else ("they are", "them")
        rest = "Everything else was written. " if self.finished else ""
        return (
            f"{listing([str(path) for path in self.paths])} could not be replaced, probably because {they_are} open in "
            f"another program, such as Excel. {rest}Close {them}, and repeat the command."
        )


class UnreliableConfidence(UserWarning):
    """A model has annotated a text that is far from the data that it was calibrated on."""

    def __str__(self) -> str:
        return (
            "The text is far from the data that the model was trained and calibrated on, so its confidences cannot be "
            "relied on. Annotate a sample (evalkit select --random), and give it as the last --train."
        )


@contextmanager
def as_in_use(path: Path) -> Iterator[None]:
    """Around an access to an earlier output, which Windows denies while another program has it open."""
    try:
        yield
    except PermissionError:
        if not path.exists():
            raise
        raise FilesInUse([path]) from None


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """Refuse a name, and offer the nearest valid one."""
    spelling = {choice.lower(): choice for choice in valid}
    if not spelling:
        return InputError(f"unknown {kind} {name!r}: there are none to choose from.")
    nearest = get_close_matches(name.lower(), spelling, n=1, cutoff=0)[0]
    choices = ", ".join(sorted(spelling.values()))
    return InputError(f"unknown {kind} {name!r}. Did you mean {spelling[nearest]!r}? Valid: {choices}.")


@contextmanager
def blaming(system: str) -> Iterator[None]:
    """Whatever goes wrong inside a system, which may be a plug-in, becomes one error that names it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{system} failed: {type(error).__name__}: {error}") from error


@contextmanager
def as_damage(path: Path, remedy: str) -> Iterator[None]:
    """Around the reading of a file that evalkit wrote. Whatever goes wrong there becomes one error."""
    try:
        yield
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"{path} is damaged ({cause}). {remedy}.") from None


@contextmanager
def extra(name: str, why: str) -> Iterator[None]:
    """Around the imports that only an extra provides."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'{why}, which needs {error.name}. Install the extra: pip install ".[{name}]" in evalkit\'s checkout, '
            f'or pip install "evalkit[{name}] @ git+URL".'
        ) from None
