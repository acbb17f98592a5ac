"""From measurements to forecasts, probabilities and warnings, as they arrive."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stormscale.forecast.backtest.protocol import Array
from stormscale.forecast.models.blend import Blend
from stormscale.forecast.models.streams import blocks
from stormscale.forecast.models.uncertainty import Intervals, exceedance
from stormscale.forecast.warning.sensor import Collapses, Repeats, Spikes
from stormscale.forecast.warning.state import Alarm, hold_steps

FEWEST_VALUES = 10
GUST_FACTOR = 1.5  # What a peak that is missing may well have been, over its mean.


class Outlook(NamedTuple):
    """A row for each step: the first three by horizon, the next two by threshold."""

    forecast: Array
    lower: Array
    upper: Array
    probability: Array
    warning: NDArray[np.bool_]
    stuck: NDArray[np.bool_]
    collapsed: NDArray[np.bool_]
    spike: NDArray[np.bool_]


class Watch:
    """The whole early warning for one series. The benchmark replays a record through this same class.

    With `either`, the companion reaching a threshold warns too, as a peak is never less than its mean.
    With `for_peak`, the series is a mean that stands in for a peak which has failed.
    """

    def __init__(
        self,
        horizons: int,
        thresholds: Sequence[float],
        step_minutes: float,
        *,
        either: bool = False,
        for_peak: bool = False,
    ) -> None:
        self.thresholds, self.step_minutes, self.either, self.measured = thresholds, step_minutes, either, 0
        self.for_peak = for_peak
        self.repeats, self.collapses, self.spikes = Repeats(), Collapses(), Spikes()
        self.blend, self.intervals = Blend(horizons), Intervals(horizons)
        self.alarms = [Alarm(threshold, step_minutes) for threshold in thresholds]

    def set_step(self, minutes: float) -> None:
        self.step_minutes = minutes
        for alarm in self.alarms:
            alarm.hold = hold_steps(minutes)

    def extend(self, values: Array, companion: Array) -> Outlook:
        """Take one or more steps, in m/s, with NaN where nothing was measured."""
        parts = [self._extend(values[block], companion[block]) for block in blocks(len(values))]
        return Outlook(*map(np.concatenate, zip(*parts, strict=True)))

    def heed(self, values: Array, companion: Array) -> None:
        """Take readings that have no place among the steps. They may warn, but enter no forecast."""
        spike = Spikes().extend(values, companion, self.step_minutes)
        reached, doubts = self._evidence(values, companion, spike)
        for alarm in self.alarms:
            alarm.heed(np.fmax.reduce(reached), np.fmax.reduce(doubts))

    def _evidence(self, values: Array, companion: Array, spike: NDArray[np.bool_]) -> tuple[Array, Array]:
        """What the wind is known to have reached, and what it may have."""
        other = companion if self.either else np.full(len(values), np.nan)
        doubts = np.where(spike, values, np.where(np.isnan(values), GUST_FACTOR * other, np.nan))
        if self.for_peak:
            doubts = np.where(np.isnan(companion), GUST_FACTOR * values, doubts)
        return np.fmax(np.where(spike, np.nan, values), other), doubts

    def _extend(self, values: Array, companion: Array) -> Outlook:
        spike = self.spikes.extend(values, companion, self.step_minutes)
        reached, doubts = self._evidence(values, companion, spike)
        values = np.where(spike, np.nan, values)
        trusted = self.repeats.extend(values)
        stuck = np.isfinite(values) & np.isnan(trusted)
        collapsed = self.collapses.extend(values, self.step_minutes)
        trusted[collapsed] = np.nan
        forecast = np.where(
            (stuck | collapsed)[:, None], values[:, None], self.blend.extend(trusted, companion)
        )
        lower, upper = self.intervals.extend(trusted, forecast)

        measured = self.measured + np.cumsum(np.isfinite(trusted))
        self.measured = int(measured[-1])
        probability = exceedance(forecast, upper, self.thresholds)
        probability[stuck | collapsed | (measured < FEWEST_VALUES)] = np.nan
        warning = np.zeros(probability.shape, bool)
        for column, alarm in enumerate(self.alarms):
            warning[:, column] = alarm.extend(reached, probability[:, column], doubts)
        return Outlook(forecast, lower, upper, probability, warning, stuck, collapsed, spike)
