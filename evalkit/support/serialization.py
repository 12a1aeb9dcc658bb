"""Saves dataclasses as JSON, `.npy` and safetensors files. Loading them never runs code."""

import json
from dataclasses import fields, is_dataclass
from enum import EnumType
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
import safetensors.numpy

from evalkit.support.arrays import Array

State = TypeVar("State")
_LARGE = 2**15
_type_hints = cache(get_type_hints)


def save(state: object, folder: Path) -> None:
    """Fields may be arrays, JSON values, dataclasses or named tuples of those, and dicts of any one kind."""
    (folder / "state.json").write_text(json.dumps(_flatten(state, folder, "state")), encoding="utf-8")


def load(kind: type[State], folder: Path) -> State:
    """The inverse of `save`."""
    return _rebuild(kind, json.loads((folder / "state.json").read_text(encoding="utf-8")), folder, "state")


def _stored_names(kind: Any) -> dict[str, str]:
    """For a dataclass or a named tuple, the name under which each field is stored. Those names are part of the
    format, so a field that is renamed keeps its old one, as `field(metadata={"stored_as": "old"})`."""
    if is_dataclass(kind):
        return {field.name: field.metadata.get("stored_as", field.name) for field in fields(kind)}
    return {name: name for name in getattr(kind, "_fields", ())}


def _is_record(kind: Any) -> bool:
    return is_dataclass(kind) or hasattr(kind, "_fields")


def _flatten(value: Any, folder: Path, name: str) -> Any:
    if isinstance(value, np.ndarray) and value.size > _LARGE and 2 * np.count_nonzero(value) < value.size:
        np.save(folder / f"{name}.mask.npy", np.packbits(value != 0))  # hashed weights are mostly zeros
        np.save(folder / f"{name}.npy", value[value != 0], allow_pickle=False)
        return {"sparse": value.shape}
    if isinstance(value, np.ndarray):
        np.save(folder / f"{name}.npy", value, allow_pickle=False)
        return "npy"
    if isinstance(value, dict) and any(isinstance(item, np.ndarray) for item in value.values()):
        (folder / f"{name}.safetensors").write_bytes(safetensors.numpy.save(value))
        return "safetensors"
    if _is_record(type(value)):
        names = _stored_names(type(value)).items()
        return {stored: _flatten(getattr(value, field), folder, f"{name}.{stored}") for field, stored in names}
    if isinstance(value, dict) and _is_record(type(next(iter(value.values()), None))):
        return {key: _flatten(item, folder, f"{name}.{index}") for index, (key, item) in enumerate(value.items())}
    return value


def _rebuild(kind: Any, value: Any, folder: Path, name: str) -> Any:
    if value is None:
        return None
    if get_origin(kind) in (UnionType, Union):
        kind = get_args(kind)[0]
    if get_origin(kind) is dict and value == "safetensors":
        return safetensors.numpy.load_file(folder / f"{name}.safetensors")
    if (kind == Array or (get_origin(kind) or kind) is np.ndarray) and value != "npy":
        values = np.load(folder / f"{name}.npy", allow_pickle=False)
        array = np.zeros(value["sparse"], values.dtype)
        mask = np.unpackbits(np.load(folder / f"{name}.mask.npy"), count=array.size).view(bool)
        array.ravel()[np.flatnonzero(mask)] = values  # several times as fast as with the mask itself
        return array
    if value == "npy" and kind is not str:
        return np.load(folder / f"{name}.npy", allow_pickle=False)
    if _is_record(kind):
        kinds = _type_hints(kind)
        # A field that is newer than the file takes its default.
        names = {field: stored for field, stored in _stored_names(kind).items() if stored in value}
        return kind(
            **{
                field: _rebuild(kinds[field], value[stored], folder, f"{name}.{stored}")
                for field, stored in names.items()
            }
        )
    if get_origin(kind) is dict and _is_record(item_kind := get_args(kind)[1]):
        items = enumerate(value.items())
        return {
            _rebuild(get_args(kind)[0], key, folder, name): _rebuild(item_kind, item, folder, f"{name}.{index}")
            for index, (key, item) in items
        }
    if isinstance(kind, EnumType):
        return kind(value)
    if get_origin(kind) is list and isinstance(item_kind := get_args(kind)[0], EnumType):
        return [item_kind(item) for item in value]
    return tuple(value) if get_origin(kind) is tuple else value
