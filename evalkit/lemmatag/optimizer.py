"""Lazy Adam: an embedding's moments move only in the batches that hold it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from evalkit.support.arrays import Array
from evalkit.support.kernels import kernel, leaf_kernel

BETAS = (0.9, 0.99)
_EPSILON = 1e-8
_FINE_TUNING_SHARE = 0.01  # a pretrained encoder's share of the learning rate


class LazyAdam:
    """AdamW for dense weights and SparseAdam for embedding tables. `clip` is the largest norm of the gradients.
    `tuned` is a pretrained part of the network, which learns more slowly, and the tables learn at `embedding_rate`
    times the rate."""

    def __init__(
        self,
        network: nn.Module,
        clip: float,
        weight_decay: float = 0,
        tuned: nn.Module | None = None,
        embedding_rate: float = 1,
    ) -> None:
        embeddings = (nn.Embedding, nn.EmbeddingBag)
        self.tables = [m.weight for m in network.modules() if isinstance(m, embeddings) and m.sparse]
        self.dense = [p for p in network.parameters() if not any(p is table for table in self.tables)]
        self.clip = clip
        pretrained = dict.fromkeys(tuned.parameters() if tuned else ())
        groups: list[dict[str, Any]] = [{"params": [p for p in self.dense if p not in pretrained]}]
        if pretrained:
            groups.append({"params": list(pretrained), "share": _FINE_TUNING_SHARE})
        self._is_on_cpu = self.tables[0].is_cpu
        sparse_adam = _CompiledSparseAdam if self._is_on_cpu else torch.optim.SparseAdam
        self.optimizers = [
            torch.optim.AdamW(groups, betas=BETAS, fused=True, weight_decay=weight_decay),
            sparse_adam([{"params": self.tables, "share": embedding_rate}], betas=BETAS),
        ]

    def step(self, learning_rate: float) -> None:
        """Clip the global norm of the gradients, apply them, and clear them."""
        gradients: list[Tensor] = [p.grad for p in self.dense if p.grad is not None]
        for table in self.tables:
            if table.grad is not None:
                table.grad = _coalesced(table.grad) if self._is_on_cpu else table.grad.coalesce()
                gradients.append(table.grad._values())
        scale = (self.clip / (nn.utils.get_total_norm(gradients, foreach=True) + 1e-6)).clamp(max=1)
        torch._foreach_mul_(gradients, scale)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate * group.get("share", 1)
            optimizer.step()
            optimizer.zero_grad()


class _CompiledSparseAdam(torch.optim.SparseAdam):
    """The same steps in one pass over the rows. On a CPU, torch's many small operations are far slower."""

    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for table in (table for table in group["params"] if table.grad is not None):
            state = self.state[table]
            if not state:
                state.update(step=0, exp_avg=torch.zeros_like(table), exp_avg_sq=torch.zeros_like(table))
            state["step"] += 1
            rate = group["lr"] * (1 - BETAS[1] ** state["step"]) ** 0.5 / (1 - BETAS[0] ** state["step"])
            tensors = table, state["exp_avg"], state["exp_avg_sq"], table.grad._indices()[0], table.grad._values()
            weights, means, squares, rows, gradients = (tensor.detach().numpy() for tensor in tensors)
            _adam_step(weights, means, squares, rows, gradients, rate)


def _coalesced(gradient: Tensor) -> Tensor:
    """With each row once, but not sorted."""
    rows, sums = _sum_by_row(gradient._indices()[0].numpy(), gradient._values().contiguous().numpy(), len(gradient))
    return torch.sparse_coo_tensor(
        torch.from_numpy(rows)[None], torch.from_numpy(sums), gradient.shape, check_invariants=False
    )


@kernel
def _sum_by_row(rows: Array, values: Array, n_rows: int) -> tuple[Array, Array]:
    place_of, distinct, n = np.full(n_rows, -1, np.int32), np.empty(len(rows), np.int64), 0
    for row in rows:
        if place_of[row] < 0:
            place_of[row], distinct[n] = n, row
            n += 1
    sums = np.zeros((n, values.shape[1]), np.float32)
    for entry, row in enumerate(rows):
        place = place_of[row]
        for column in range(values.shape[1]):
            sums[place, column] += values[entry, column]
    return distinct[:n], sums


@leaf_kernel
def _adam_step(weights: Array, means: Array, squares: Array, rows: Array, gradients: Array, rate: float) -> None:
    first, second, size = np.float32(1 - BETAS[0]), np.float32(1 - BETAS[1]), np.float32(rate)
    for entry in range(len(rows)):
        row = rows[entry]
        for column in range(weights.shape[1]):
            gradient = gradients[entry, column]
            mean = means[row, column] + first * (gradient - means[row, column])
            square = squares[row, column] + second * (gradient * gradient - squares[row, column])
            means[row, column], squares[row, column] = mean, square
            weights[row, column] -= size * mean / (np.sqrt(square) + np.float32(_EPSILON))
