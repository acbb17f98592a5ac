"""Running statistics that give the same answers whether a series arrives whole or a step at a time.

Each `extend` takes the next steps along the first axis, and returns one row for each of them.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stormscale.forecast.backtest.protocol import Array

BLOCK = (
    256  # The most steps for one `extend`: it bounds memory, and keeps `ExponentialMean` from overflowing.
)
OFFSET = 5.0  # m/s


def blocks(length: int) -> Iterator[slice]:
    return (slice(start, start + BLOCK) for start in range(0, length, BLOCK))


def to_log(speed: Array) -> Array:
    """log(speed + 5 m/s). Errors grow with the wind, and on this scale they are about even."""
    return np.log(np.maximum(speed, 0) + OFFSET)


def from_log(level: Array) -> Array:
    return np.maximum(np.exp(level) - OFFSET, 0)


class Window:
    """[step, ..., lag]: each row with those before it, newest first, and `fill` before the start."""

    def __init__(self, length: int, fill: float = np.nan) -> None:
        self.length, self.fill = length, fill
        self.kept: Array | None = None

    def extend(self, rows: Array) -> Array:
        if self.kept is None:
            self.kept = np.full((self.length - 1, *rows.shape[1:]), self.fill)
        joined = np.concatenate([self.kept, rows])
        self.kept = joined[len(rows) :]
        return sliding_window_view(joined, self.length, axis=0)[..., ::-1]


class DueForecasts:
    """From forecasts [origin, ..., lead] to those that fall due at each step, [target, ..., lead]."""

    def __init__(self, leads: NDArray[np.intp]) -> None:
        self.leads, self.window = leads, Window(int(leads.max()) + 1)

    def extend(self, forecasts: Array) -> Array:
        return self.window.extend(forecasts)[..., np.arange(len(self.leads)), self.leads]


class Changes:
    """The change per step since the last measured value; NaN in gaps and at the first value."""

    def __init__(self) -> None:
        self.last, self.age = np.nan, 1

    def extend(self, values: Array) -> Array:
        measured = np.flatnonzero(np.isfinite(values))
        steps, known = np.append(-self.age, measured), np.append(self.last, values[measured])
        changes = np.full(len(values), np.nan)
        changes[measured] = np.diff(known) / np.diff(steps)
        self.last, self.age = known[-1], len(values) - steps[-1]
        return changes


class ExponentialMean:
    """A mean in which a value's weight falls by the factor e every `memory` measured steps.

    NaN has no weight, and nothing is forgotten in a gap. `prior` counts as `strength` values.
    """

    def __init__(self, memory: float, prior: float | Array = 0.0, strength: float = 1e-9) -> None:
        self.growth = np.exp(np.arange(BLOCK + 1) / memory)
        self.prior, self.strength = prior, strength
        self.totals = self.counts = np.zeros(1)

    def extend(self, rows: Array) -> Array:
        """The means. `counts` then holds the weight behind each of them."""
        known = np.isfinite(rows)
        clock = np.cumsum(known.reshape(len(rows), -1).any(axis=1))
        growth = self.growth[clock].reshape(-1, *[1] * (rows.ndim - 1))
        self.totals = (self.totals[-1] + np.cumsum(np.where(known, rows, 0) * growth, axis=0)) / growth
        self.counts = (self.counts[-1] + np.cumsum(known * growth, axis=0)) / growth
        return (self.totals + self.strength * self.prior) / (self.counts + self.strength)
