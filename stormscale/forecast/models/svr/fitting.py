"""Support vector regression on the last six values, one machine a horizon, refitted at every origin.

A refit gains one row and loses at most one, so it takes a few exchanges from the last solution. All horizons
share one Gaussian kernel matrix, in which an origin's row is its index modulo `WINDOW`.
"""

import numpy as np

from stormscale.forecast.backtest.protocol import LAGS, WINDOW, Array, Past, Series, Setup, rolling_forecasts
from stormscale.forecast.models.registry import Options
from stormscale.forecast.models.svr.active_set import RIDGE, Machine, forget, refit

# For standardised wind: C = 3σ, after Cherkassky and Ma (Neural Networks, 2004), and scikit-learn's gamma.
COST = 3.0
GAMMA = 1 / LAGS

# A large constant in the kernel stands for the intercept, and spares the solver the constraint Σβ = 0.
INTERCEPT = 1e4


def forecast(series: Series, options: Options) -> Array:
    return rolling_forecasts(series, Svr)


def tube_width(setup: Setup) -> float:
    """Cherkassky and Ma's ε = 3 σ √(ln n / n), with the training span's changes as the noise σ."""
    training = setup.standardise(setup.known[: setup.training])
    measured = training[np.isfinite(training)][-WINDOW:]
    return float(3 * np.diff(measured).std() * np.sqrt(np.log(len(measured)) / len(measured)))


class Svr:
    """A `Forecaster`."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._epsilon = setup, tube_width(setup)
        self._inputs, self._kernel = np.full((LAGS, WINDOW), np.nan), np.zeros((WINDOW, WINDOW))
        self._targets = np.full((setup.horizons, WINDOW), np.nan)
        self._weights, self._fitted = np.zeros((2, setup.horizons, WINDOW))
        self._machines = [
            Machine.over(self._kernel, *arrays)
            for arrays in zip(self._targets, self._weights, self._fitted, strict=True)
        ]
        self._recent, self._seen = np.full(LAGS, np.nan), 0

    def __call__(self, past: Past) -> Array:
        for origin in range(self._seen or max(len(past) - WINDOW - LAGS, 0), len(past)):
            self._learn(origin, self._setup.standardise(past[origin]))
        self._seen = len(past)
        for machine in self._machines:
            refit(machine, min(len(past), WINDOW), COST, self._epsilon)
        return self._setup.restore(self._fitted[:, (len(past) - 1) % WINDOW])

    def _learn(self, origin: int, value: Array) -> None:
        """Take in one value: the newest input of this origin, and the target of earlier ones."""
        row, rows, gap = origin % WINDOW, min(origin + 1, WINDOW), np.isnan(value)
        if origin >= WINDOW:
            for machine in self._machines:
                forget(machine, row)
        self._recent = np.append(self._recent[1:], self._recent[-1] if gap else value)
        self._inputs[:, row] = np.nan if gap else self._recent
        distances = np.square(self._inputs[:, :rows] - self._inputs[:, row, None]).sum(axis=0)
        similarity = INTERCEPT + np.fmax(np.exp(-GAMMA * distances), 0)
        similarity[row] += RIDGE
        self._kernel[row, :rows] = self._kernel[:rows, row] = similarity
        self._fitted[:, row], self._targets[:, row] = self._weights[:, :rows] @ similarity, np.nan
        horizons = np.arange(len(self._machines))
        earlier = (row - 1 - horizons) % WINDOW
        self._targets[horizons, earlier] = np.where(np.isnan(self._inputs[0, earlier]), np.nan, value)
