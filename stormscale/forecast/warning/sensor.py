"""Telling a stuck sensor from a steady wind."""

from math import isnan, log

import numpy as np

from stormscale.forecast.backtest.protocol import Array

SAME = 1e-6  # m/s. Readings closer than this differ only by arithmetic.
CHANCE = 1e-8
FEWEST_REPEATS, MOST_REPEATS = 6, 60
MEMORY = 60  # Changes of value.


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
