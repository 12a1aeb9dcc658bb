"""The device, the precision and the threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from evalkit.support.errors import InputError


def device_for(wanted: str) -> torch.device:
    if wanted == "cuda" and not torch.cuda.is_available():
        raise InputError('device = "cuda", but torch finds no CUDA GPU. Leave the option out to use the CPU.')
    return torch.device("cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu")


def has_fast_bf16(device: torch.device) -> bool:
    """Without these instructions a CPU emulates bf16, which is slower than fp32."""
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
