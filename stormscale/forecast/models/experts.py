"""The experts of `blend`: the best linear forecast for each of many ways in which a logged wind can behave.

Nothing here is fitted. A wind is the sum of a random walk, the storm's slow rise and fall, and gusts that
die away; a logger may take its running mean, and rounds it. That fixes the covariance of the changes from
step to step, and the normal equations give the forecast (Brockwell and Davis, Time Series: Theory and
Methods, section 5.1).
"""

from functools import cache
from itertools import product, starmap
from typing import NamedTuple

import numpy as np

from stormscale.forecast.backtest.protocol import Array

FILTER_LENGTH = 72
STORM_STEPS = 30


class Regime(NamedTuple):
    """Times are in steps. `storm` and `gusts` are relative to the random walk's variance per step."""

    running_mean: int  # How many steps the logger averages over.
    storm: float  # The variance of the storm's rate of change.
    gusts: float  # Twice the variance of the gusts.
    gust_steps: float  # How long a gust lasts.
    rounding: float  # The variance of the rounding error, relative to that of a change.

    def covariance(self, lags: int) -> Array:
        """Of the changes at lags from 0: the second difference of the variogram E(y[t+k] − y[t])²."""
        lag = np.abs(np.arange(-self.running_mean, lags + self.running_mean))
        slow = lag / STORM_STEPS
        storm = 2 * STORM_STEPS**2 * (1 - (1 + slow) * np.exp(-slow))  # Matérn, of order 3/2.
        variogram = lag + self.storm * storm + self.gusts * (1 - np.exp(-lag / self.gust_steps))
        box = np.ones(self.running_mean)
        covariance = np.diff(np.convolve(variogram, np.convolve(box, box), "valid"), 2)
        covariance[:2] += self.rounding * covariance[0] * np.array([2, -1])
        return covariance


REGIMES = (
    *starmap(Regime, product([1], [0.005, 0.03, 0.12], [0.2, 0.7, 2, 5, 15, 50, 200], [0.3, 1, 3], [0])),
    *starmap(Regime, product([2, 3, 5], [0.02], [1, 8, 50], [0.5], [0.03])),
    *starmap(Regime, product([10], [0.01], [3, 10, 30, 100, 300], [0.3, 1.5], [0.03, 0.1, 0.3, 1])),
)


@cache
def filters(horizons: int) -> Array:
    """[regime, lag, horizon − 1]: from the last changes, newest first, to the change to come."""
    covariance = np.array([regime.covariance(FILTER_LENGTH + horizons) for regime in REGIMES])
    lag = np.arange(FILTER_LENGTH)[:, None]
    past, future = covariance[:, np.abs(lag - lag.T)], covariance[:, lag + np.arange(1, horizons + 1)]
    return np.linalg.solve(past, future).cumsum(axis=2)
