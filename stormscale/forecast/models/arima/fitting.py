"""ARIMA, refitted by exact maximum likelihood at every origin.

One more value barely moves an optimum, so each fit starts from the last, curvature included. But the
likelihood has several optima, and they overtake each other. So the runners-up are kept, and from time to
time they are brought up to date and joined by a fresh start.
"""

from typing import NamedTuple

import numpy as np

from stormscale.forecast.backtest.protocol import WINDOW, Array, Past, Setup
from stormscale.forecast.models.arima import arma

FIRST_STARTS = 16
OPTIMA_KEPT = 5
# The shorter the window, the faster its likelihood changes: n values get about this / n fresh starts a step.
RESTART_BUDGET = 120
TOLERANCE = 1e-3  # In log-likelihood.


class Order(NamedTuple):
    p: int
    d: int
    q: int


PAPER_ORDER = Order(6, 1, 2)


class Optimum(NamedTuple):
    loss: float
    angles: Array
    inverse_hessian: Array


class Likelihood:
    """The likelihood of one order on one window.

    Nothing is filled in: the unbroken stretches between gaps count as independent samples of one process.
    """

    def __init__(self, values: Array, order: Order) -> None:
        self.values, self.order = values[-WINDOW:], order
        self.level = 0.0 if order.d else float(np.nanmean(self.values))
        self.series = np.diff(self.values - self.level, order.d)
        bordered = np.concatenate(([False], np.isfinite(self.series), [False]))
        self.edges = np.flatnonzero(bordered[1:] != bordered[:-1]).reshape(-1, 2)

    def negative_log_likelihood(self, angles: Array) -> float:
        return arma.negative_log_likelihood(angles, self.order.p, self.series, self.edges)

    def gradient(self, angles: Array, loss: float) -> Array:
        return arma.gradient(angles, loss, self.order.p, self.series, self.edges)

    def search(self, random: np.random.Generator | None = None) -> Optimum:
        """The optimum reached from white noise, or from a random model at a random distance from it."""
        p, _, q = self.order
        reach = np.repeat([0.5, 1.4], [p, q])
        angles = random.uniform(-reach, reach) * random.random() if random else np.zeros(p + q)
        return self.refine(Optimum(np.inf, angles, np.eye(p + q) / len(self.series)))

    def refine(self, start: Optimum) -> Optimum:
        """The optimum nearest to `start`, by BFGS with a backtracking line search."""
        _, angles, inverse = start
        loss = self.negative_log_likelihood(angles)
        gradient = self.gradient(angles, loss)
        for _ in range(200):
            step = -inverse @ gradient
            promised = -gradient @ step
            while (
                promised > 1e-8
                and not (lower := self.negative_log_likelihood(angles + step)) < loss - 1e-4 * promised
            ):
                step, promised = step / 3, promised / 3
            if not promised > 1e-8:
                break
            angles, loss = angles + step, lower
            if promised < TOLERANCE:
                break
            previous, gradient = gradient, self.gradient(angles, loss)
            inverse = _updated(inverse, step, gradient - previous)
        return Optimum(loss if np.isfinite(loss) else np.inf, angles, inverse)

    def forecast(self, angles: Array, horizons: int, known: int = WINDOW) -> Array:
        """The values expected after the first `known` of the window, given those since the last gap."""
        p, d, _ = self.order
        values = self.values[:known]
        unbroken = values[np.flatnonzero(np.isnan(values)).max(initial=-1) + 1 :] - self.level
        ahead = arma.extend(angles, p, np.diff(unbroken, d), horizons)
        for differences in reversed(range(d)):
            ahead = np.diff(unbroken[-d:], differences)[-1:].sum() + ahead.cumsum()
        return self.level + ahead


def _updated(inverse: Array, step: Array, change: Array) -> Array:
    """BFGS's update of the inverse curvature; where the gradient did not rise, only a longer stride."""
    rise = step @ change
    if not rise > 0:
        return 2 * inverse
    mapped = inverse @ change
    term = step[:, None] * ((1 + change @ mapped / rise) / 2 * step - mapped) / rise
    return inverse + term + term.T


class Arima:
    """A `Forecaster`. `optima[0]` is the fit that made the last forecast."""

    def __init__(self, setup: Setup, order: Order = PAPER_ORDER) -> None:
        self.setup, self.order = setup, order
        self.optima: list[Optimum] = []
        self._random = np.random.default_rng(0)
        self._next_restart = 0

    def __call__(self, past: Past) -> Array:
        likelihood = Likelihood(past, self.order)
        if len(past) < self._next_restart:
            self.optima[0] = likelihood.refine(self.optima[0])
        else:
            self._restart(likelihood)
            self._next_restart = len(past) + len(likelihood.series) // RESTART_BUDGET
        return likelihood.forecast(self.optima[0].angles, self.setup.horizons)

    def _restart(self, likelihood: Likelihood) -> None:
        found = [likelihood.refine(optimum) for optimum in self.optima] or [likelihood.search()]
        starts = 1 + RESTART_BUDGET // len(likelihood.series) if self.optima else FIRST_STARTS
        found += [likelihood.search(self._random) for _ in range(starts)]
        self.optima = []
        for optimum in sorted(found, key=lambda optimum: optimum.loss):
            if len(self.optima) < OPTIMA_KEPT and not any(_alike(optimum, kept) for kept in self.optima):
                self.optima.append(optimum)


def _alike(a: Optimum, b: Optimum) -> bool:
    return bool(np.abs(np.sin(a.angles) - np.sin(b.angles)).max(initial=0) < 0.1)
