"""Lazy Adam: an embedding's moments move only in the batches that hold it."""

from typing import Any

import torch
from torch import Tensor, nn

BETAS = (0.9, 0.99)
_FINE_TUNING_SHARE = 0.01  # a pretrained encoder's share of the learning rate


class LazyAdam:
    """Adam for dense weights and SparseAdam for embedding tables. `clip` is the largest norm of the gradients, and
    `tuned` is a pretrained part of the network, which learns more slowly."""

    def __init__(self, network: nn.Module, clip: float, tuned: nn.Module | None = None) -> None:
        embeddings = (nn.Embedding, nn.EmbeddingBag)
        self.tables = [m.weight for m in network.modules() if isinstance(m, embeddings) and m.sparse]
        self.dense = [p for p in network.parameters() if not any(p is table for table in self.tables)]
        self.clip = clip
        pretrained = dict.fromkeys(tuned.parameters() if tuned else ())
        groups: list[dict[str, Any]] = [{"params": [p for p in self.dense if p not in pretrained]}]
        if pretrained:
            groups.append({"params": list(pretrained), "share": _FINE_TUNING_SHARE})
        self.optimizers = [
            torch.optim.Adam(groups, betas=BETAS, fused=True),
            torch.optim.SparseAdam(self.tables, betas=BETAS),
        ]

    def step(self, learning_rate: float) -> None:
        """Clip the global norm of the gradients, apply them, and clear them."""
        gradients: list[Tensor] = [p.grad for p in self.dense if p.grad is not None]
        for table in self.tables:
            if table.grad is not None:
                table.grad = table.grad.coalesce()
                gradients.append(table.grad.values())
        scale = (self.clip / (nn.utils.get_total_norm(gradients) + 1e-6)).clamp(max=1)
        torch._foreach_mul_(gradients, scale)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate * group.get("share", 1)
            optimizer.step()
            optimizer.zero_grad()
