"""What a scenario's TOML may say: the settings of `evalkit run`, and the tables that only a file can hold."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, create_model, field_validator, model_validator

from evalkit.adapters.composite import throughout
from evalkit.contract import TASKS, Adapter, Task
from evalkit.corpora import catalogue
from evalkit.corpora.maps import read_toml
from evalkit.corpora.read_options import OPTIONS, ReadOptions
from evalkit.resources import UsesLexicons
from evalkit.resources.encodings import by_content, named_encodings
from evalkit.scenario.settings import ReadSettings, RunSettings
from evalkit.support.errors import InputError, unknown
from evalkit.support.options import Option, declared_in, is_given, one_of, paths
from evalkit.training import registry

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob("*.toml"))}
DEFAULT_TASKS = (Task.POS, Task.JOINT, Task.LEMMA)
_OPTIONS = declared_in(RunSettings)
_RESOURCES = ("lexicons", "vectors")
FOR_ALL_SYSTEMS = [key for key, option in _OPTIONS.items() if option.scope == "systems"]


class _TomlTable(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, table: Any) -> Any:
        for key in table if isinstance(table, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return table


def _with_options(options: Mapping[str, Option]) -> Any:
    """A base class with a field for each option."""

    def field(option: Option) -> Any:
        parse = BeforeValidator(lambda value: None if value is None else option.parse(value))
        return Annotated[Any, parse], option.default

    return create_model("Options", __base__=_TomlTable, **{key: field(option) for key, option in options.items()})


_Reading: Any = _with_options(declared_in(ReadSettings))
_Evaluation: Any = _with_options({key: option for key, option in _OPTIONS.items() if option.scope == "evaluation"})
_Run: Any = _with_options({key: option for key, option in _OPTIONS.items() if option.scope != "evaluation"})


class CorpusSettings(_Reading):
    """A table under `corpora`: the files of one name, and how to read them."""

    path: Annotated[list[str], BeforeValidator(paths), Field(min_length=1)]
    map: Annotated[list[str], BeforeValidator(paths)] = Field([])
    """Maps for this corpus alone, applied as it is read."""


class EvaluationSettings(_Evaluation):
    """A table under `evaluations`."""

    @field_validator("tasks", check_fields=False)
    @classmethod
    def _known_tasks(cls, names: list[str] | None) -> list[Task] | None:
        if names == []:
            raise ValueError("give at least one task")
        return None if names is None else [Task(one_of("task", TASKS)(name)) for name in names]

    @property
    def corpus_names(self) -> list[str]:
        return [*self.corpus, *self.train, *self.development, *self.test]


class Scenario(EvaluationSettings, _Run):
    """An evaluation's keys may also stand at the top, where they hold for every evaluation."""

    title: str = ""
    note: str = ""
    options: dict[str, dict[str, Any]] = Field({})
    sweeps: dict[str, dict[str, Any]] = Field({})
    corpora: dict[str, CorpusSettings] = Field({})
    maps: dict[str, dict[str, Any]] = Field({})
    evaluations: list[EvaluationSettings] = Field([])
    folder: Path = Path()
    """What paths are relative to; itself relative to the scenario's file."""
    _file: Path | None = None

    @classmethod
    def load(cls, source: str | Path | None = None, /, **overrides: Any) -> Self:
        """A built-in scenario, a TOML file or none, with the overrides that are not None."""
        path = _locate(str(source)) if source else None
        table = read_toml(path) if path else {}
        cls._validated(table, f"{path}: ")
        given = {key: value for key, value in overrides.items() if is_given(value)}
        if path:  # a file's paths are relative to it, and the caller's to the working folder
            parsed = cls._validated(given, "")
            given |= {
                key: _anchored(getattr(parsed, key)) for key in given if key in _OPTIONS and _OPTIONS[key].is_path
            }
            table.setdefault("title", path.stem)
        if "corpus" in given or {"train", "test"} <= given.keys():  # they make an evaluation by themselves
            table = {
                key: value for key, value in table.items() if key not in ("corpus", "train", "test", "evaluations")
            }
        for evaluation in table.get("evaluations", ()):
            for key in given:
                evaluation.pop(key, None)
        scenario = cls._validated(table | given, "")
        scenario.folder, scenario._file = (path.parent if path else Path()) / scenario.folder, path
        return scenario

    @property
    def file(self) -> Path | None:
        return self._file

    @property
    def plugin_files(self) -> list[Path]:
        return [(self.folder / file).absolute() for file in self.plugins]

    def system(self, name: str, options: Mapping[str, Any] | None = None) -> Adapter:
        """The system of this name, with the scenario's options for it, and these on top."""
        tables = {**self.options, name: {**self.options.get(name, {}), **options}} if options else self.options
        shared = {key: value for key in FOR_ALL_SYSTEMS if (value := getattr(self, key))}
        system = registry.build(name, tables, self.folder, **shared)
        encodings = by_content(self.resource_encodings())

        def with_encodings(one: Adapter) -> Adapter:
            return replace(one, encodings=encodings) if isinstance(one, UsesLexicons) and one.resource_paths else one

        return throughout(system, with_encodings) if encodings else system

    def corpus_named(self, name: str) -> CorpusSettings:
        """Its table under `corpora`. Any other name is a path."""
        return self.corpora.get(name) or CorpusSettings(path=[name])

    def read_options(self) -> ReadOptions:
        """How to read its corpora, texts and resources."""
        names = [*(name for one in self.each_evaluation() for name in one.corpus_names), *self.unlabelled]
        aliases = {name: self.corpus_named(name).path for name in names}
        inputs = [*(path for paths in aliases.values() for path in paths), *self._resource_names()]
        return catalogue.read_options(self.model_dump(include=set(OPTIONS)), inputs, self.folder, aliases)

    def resource_encodings(self) -> dict[Path, str]:
        """For the files of its lexicons and vectors that the setting `encoding` names."""
        if not self.encoding:
            return {}
        return named_encodings(
            (catalogue.locate(name, self.folder) for name in self._resource_names()), self.read_options()
        )

    def _resource_names(self) -> list[str]:
        return list(_resources_in(self.model_dump(include={*_RESOURCES, "options", "sweeps"})))

    def each_evaluation(self) -> list[EvaluationSettings]:
        """The evaluations, each with the settings from the top that it does not override."""
        shared = self.model_dump(include=set(EvaluationSettings.model_fields))
        tables = [evaluation.model_dump(exclude_unset=True) for evaluation in self.evaluations] or [{}]
        return [EvaluationSettings(**shared | table) for table in tables]

    @classmethod
    def _validated(cls, table: Mapping[str, Any], where: str) -> Self:
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(str(part) for part in first["loc"])
            message = first["msg"].removeprefix("Value error, ").removesuffix(".")
            raise InputError(f"{where}{key + ': ' if key else ''}{message}.") from None


def _resources_in(value: Any, is_resource: bool = False) -> Iterator[str]:
    """The paths of lexicons and vectors in a table, at any depth."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _resources_in(item, key in _RESOURCES)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _resources_in(item, is_resource)
    elif is_resource and value:
        yield str(value)


def _anchored(value: Any) -> Any:
    """With each name that is a path from the working folder made absolute."""
    if isinstance(value, dict):
        return {name: _anchored(path) for name, path in value.items()}
    if isinstance(value, list):
        return [_anchored(name) for name in value]
    return str(Path(value).absolute()) if Path(value).exists() else value


def _locate(source: str) -> Path:
    if Path(source).is_file():
        return Path(source)
    if source not in BUILT_IN:
        raise unknown("scenario or file", source, BUILT_IN)
    return BUILT_IN[source]
