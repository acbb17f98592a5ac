"""The paper's three networks, many at once: every tensor's first axis runs over independent networks.

Inputs are [network, lag, example] and outputs [network, horizon, example]. The equations and the order of
the gates are those of `torch.nn.Linear`, `LSTM` and `GRU`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from stormscale.forecast.backtest.protocol import LAGS

HIDDEN = 6


def _dense(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return torch.baddbmm(bias, weight, inputs)


def _feedforward(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return _dense(inputs, weight, bias).relu()


def _lstm(inputs: Tensor, weight: Tensor, bias: Tensor, recurrent: Tensor, recurrent_bias: Tensor) -> Tensor:
    hidden = memory = inputs.new_zeros(len(inputs), HIDDEN, inputs.shape[2])
    together, one = torch.cat([weight, bias + recurrent_bias, recurrent], 2), torch.ones_like(inputs[:, :1])
    for value in inputs.split(1, 1):
        admit, keep, news, emit = (together @ torch.cat([value, one, hidden], 1)).chunk(4, 1)
        memory = keep.sigmoid() * memory + admit.sigmoid() * news.tanh()
        hidden = emit.sigmoid() * memory.tanh()
    return hidden


def _gru(inputs: Tensor, weight: Tensor, bias: Tensor, recurrent: Tensor, recurrent_bias: Tensor) -> Tensor:
    hidden = inputs.new_zeros(len(inputs), HIDDEN, inputs.shape[2])
    for value in inputs.split(1, 1):
        gates, news = _dense(value, weight, bias).split(2 * HIDDEN, 1)
        old_gates, old_news = _dense(hidden, recurrent, recurrent_bias).split(2 * HIDDEN, 1)
        reset, keep = (gates + old_gates).sigmoid().chunk(2, 1)
        hidden = torch.addcmul(news, reset, old_news).tanh().lerp(hidden, keep)
    return hidden


@dataclass(frozen=True)
class Architecture:
    """One hidden layer, with the shapes of its parameters, followed by a linear output for each horizon."""

    layer: Callable[..., Tensor]
    layer_shapes: tuple[tuple[int, int], ...]
    most_steps: int

    def shapes(self, horizons: int) -> list[tuple[int, int]]:
        return [*self.layer_shapes, (horizons, HIDDEN), (horizons, 1)]

    def unpack(self, weights: Tensor, horizons: int) -> list[Tensor]:
        """Views of each parameter in `weights`, which is [network, all its parameters]."""
        shapes = self.shapes(horizons)
        parts = weights.split([rows * columns for rows, columns in shapes], 1)
        return [part.unflatten(1, shape) for part, shape in zip(parts, shapes, strict=True)]

    def __call__(self, weights: Tensor, inputs: Tensor, horizons: int) -> Tensor:
        *hidden, weight, bias = self.unpack(weights, horizons)
        return _dense(self.layer(inputs, *hidden), weight, bias)


def _recurrent_shapes(gates: int) -> tuple[tuple[int, int], ...]:
    return tuple((gates * HIDDEN, columns) for columns in (1, 1, HIDDEN, 1))


# Five times the steps improve the recurrent networks by little; the plain one needs more, and they are cheap.
ARCHITECTURES = {
    "bpnn": Architecture(_feedforward, ((HIDDEN, LAGS), (HIDDEN, 1)), most_steps=3200),
    "lstm": Architecture(_lstm, _recurrent_shapes(4), most_steps=800),
    "gru": Architecture(_gru, _recurrent_shapes(3), most_steps=800),
}
