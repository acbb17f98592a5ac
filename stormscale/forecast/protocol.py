"""The rules of the backtest: what a model may see, when it forecasts, and which forecasts count.

A model never holds a record. It is set up on the values known before the first scored forecast, and is then
handed the past, one origin after another.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[np.float64]

LAGS = 6
WINDOW = 1440  # The most steps that any fit looks back: twice the paper's whole record.
WARM_UP = 120  # The most origins before the test span, whose errors start the intervals.


class Past(NamedTuple):
    """Wind up to and including an origin, in m/s at equal steps, with NaN in gaps. The last is measured.

    `other` is the record's other quantity (the mean beside the peak, or the reverse), if it has one.
    """

    values: Array
    other: Array | None = None


@dataclass(frozen=True)
class Setup:
    """What is known at the first scored origin. `known[:training]` is the training span."""

    known: Array
    training: int
    horizons: int
    step_minutes: float


# From the past to the next `horizons` values. It may keep state: each call's past extends the last one's.
Forecaster = Callable[[Past], Array]


@dataclass(frozen=True)
class Series:
    """One quantity of one record, split in time at the indices `validation` and `test`."""

    values: Array
    validation: int
    test: int
    horizons: int
    step_minutes: float = 1.0
    other: Array | None = None

    @classmethod
    def split(
        cls,
        values: Array,
        shares: Sequence[float] = (3, 1, 1),
        horizons: int = 6,
        step_minutes: float = 1.0,
        other: Array | None = None,
    ) -> "Series":
        validation, test = (int(len(values) * sum(shares[:spans]) / sum(shares)) for spans in (1, 2))
        return cls(values, validation, test, horizons, step_minutes, other)

    @property
    def setup(self) -> Setup:
        # The first test value is forecast from `horizons` steps before it, inside the validation span.
        known = self.values[: max(self.test - self.horizons + 1, 0)].copy()
        return Setup(known, min(self.validation, len(known)), self.horizons, self.step_minutes)

    @property
    def origins(self) -> NDArray[np.intp]:
        """The measured steps from which models forecast: a warm-up, then all that reach the test span."""
        scored = self.test - self.horizons
        steps = np.arange(min(max(self.validation - 1, scored - WARM_UP), scored), len(self.values) - 1)
        return steps[np.isfinite(self.values[steps])]

    @property
    def observed(self) -> Array:
        """[origin, horizon − 1]: the value that followed each step, or NaN."""
        return leads(self.values, self.horizons)

    @property
    def scored(self) -> NDArray[np.bool_]:
        """[origin, horizon − 1]: whether origin and target were both measured, the target in the test span."""
        targets = np.arange(len(self.values))[:, None] + np.arange(1, self.horizons + 1)
        return (targets >= self.test) & np.isfinite(self.observed) & np.isfinite(self.values)[:, None]

    def past(self, origin: int) -> Past:
        return Past(self.values[: origin + 1], None if self.other is None else self.other[: origin + 1])


def roll(series: Series, start: Callable[[Setup], Forecaster]) -> Array:
    """[origin, horizon − 1]: a model's forecasts from each of the series' origins, and NaN elsewhere."""
    forecaster = start(series.setup)
    forecasts = np.full((len(series.values), series.horizons), np.nan)
    for origin in series.origins:
        forecasts[origin] = forecaster(series.past(origin))
    return forecasts


def hold(values: Array) -> Array:
    """Fill each gap with the last value before it. A gap at the start stays."""
    return values[np.maximum.accumulate(np.where(np.isfinite(values), np.arange(len(values)), 0))]


def lags(values: Array) -> Array:
    """[origin, lag]: the last `LAGS` values, oldest first, with gaps held; NaN where the origin is a gap."""
    windows = sliding_window_view(np.r_[np.full(LAGS - 1, np.nan), hold(values)], LAGS)
    return np.where(np.isfinite(values)[:, None], windows, np.nan)


def leads(values: Array, horizons: int) -> Array:
    """[origin, horizon − 1]: the values that follow each step, and NaN past the end."""
    return sliding_window_view(np.r_[values[1:], np.full(horizons, np.nan)], horizons)
