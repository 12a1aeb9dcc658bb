"""Two of torch's layers, made fast on a CPU."""

from math import ceil

import torch
from torch import Tensor, nn
from torch.nn import functional

_BYTE_VALUES = 256
_SIZES_PER_DOUBLING = 8


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`functional.linear` for a matrix. In bf16, a kernel is compiled for each shape, which takes as long as running
    it. So the rows are padded to one of a few sizes."""
    if not torch.is_autocast_enabled("cpu"):
        return functional.linear(inputs, weight, bias)
    rows = len(inputs)
    step = max(2 ** rows.bit_length() // (2 * _SIZES_PER_DOUBLING), 16)
    padding = inputs.new_zeros(-rows % step, inputs.shape[1], dtype=torch.bfloat16)
    return functional.linear(torch.cat([inputs.bfloat16(), padding]), weight, bias)[:rows]


class Linear(nn.Linear):
    """A layer that computes with `linear`."""

    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)


class Dropout(nn.Module):
    """Inverted dropout from random bytes, eight to a draw: torch's own is several times slower on a CPU."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.threshold = min(round(_BYTE_VALUES * rate), _BYTE_VALUES - 1)

    def forward(self, inputs: Tensor) -> Tensor:
        """In training, the inputs with a random share zeroed and the rest scaled up. Otherwise, the inputs."""
        if not self.training or not self.threshold:
            return inputs
        draws = torch.empty(ceil(inputs.numel() / torch.int64.itemsize), dtype=torch.int64, device=inputs.device)
        random_bytes = draws.random_(-(2**63), None).view(torch.uint8)[: inputs.numel()].view(inputs.shape)
        return inputs * (random_bytes >= self.threshold).to(inputs.dtype).mul_(
            _BYTE_VALUES / (_BYTE_VALUES - self.threshold)
        )
