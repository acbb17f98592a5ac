"""The rules of the backtest: what a model may see, when it forecasts, and which forecasts count.

A model never holds a record. It is set up on the values known before the first scored forecast, and is then
handed the past, one origin after another.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[np.float64]

LAGS = 6
WINDOW = 1440  # The most steps that any fit looks back: twice the paper's whole record.
WARM_UP = 120  # The most origins before the test span, whose errors start the intervals.
HISTORY = 20_000  # The most measured steps before the test span that running statistics start from.
FEWEST_EXAMPLES = {"training": 15, "validation": 2, "test": 5}


# Wind up to and including an origin, in m/s at equal steps, with NaN in gaps. The last value is measured.
Past = Array


@dataclass(frozen=True)
class Setup:
    """What is known at the first scored origin. `known[:training]` is the training span."""

    known: Array
    training: int
    horizons: int

    @cached_property
    def _scale(self) -> tuple[float, float]:
        from sklearn.preprocessing import StandardScaler  # The live warning starts without it.

        scaler = StandardScaler().fit(self.known[: self.training, None])
        return scaler.mean_.item(), scaler.scale_.item()

    @property
    def training_values(self) -> Past:
        """The training span, up to its last measured value."""
        return self.known[: np.flatnonzero(np.isfinite(self.known[: self.training]))[-1] + 1]

    def standardise(self, wind: Array) -> Array:
        """Wind in standard deviations from the mean, both of the training span."""
        mean, spread = self._scale
        return (wind - mean) / spread

    def restore(self, standardised: Array) -> Array:
        mean, spread = self._scale
        return mean + spread * standardised

    def examples(self) -> tuple[Array, Array]:
        """Rows of lags and then leads, for training and for validation. A lead outside the span is NaN."""
        measured, steps = np.isfinite(self.known), np.arange(len(self.known))
        has_lags, in_training = measured & (steps >= measured.argmax() + LAGS - 1), steps < self.training

        def within(span: NDArray[np.bool_]) -> Array:
            targets = leads(np.where(span, self.known, np.nan), self.horizons)
            rows = np.flatnonzero(has_lags & np.isfinite(targets).any(axis=1))[-WINDOW:]
            return np.hstack([lags(self.known, rows), targets[rows]])

        return within(in_training), within(~in_training)


# From the past to the next `horizons` values. It may keep state: each call's past extends the last one's.
Forecaster = Callable[[Past], Array]


@dataclass(frozen=True)
class Series:
    """One quantity of one record, split in time at the indices `validation` and `test`.

    `other` is the record's other quantity (the mean beside the peak, or the reverse), if it has one.
    """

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
    ) -> Series:
        validation, test = (int(len(values) * sum(shares[:spans]) / sum(shares)) for spans in (1, 2))
        return cls(values, validation, test, horizons, step_minutes, other)

    @property
    def setup(self) -> Setup:
        # The first test value is forecast from `horizons` steps before it, inside the validation span.
        known = self.values[: max(self.test - self.horizons + 1, 1)].copy()
        return Setup(known, min(self.validation, len(known)), self.horizons)

    @property
    def origins(self) -> NDArray[np.intp]:
        """The measured steps from which models forecast: a warm-up, then all that reach the test span."""
        scored = self.test - self.horizons
        steps = np.arange(min(max(self.validation - 1, scored - WARM_UP), scored), len(self.values) - 1)
        return steps[np.isfinite(self.values[steps])]

    @property
    def tail(self) -> Series:
        """The series without its distant past, which `blend`, intervals and warnings would have forgotten."""
        measured = np.flatnonzero(np.isfinite(self.values[: self.test]))
        start = int(measured[-HISTORY]) if len(measured) > HISTORY else 0
        values, other = self.values[start:], None if self.other is None else self.other[start:]
        validation, test = max(self.validation - start, 0), self.test - start
        return replace(self, values=values, other=other, validation=validation, test=test)

    @property
    def observed(self) -> Array:
        """[origin, horizon − 1]: the value that followed each step, or NaN."""
        return leads(self.values, self.horizons)

    @property
    def scored(self) -> NDArray[np.bool_]:
        """[origin, horizon − 1]: whether both ends were measured, and the target is in the test span."""
        tested = np.where(np.arange(len(self.values)) >= self.test, self.values, np.nan)
        return np.isfinite(leads(tested, self.horizons)) & np.isfinite(self.values)[:, None]

    def flaw(self) -> str | None:
        """Why the series cannot be benchmarked, if it cannot."""
        training, validation = (np.isfinite(rows[:, LAGS:]) for rows in self.setup.examples())
        for span, usable in ("training", training), ("validation", validation), ("test", self.scored):
            if (count := usable.sum(axis=0).min()) < FEWEST_EXAMPLES[span]:
                return (
                    f"it is too short, with {np.isfinite(self.values).sum()} values in {len(self.values)} "
                    f"steps: its {span} span gives {count} examples, and {FEWEST_EXAMPLES[span]} are needed"
                )
        if np.nanmin(first := self.values[: self.validation]) == np.nanmax(first):
            return f"it is constant, at {np.nanmax(first):g} m/s, throughout its training span"
        return None

    def past(self, origin: int) -> Past:
        return self.values[: origin + 1]


def rolling_forecasts(series: Series, start: Callable[[Setup], Forecaster]) -> Array:
    """[origin, horizon − 1]: a model's forecasts from each of the series' origins, and NaN elsewhere."""
    forecaster = start(series.setup)
    forecasts = np.full((len(series.values), series.horizons), np.nan)
    for origin in series.origins:
        forecasts[origin] = forecaster(series.past(origin))
    return forecasts


def forward_fill(values: Array) -> Array:
    """Fill each gap with the last value before it. A gap at the start stays."""
    return values[np.maximum.accumulate(np.where(np.isfinite(values), np.arange(len(values)), 0))]


def lags(values: Array, origins: NDArray[np.intp] | slice = slice(None)) -> Array:
    """[origin, lag]: the last `LAGS` values, oldest first, with gaps held; NaN where the origin is a gap."""
    windows = sliding_window_view(np.r_[np.full(LAGS - 1, np.nan), forward_fill(values)], LAGS)
    return np.where(np.isfinite(values[origins, None]), windows[origins], np.nan)


def leads(values: Array, horizons: int) -> Array:
    """[origin, horizon − 1]: the values that follow each step, and NaN past the end."""
    return sliding_window_view(np.r_[values[1:], np.full(horizons, np.nan)], horizons)
