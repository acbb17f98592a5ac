"""Telling a faulty sensor from the wind: stuck values, lost cups and spikes."""

from collections import deque
from math import isnan, log
from statistics import median

import numpy as np
from numpy.typing import NDArray

from stormscale.forecast.backtest.protocol import Array

SAME = 1e-6  # m/s. Readings closer than this differ only by arithmetic.
CHANCE = 1e-8
FEWEST_REPEATS, MOST_REPEATS = 6, 60
MEMORY = 60  # Changes of value.

# In 17 measured typhoon records, no value fell below 0.37 of the median of the three before it, and no peak
# over 12 m/s was more than 2.94 times its mean.
COLLAPSE, RECOVERY = 0.25, 0.4
STRONG_MS, TURNING_MS = 10.0, 5.0
COLLAPSE_MINUTES = 30
# A bare shaft shows less than this. A sound sensor does not for so many steps, if they last a day or more.
BARE_MS, BARE_STEPS, BARE_MINUTES = 2.0, 1440, 1440
SPIKE_FACTOR, SPIKE_MS = 4.0, 10.0
GUST_MINUTES = 3 / 60


class Repeats:
    """Blanks the readings of a sensor that has repeated itself for too long.

    A rounded running mean may stand for half an hour, and a one-minute gust hardly ever repeats. So the
    limit is the run that has a chance of one in 10⁸, at the rate at which this record has lately repeated.
    """

    def __init__(self) -> None:
        self.last, self.run = np.nan, 0
        self.repeats, self.changes = 1.0, 2.0

    @property
    def limit(self) -> float:
        rate = (self.repeats + 0.1) / (self.repeats + self.changes)
        return min(max(log(CHANCE) / log(rate), FEWEST_REPEATS), MOST_REPEATS)

    def extend(self, values: Array) -> Array:
        trusted = values.copy()
        for step, value in enumerate(values.tolist()):
            if abs(value - self.last) < SAME:
                self.run += 1
                if self.run >= self.limit:
                    trusted[step] = np.nan
            elif not isnan(value):
                self.repeats += min(self.run, MOST_REPEATS) - self.repeats / MEMORY
                self.changes += 1 - self.changes / MEMORY
                self.last, self.run = value, 0
        return trusted


class Collapses:
    """Finds where a strong wind falls at once to almost nothing, as when the cups are torn off.

    The eye of a typhoon brings calm too, but over many minutes. The readings are credible again when they are
    back at a good part of that wind, or at a speed that a bare shaft does not show. Cups that were lost
    before the record begins show in a calm that never ends.
    """

    def __init__(self) -> None:
        self.recent: deque[tuple[float, float]] = deque(maxlen=3)
        self.minutes, self.credible_from = 0.0, 0.0
        self.calm_steps = 0

    def extend(self, values: Array, step_minutes: float) -> NDArray[np.bool_]:
        return np.array([self._collapsed(value, step_minutes) for value in values.tolist()], bool)

    def _collapsed(self, value: float, step_minutes: float) -> bool:
        self.minutes += step_minutes
        if isnan(value):
            return False
        self.calm_steps = 0 if value >= BARE_MS else self.calm_steps + 1
        if value < self.credible_from or self.calm_steps >= max(BARE_STEPS, BARE_MINUTES / step_minutes):
            return True
        before = [wind for minutes, wind in self.recent if self.minutes - minutes <= COLLAPSE_MINUTES]
        level = median(before) if before else 0
        if level >= STRONG_MS and value < COLLAPSE * level:
            self.credible_from = min(RECOVERY * level, max(TURNING_MS, 3 * value))
            return True
        self.credible_from = 0
        self.recent.append((self.minutes, value))
        return False


class Spikes:
    """Finds a lone peak that is many times its mean, and too large to have left that mean where it was."""

    def __init__(self) -> None:
        self.peak, self.mean = np.nan, np.nan

    def extend(self, peaks: Array, means: Array, step_minutes: float) -> NDArray[np.bool_]:
        last_peaks, last_means = np.r_[self.peak, peaks[:-1]], np.r_[self.mean, means[:-1]]
        self.peak, self.mean = peaks[-1], means[-1]
        towering = peaks > SPIKE_FACTOR * np.fmax(means, last_means) + SPIKE_MS
        moved = means - last_means > (peaks - last_means) * GUST_MINUTES / step_minutes / 2
        return towering & np.isfinite(means) & ~moved & ~(peaks < 2 * last_peaks)
