"""A saved model as one zip file. It is unpacked for use, since the libraries that load its parts want files."""

import os
import shutil
import weakref
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath
from tempfile import gettempdir, mkdtemp
from typing import TYPE_CHECKING

from evalkit.corpora.archives import Archive
from evalkit.corpora.folders import MODEL_DESCRIPTION
from evalkit.support.errors import InputError
from evalkit.training.trainer import MODELS

if TYPE_CHECKING:
    from filelock import BaseFileLock

_BLOCK = 2**20
_PREFIX, _LOCK = "evalkit-model-", "in-use.lock"
_INCOMPRESSIBLE = ".safetensors"  # dense weights, which would shrink by a tenth and unpack ten times as slowly


class UnpackedModel:
    """A temporary folder for the content of the archive `path`. It lasts as long as this object."""

    def __init__(self, path: Path) -> None:
        from filelock import FileLock  # a model in a folder starts sooner without it

        self.path, self.folder = path, Path(mkdtemp(prefix=_PREFIX))
        lock = FileLock(self.folder / _LOCK, thread_local=False)
        lock.acquire()
        weakref.finalize(self, _delete, self.folder, lock, os.getpid())


def _delete(folder: Path, lock: "BaseFileLock", owner: int) -> None:
    if os.getpid() == owner:  # a forked worker has a copy of the object
        lock.release()
        shutil.rmtree(folder, ignore_errors=True)
        _delete_abandoned()


def _delete_abandoned() -> None:
    """The workers of a pool end without cleaning up, but their locks end with them."""
    from filelock import FileLock

    for lock in Path(gettempdir()).glob(f"{_PREFIX}*/{_LOCK}"):
        with suppress(OSError):  # it is locked, or someone else's
            if (lock.parent / MODELS).exists() and not lock.parent.is_symlink():  # a new folder is not locked yet
                with FileLock(lock, blocking=False):
                    pass
                shutil.rmtree(lock.parent)


def is_archive(path: Path) -> bool:
    """Whether this names a model as one file. It need not exist yet."""
    return path.suffix.lower() == ".zip" and not path.is_dir()


def holds_a_model(path: Path) -> bool:
    """Whether the file is a zip archive that `pack` could have written."""
    try:
        return PurePath(MODEL_DESCRIPTION) in Archive(path).files
    except InputError:
        return False


def pack(files: Iterable[Path], folder: Path, target: Path) -> None:
    """Write these files of a model's folder. The archive records neither their times nor their owner."""
    with zipfile.ZipFile(target, "w") as archive:
        for file in sorted(file for file in files if file.is_file()):
            member = zipfile.ZipInfo(file.relative_to(folder).as_posix())
            member.compress_type = zipfile.ZIP_STORED if file.suffix == _INCOMPRESSIBLE else zipfile.ZIP_DEFLATED
            member.file_size, member.external_attr = file.stat().st_size, 0o644 << 16
            with file.open("rb") as content, archive.open(member, "w") as packed:
                shutil.copyfileobj(content, packed, _BLOCK)


def unpack(path: Path) -> UnpackedModel:
    """Take a model's own files out of an archive, and nothing else. `Archive` sees to it that none is a link, leads
    outside, or is far larger than it seems. The model may lie in a folder there, as when it was zipped by hand."""
    archive = Archive(path)
    roots = [name.parent for name in archive.files if name.name == MODEL_DESCRIPTION]
    if not roots:
        raise InputError(f"{path} holds no model. Name a file from `evalkit train --out MODEL.zip`.")
    if len(roots) > 1:
        raise InputError(f"{path} holds {len(roots)} models. Unpack it, and name the folder of one.")
    root, unpacked = roots[0], UnpackedModel(path)
    try:
        for name in archive.files:
            if name == root / MODEL_DESCRIPTION or root / MODELS in name.parents:
                file = unpacked.folder / name.relative_to(root)
                file.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(name) as packed, file.open("xb") as content:
                    shutil.copyfileobj(packed, content, _BLOCK)
    except (zipfile.BadZipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged ({error}). Copy the model again.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be unpacked ({error.strerror}). Check that it is whole, and that "
            f"{unpacked.folder.parent} has room."
        ) from None
    return unpacked
