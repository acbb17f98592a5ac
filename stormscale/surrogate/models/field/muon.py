"""Muon (Jordan and others, 2024): momentum, made orthogonal, for a stack of square weight matrices."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from stormscale.surrogate.models.field.network import has_bfloat16

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Muon(torch.optim.Optimizer):
    """Faster than torch's: it updates all layers at once, in bfloat16 only where fast."""

    def __init__(self, weights: Iterable[Any], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})
        self.momentum = torch.zeros_like(torch.stack(self.param_groups[0]["params"]))

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        gradients = torch.stack([weight.grad for weight in group["params"]])
        self.momentum.lerp_(gradients, 1 - MOMENTUM)
        updates = orthogonalise(gradients.lerp(self.momentum, MOMENTUM))
        for weight, update in zip(group["params"], updates, strict=True):
            weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])


def orthogonalise(matrices: Tensor) -> Tensor:
    """Bring the singular values of each matrix near 1, and keep its singular vectors."""
    linear, cubic, quintic = NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    matrices = matrices.bfloat16() if has_bfloat16(matrices.device) else matrices
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(
            gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), matrices, beta=linear
        )
    return matrices
