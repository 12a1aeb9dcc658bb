"""The device, the precision and the threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from evalkit.support.errors import InputError


def device_for(wanted: str) -> torch.device:
    """The torch device for a value of the option `device`. `auto` takes a GPU if there is one."""
    if wanted == "cuda" and not torch.cuda.is_available():
        raise InputError('device = "cuda", but torch finds no CUDA GPU. Leave the option out to use the CPU.')
    return torch.device("cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu")


def inference_device(trained_with: str) -> torch.device:
    """The device to predict on, given the option `device`. A model that was trained on a GPU needs none to run."""
    return device_for("cpu" if trained_with == "cpu" else "auto")


def has_fast_bf16(device: torch.device) -> bool:
    """Whether to train in bf16. A CPU without these instructions emulates it, which is slower than fp32."""
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Let torch use so many threads within the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
