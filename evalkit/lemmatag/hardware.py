"""The device, the precision and the threads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from evalkit.support import devices
from evalkit.support.errors import InputError

_is_forked = False


def _after_fork() -> None:
    """OpenMP's threads do not survive a fork, and torch would wait for them for ever. So the child uses just one."""
    global _is_forked
    _is_forked = True
    torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_after_fork)


def device_for(wanted: str) -> torch.device:
    """The torch device for a value of the option `device`. `auto` takes a GPU if torch can use one."""
    usable = [] if wanted == "cpu" else devices.usable_gpus()
    if not usable:
        if wanted == "cuda":
            raise InputError(f'the device is "cuda", but {_why_no_gpu()} Leave the option out to use the CPU.')
        return torch.device("cpu")
    index = devices.assigned_gpu.get()
    if index is None:
        index = torch.cuda.current_device()  # a Python caller may have chosen one
    device = torch.device("cuda", index if index in usable else usable[0])
    torch.cuda.set_device(device)  # or else calls that name no card would take memory on the first
    return device


def _why_no_gpu() -> str:
    if not torch.cuda.is_available():
        return "torch finds no CUDA GPU."
    major, minor = torch.cuda.get_device_capability(0)
    return (
        f"torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(0)} (sm_{major}{minor}), only "
        f"for {', '.join(torch.cuda.get_arch_list())}. To use the card, install a build of torch that supports it."
    )


def inference_device(trained_with: str) -> torch.device:
    """The device to predict on, given the option `device`, unless the user has named one for tagging. A model that was
    trained on a GPU needs none to run."""
    wanted = devices.tagging_device.get()
    return device_for("cpu" if wanted == "auto" and trained_with == "cpu" else wanted)


def has_fast_bf16(device: torch.device) -> bool:
    """Whether to train in bf16. A CPU without these instructions emulates it, which is slower than fp32."""
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Let torch use so many threads within the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(1 if _is_forked else count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
