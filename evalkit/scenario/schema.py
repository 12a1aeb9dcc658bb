"""What a scenario's TOML may say."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from evalkit.contract import TASKS, Adapter, Task
from evalkit.corpora.maps import read_toml
from evalkit.support.errors import InputError, unknown
from evalkit.training import registry

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob("*.toml"))}
DEFAULT_TASKS: tuple[Task, ...] = ("pos", "joint", "lemma")


def _as_list(value: Any) -> Any:
    items = [value] if isinstance(value, str | Path) else value
    return [str(item) for item in dict.fromkeys(items)] if isinstance(items, list | tuple) else items


def _one_of(kind: str, valid: tuple[str, ...]) -> BeforeValidator:
    def check(name: Any) -> Any:
        if str(name).lower() not in valid:
            raise ValueError(unknown(kind, str(name), valid))
        return name.lower()

    return BeforeValidator(check)


Names = Annotated[list[str], BeforeValidator(_as_list)]
Tasks = Annotated[list[Annotated[Task, _one_of("task", TASKS)]], BeforeValidator(_as_list), Field(min_length=1)]
Split = Annotated[Literal["random", "kfold", "document"], _one_of("split", ("random", "kfold", "document"))]
Pos = Annotated[Literal["upos", "xpos"], _one_of("POS column", ("upos", "xpos"))]


class _Table(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, table: Any) -> Any:
        for key in table if isinstance(table, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return table


class _Readable(_Table):
    format: str | None = None
    columns: list[str] | None = None
    encoding: str | None = None


class CorpusSettings(_Readable):
    path: Names = Field(min_length=1)
    map: Names = []
    """Maps for this corpus alone, applied as it is read."""


class EvaluationSettings(_Table):
    corpus: Names = []
    train: Names = []
    test: Names = []
    development: Names = []
    folds: int | None = Field(None, ge=1, le=1000)
    split: Split | None = None
    tasks: Tasks | None = None
    features: Names | None = None
    map: Names = []
    score_map: Names = []


class Scenario(EvaluationSettings, _Readable):
    """An evaluation's keys may also stand at the top, where they hold for every evaluation."""

    title: str = ""
    note: str = ""
    pos: Pos | None = None
    seed: int = Field(0, ge=0, lt=2**32)
    systems: Names | None = None
    plugins: Names = []
    predictions: dict[str, Path] = {}
    options: dict[str, dict[str, Any]] = {}
    sweeps: dict[str, dict[str, Any]] = {}
    lexicons: Names = []
    vectors: Path | None = None
    spelling: Names = []
    budget: float | str | None = None
    least_speed: float | None = None
    corpora: dict[str, CorpusSettings] = {}
    maps: dict[str, dict[str, Any]] = {}
    evaluations: list[EvaluationSettings] = []
    folder: Path = Path()
    """What paths are relative to; itself relative to the scenario's file."""

    @classmethod
    def load(cls, source: str | Path | None = None, /, **overrides: Any) -> Self:
        """A built-in scenario, a TOML file or none, with the overrides that are not None."""
        path = _locate(str(source)) if source else None
        table = read_toml(path) if path else {}
        cls._validated(table, f"{path}: ")
        given = {key: value for key, value in overrides.items() if value not in (None, (), [], {})}
        if path:  # a file's paths are relative to it, and the caller's to the working folder
            given |= {key: _anchored(given[key]) for key in given.keys() & _PATHS}
            if "vectors" in given:
                given["vectors"] = Path(given["vectors"]).absolute()
            if "predictions" in given:
                given["predictions"] = {name: Path(file).absolute() for name, file in given["predictions"].items()}
            table.setdefault("title", path.stem)
        if given.keys() & {"corpus", "train", "test"}:
            table = {k: v for k, v in table.items() if k not in ("corpus", "train", "test", "evaluations")}
        for evaluation in table.get("evaluations", ()):
            for key in given:
                evaluation.pop(key, None)
        scenario = cls._validated(table | given, "")
        scenario.folder = (path.parent if path else Path()) / scenario.folder
        return scenario

    @property
    def plugin_files(self) -> list[Path]:
        return [(self.folder / file).absolute() for file in self.plugins]

    def system(self, name: str, options: Mapping[str, Any] | None = None) -> Adapter:
        """With the scenario's options for it, and these on top."""
        tables = {**self.options, name: {**self.options.get(name, {}), **options}} if options else self.options
        shared = {key: value for key in FOR_ALL_SYSTEMS if (value := getattr(self, key))}
        return registry.build(name, tables, self.folder, **shared)

    def each_evaluation(self) -> list[EvaluationSettings]:
        shared = self.model_dump(include=set(EvaluationSettings.model_fields))
        own = [evaluation.model_dump(exclude_unset=True) for evaluation in self.evaluations] or [{}]
        return [EvaluationSettings(**shared | table) for table in own]

    @classmethod
    def _validated(cls, table: Mapping[str, Any], where: str) -> Self:
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(str(part) for part in first["loc"])
            message = first["msg"].removeprefix("Value error, ").removesuffix(".")
            raise InputError(f"{where}{key + ': ' if key else ''}{message}.") from None


_PATHS = {"corpus", "train", "test", "development", "map", "score_map", "plugins", "lexicons"}
FOR_ALL_SYSTEMS = ("lexicons", "vectors", "spelling", "budget", "least_speed")


def _anchored(names: Any) -> list[str]:
    return [str(Path(name).absolute()) if Path(name).exists() else name for name in _as_list(names)]


def _locate(source: str) -> Path:
    if Path(source).is_file():
        return Path(source)
    if source not in BUILT_IN:
        raise unknown("scenario or file", source, BUILT_IN)
    return BUILT_IN[source]
