"""Gradient descent for one network: Muon for its hidden layers, and AdamW for the rest."""

import io
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from stormscale.surrogate.models.field.muon import Muon
from stormscale.surrogate.models.field.network import Network

WARM_UP_STEPS = 30


@dataclass(frozen=True)
class Hyperparameters:
    """`cell_decay` is the weight decay of what the network learns of each single cell."""

    learning_rate: float = 0.01
    weight_decay: float = 0.03
    cell_decay: float = 0.3


class Descent:
    """`steps` steps, at a rate that falls to zero. `step` counts those that are done."""

    def __init__(self, network: Network, chosen: Hyperparameters, steps: int) -> None:
        self.network, self.rate, self.steps, self.step = network, chosen.learning_rate, steps, 0
        square = [layer.weight for layer in network.hidden]
        rest = [
            one for one in network.parameters() if not any(one is other for other in (*square, network.fine))
        ]
        groups: list[dict[str, Any]] = [
            {"params": rest},
            {"params": [network.fine], "weight_decay": chosen.cell_decay},
        ]
        self.muon = Muon(square, self.rate, chosen.weight_decay)
        self.adam = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=chosen.weight_decay, fused=True)

    def descend(self, loss: Tensor) -> None:
        rate = self.rate * min((self.step + 1) / WARM_UP_STEPS, 1 - self.step / self.steps)
        self.network.zero_grad()
        loss.backward()
        for optimiser, factor in (self.muon, 3), (self.adam, 1):
            for group in optimiser.param_groups:
                group["lr"] = factor * rate
            optimiser.step()
        self.step += 1

    def checkpoint(self) -> bytes:
        torch.save(
            [self.step, self.network.state_dict(), self.muon.momentum, self.adam.state_dict()],
            file := io.BytesIO(),
        )
        return file.getvalue()

    def resume(self, checkpoint: bytes) -> None:
        saved = torch.load(io.BytesIO(checkpoint), self.muon.momentum.device, weights_only=True)
        self.step, weights, self.muon.momentum, moments = saved
        self.network.load_state_dict(weights)
        self.adam.load_state_dict(moments)
