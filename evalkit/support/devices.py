"""Which GPUs torch can use, and which device the work at hand was given. Importing this does not import torch."""

import ctypes
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Literal, get_args

from evalkit.support.errors import InputError

Device = Literal["auto", "cpu", "cuda"]
DEVICES: tuple[Device, ...] = get_args(Device)

# These reach a network through any composites above it. They are no options, since those go into the store's keys.
tagging_device: ContextVar[Device] = ContextVar("tagging_device", default="auto")
"""Where the user wants a saved model to run."""
assigned_gpu: ContextVar[int | None] = ContextVar("assigned_gpu", default=None)
"""The index of the card that the present job has to itself."""


@contextmanager
def tagging_on(device: Device) -> Iterator[None]:
    """Networks load and predict on this device within the block, in this thread."""
    token = tagging_device.set(device)
    try:
        yield
    finally:
        tagging_device.reset(token)


@contextmanager
def on_gpu(index: int) -> Iterator[None]:
    """Networks that want a GPU take this one within the block, in this thread."""
    token = assigned_gpu.set(index)
    try:
        yield
    finally:
        assigned_gpu.reset(token)
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()  # the card's next job may run in another process


def has_torch() -> bool:
    """Some platforms have no build of it. Only the networks need it."""
    return find_spec("torch") is not None


def require_torch(system: str) -> None:
    """Refuse a network where it cannot run."""
    if not has_torch():
        raise InputError(
            f"{system} needs PyTorch, which is not installed. Install it with pip install torch, if your platform has "
            "a build of it, or use other systems, such as crf and lat."
        )


def has_driver() -> bool:
    """Whether NVIDIA's driver is installed. If not, nobody need spend seconds on importing torch to ask for GPUs."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def usable_gpus() -> list[int]:
    """The indexes of the cards that torch has kernels for. `torch.cuda.is_available` is true for the others too."""
    if not has_torch():
        return []
    import torch

    if not torch.cuda.is_available():
        return []
    with warnings.catch_warnings(action="ignore"):  # torch warns at length of each card that is passed over here
        built_for = torch.cuda.get_arch_list()
        cards = range(torch.cuda.device_count())
        return [card for card in cards if _has_kernels(torch.cuda.get_device_capability(card), built_for)]


def _has_kernels(capability: tuple[int, int], built_for: Sequence[str]) -> bool:
    """CUDA's rules: binary code (`sm_80`) runs on later cards of the same major version, and PTX (`compute_80`) on all
    later cards. Code with the suffix `a` runs only on its own version, and with `f` only within its major version."""
    targets = [match for name in built_for if (match := re.fullmatch(r"(sm|compute)_(\d+)(\d)([af]?)", name))]
    if not targets:  # a build for other hardware, such as AMD's, has other rules
        return True
    for kind, major, minor, suffix in (target.groups() for target in targets):
        version = int(major), int(minor)
        if suffix == "a":
            runs = capability == version
        elif kind == "sm" or suffix == "f":
            runs = capability >= version and capability[0] == version[0]
        else:
            runs = capability >= version
        if runs:
            return True
    return False
