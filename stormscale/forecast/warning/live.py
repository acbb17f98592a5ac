"""From measurements to forecasts, probabilities and warnings, as they arrive."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stormscale.forecast.backtest.protocol import Array
from stormscale.forecast.models.blend import Blend
from stormscale.forecast.models.streams import blocks
from stormscale.forecast.models.uncertainty import Intervals, exceedance
from stormscale.forecast.warning.sensor import Repeats
from stormscale.forecast.warning.state import Alarm

FEWEST_VALUES = 10


class Outlook(NamedTuple):
    """A row for each step: the first three by horizon, the next two by threshold."""

    forecast: Array
    lower: Array
    upper: Array
    probability: Array
    warning: NDArray[np.bool_]
    stuck: NDArray[np.bool_]


class Watch:
    """The whole early warning for one series. The benchmark replays a record through this same class."""

    def __init__(self, horizons: int, thresholds: Sequence[float], step_minutes: float) -> None:
        self.thresholds, self.measured = thresholds, 0
        self.repeats, self.blend, self.intervals = Repeats(), Blend(horizons), Intervals(horizons)
        self.alarms = [Alarm(threshold, step_minutes) for threshold in thresholds]

    def extend(self, values: Array, companion: Array) -> Outlook:
        """Take one or more steps, in m/s, with NaN where nothing was measured."""
        parts = [self._extend(values[block], companion[block]) for block in blocks(len(values))]
        return Outlook(*map(np.concatenate, zip(*parts, strict=True)))

    def _extend(self, values: Array, companion: Array) -> Outlook:
        trusted = self.repeats.extend(values)
        stuck = np.isfinite(values) & np.isnan(trusted)
        forecast = np.where(stuck[:, None], values[:, None], self.blend.extend(trusted, companion))
        lower, upper = self.intervals.extend(trusted, forecast)

        measured = self.measured + np.cumsum(np.isfinite(trusted))
        self.measured = int(measured[-1])
        probability = exceedance(forecast, upper, self.thresholds)
        probability[stuck | (measured < FEWEST_VALUES)] = np.nan
        warning = np.zeros(probability.shape, bool)
        for column, alarm in enumerate(self.alarms):
            warning[:, column] = alarm.extend(values, probability[:, column])
        return Outlook(forecast, lower, upper, probability, warning, stuck)
