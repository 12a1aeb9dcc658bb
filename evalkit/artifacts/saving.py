"""Writes a model from a trainer's store into a folder or a zip file."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.artifacts.model_archive import UnpackedModel, holds_a_model, is_archive, pack
from evalkit.corpora.folders import MODEL_DESCRIPTION
from evalkit.support.digests import content_digest
from evalkit.support.errors import InputError
from evalkit.support.output import Output
from evalkit.training.store import Store
from evalkit.training.trainer import MODELS, StoreTrainer

if TYPE_CHECKING:
    from evalkit.artifacts.saved_model import SavedModel

_LINKED_BYTES = 2**20  # a smaller file is not worth sharing, and someone may edit it


def check_place(path: Path, output: Output) -> None:
    """Refuse, before any work is done, a path at which no model can be saved."""
    if is_archive(path):
        output.check(path)
        if path.exists() and not holds_a_model(path):
            raise InputError(f"{path} exists, and holds no model. Move it, or choose another --out.")
    elif path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, and a model is a folder or a .zip. Choose another --out.")
    else:
        output.check(path / MODEL_DESCRIPTION)


def save_as(model: "SavedModel", path: Path, trainer: StoreTrainer, output: Output) -> "SavedModel":
    """Save it as a folder or a zip file, and return the model that lies there."""
    archive = UnpackedModel(path) if is_archive(path) else None
    saved = replace(model, folder=archive.folder if archive else path, archive=archive)

    def write(description: str) -> None:
        with output.writing(saved.folder / MODEL_DESCRIPTION) as file:
            file.write_text(description, encoding="utf-8")

    save(saved, trainer, write)
    if archive:
        with output.writing(path) as file:
            pack(saved.unpacked_files, saved.folder, file)
    return saved


def save(model: "SavedModel", trainer: StoreTrainer, write_description: Callable[[str], None]) -> None:
    """Copy its parts into its folder. An earlier model there stays whole until this one is."""
    parts = {part for key in model.all_keys for part in trainer.with_parts(key)}
    store = Store(model.folder)
    store.refuse_links(MODELS)
    for key in parts:
        store.obtain(MODELS, key, partial(_copy_part, model.folder, trainer.store.path(MODELS, key)))
    write_description(model.description())
    store.keep_only(MODELS, parts)


def _copy_part(model: Path, part: Path, folder: Path) -> None:
    """A large file that a model beside this one already has becomes a hard link to that. So a run holds its encoder
    once, and yet each model can be moved or deleted alone."""

    def link_or_copy(source: str, target: str) -> None:
        if Path(source).stat().st_size >= _LINKED_BYTES:
            name = Path(MODELS, part.name, Path(source).relative_to(part))
            with suppress(OSError):  # some file systems have no hard links
                for twin in (other / name for other in model.absolute().parent.iterdir()):
                    if _is_own_copy(twin, Path(source)):
                        Path(target).hardlink_to(twin)
                        return
        shutil.copy2(source, target)

    shutil.copytree(part, folder, copy_function=link_or_copy, dirs_exist_ok=True)


def _is_own_copy(path: Path, original: Path) -> bool:
    """Whether this is a plain file with the original's content and owner. Someone else's could change later."""
    with suppress(OSError):
        is_own = path.is_file() and not path.is_symlink() and path.stat().st_uid == original.stat().st_uid
        return is_own and content_digest(path) == content_digest(original)
    return False
