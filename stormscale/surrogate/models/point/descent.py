"""Stochastic gradient descent with momentum, for a whole stack of networks in each step."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stormscale.features.screening import Matrix
from stormscale.surrogate.models.point.networks import Hyperparameters, Networks

BATCH = 32

# Of the first layer's weights. It was chosen on the validation storms of the paper's study.
DECAY = 0.004


class Stack:
    """Networks in training. Gradients are written out: autograd would cost more than these small layers.

    Only inputs need a mask. A unit that has no weights gets no gradient, and so never gains any.
    """

    def __init__(self, networks: Networks, selected: NDArray[np.bool_], device: str) -> None:
        first, others = _tensor(networks.weights[0], device), [*networks.weights[1:], *networks.biases]
        # All but the first layer's weights are views of one tensor, so that one operation moves them.
        self.rest = _tensor(np.concatenate([array.ravel() for array in others]), device)
        self.rest_velocity, layers = torch.zeros_like(self.rest), len(networks.biases)
        values, velocities = (
            [
                part.view(array.shape)
                for part, array in zip(flat.split([array.size for array in others]), others, strict=True)
            ]
            for flat in (self.rest, self.rest_velocity)
        )
        self.weights, self.biases = [first, *values[:-layers]], values[-layers:]
        self.weight_velocities, self.bias_velocities = (
            [torch.zeros_like(first), *velocities[:-layers]],
            velocities[-layers:],
        )
        self.mask = _tensor(selected[:, None, :], device)

    def step(self, inputs: Tensor, targets: Tensor, rate: float, momentum: float, decay: float) -> None:
        """v ← momentum · v + ∇½(mean squared error + decay · |first layer|²), then w ← w − rate · v."""
        weights, velocities = self.weights, self.weight_velocities
        # All networks share their inputs, so their first layers are one matrix product.
        first = torch.addmm(self.biases[0].flatten(0, 1), weights[0].flatten(0, 1), inputs.T)
        signals = [first.unflatten(0, weights[0].shape[:2])]
        for weight, bias in zip(weights[1:], self.biases[1:], strict=True):
            signals.append(torch.baddbmm(bias, weight, signals[-1].relu_()))
        error = signals.pop().sub_(targets.T[:, None]).div_(len(inputs))
        for layer in reversed(range(len(weights))):
            drift = self.bias_velocities[layer]
            torch.add(error.sum(2, keepdim=True), drift, alpha=momentum, out=drift)
            if layer:
                signal = signals.pop()
                velocities[layer].baddbmm_(error, signal.mT, beta=momentum)
                error = torch.bmm(weights[layer].mT, error).mul_(signal.sign_())
        velocities[0].flatten(0, 1).addmm_(error.flatten(0, 1), inputs, beta=momentum)
        velocities[0].add_(weights[0], alpha=decay)
        weights[0].addcmul_(velocities[0], self.mask, value=-rate)
        self.rest.add_(self.rest_velocity, alpha=-rate)

    def networks(self) -> Networks:
        return Networks(
            *(tuple(part.cpu().numpy() for part in parts) for parts in (self.weights, self.biases))
        )


def descend(
    start: Networks,
    selected: NDArray[np.bool_],
    inputs: Matrix,
    targets: Matrix,
    settings: Hyperparameters,
    device: str,
) -> Networks:
    """Train on shuffled hours, with a learning rate that falls linearly from its setting towards zero."""
    stack, hours = Stack(start, selected, device), (_tensor(inputs, device), _tensor(targets, device))
    random = torch.Generator().manual_seed(0)
    with _without_subnormals(), torch.inference_mode():
        for epoch in range(settings.epochs):
            rate = settings.learning_rate * (1 - epoch / settings.epochs)
            order = torch.randperm(len(inputs), generator=random).to(device)
            for x, y in zip(*(part[order].split(BATCH) for part in hours), strict=True):
                stack.step(x, y, rate, settings.momentum, DECAY)
    return stack.networks()


def _tensor(array: NDArray[np.generic], device: str) -> Tensor:
    return torch.tensor(array, dtype=torch.float32, device=device).contiguous()


@contextmanager
def _without_subnormals() -> Iterator[None]:
    """The velocity of a silent unit decays into subnormal numbers, on which many processors crawl."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
