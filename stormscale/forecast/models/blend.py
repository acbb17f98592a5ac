"""`blend`: fixed linear experts, weighted by how well each has lately forecast this very record."""

from dataclasses import dataclass

import numpy as np

from stormscale.forecast.backtest.protocol import Array, Series
from stormscale.forecast.models.experts import FILTER_LENGTH, filters
from stormscale.forecast.models.streams import (
    Changes,
    DueForecasts,
    ExponentialMean,
    Window,
    blocks,
    from_log,
    to_log,
)
from stormscale.forecast.warning.sensor import SAME, Repeats

JUDGED_LEADS = np.array([1, 3, 6])
COMPANION_SHARES = np.array([0, 0.35])
CHANGE_SHARES = np.array([0, 0.75, 1])  # Shares of the forecast change; none of it is persistence.
CHANGE_SHARES_PRIOR = np.array([-3, 0, 0])  # Logarithms of weights.


@dataclass(frozen=True)
class Tuning:
    """How the experts are weighted. benchmarks/warning.py also chooses it with storms left out."""

    memory: float = 100  # Steps.
    sharpness: float = 1  # The power of an expert's likelihood.


TUNING = Tuning()


def forecast(series: Series, options: object) -> Array:
    tail = series.tail
    return blend(tail.values, tail.horizons, tail.other)


def blend(values: Array, horizons: int, companion: Array | None = None, tuning: Tuning = TUNING) -> Array:
    """[origin, horizon − 1]: the forecasts from every step, each from its past alone; NaN from a gap.

    `companion` is the record's other quantity: the mean beside the peak, or the reverse.
    """
    model, trusted = Blend(horizons, tuning), Repeats().extend(values)
    other = np.full(len(values), np.nan) if companion is None else companion
    forecasts = np.concatenate([model.extend(trusted[block], other[block]) for block in blocks(len(values))])
    return np.where(np.isfinite(forecasts), forecasts, values[:, None])


class Blend:
    """The forecaster, which takes a record a block or a step at a time."""

    def __init__(self, horizons: int, tuning: Tuning = TUNING) -> None:
        self.horizons = horizons
        self.experts, self.shrinkage = (
            _Experts(max(horizons, JUDGED_LEADS.max()), tuning),
            _Shrinkage(horizons),
        )
        self.changes, self.recent, self.usual = Changes(), ExponentialMean(20), ExponentialMean(200)

    def extend(self, values: Array, companion: Array) -> Array:
        level = to_log(values)
        changes = self.changes.extend(level)
        # The scale includes the newest change, so that no single jump decides between the experts.
        scale = 0.7 * self.recent.extend(np.abs(changes)) + 0.3 * self.usual.extend(np.abs(changes)) + 1e-3
        expected = self.experts.extend(level, changes, to_log(companion), scale)[:, : self.horizons]
        return self.shrinkage.extend(values, from_log(expected) - values[:, None], scale * np.exp(level))


class _Experts:
    """The mean of the experts' forecasts of the level, weighted by their Gaussian likelihood of late.

    Each regime gives two experts: one reads the series as it is, and one moves it part of the way to what
    the companion implies, since a gust factor that is out of the ordinary soon returns.
    """

    def __init__(self, horizons: int, tuning: Tuning) -> None:
        self.filters, self.sharpness = filters(horizons), tuning.sharpness
        self.judged = np.moveaxis(self.filters[..., JUDGED_LEADS - 1], 1, 0).reshape(FILTER_LENGTH, -1)
        self.factor, self.anomaly_changes, self.history = (
            ExponentialMean(12),
            Changes(),
            Window(FILTER_LENGTH, fill=0),
        )
        self.due, self.errors = (
            DueForecasts(JUDGED_LEADS),
            ExponentialMean(tuning.memory, JUDGED_LEADS, strength=1),
        )

    def extend(self, level: Array, changes: Array, companion: Array, scale: Array) -> Array:
        factor = companion - level
        anomaly = np.nan_to_num(factor - self.factor.extend(factor))
        now = level[:, None] + np.outer(anomaly, COMPANION_SHARES)
        shift = np.outer(self.anomaly_changes.extend(anomaly), COMPANION_SHARES)
        past = self.history.extend(np.nan_to_num(changes[:, None] + shift)).reshape(-1, FILTER_LENGTH)

        judged = now[..., None, None] + (past @ self.judged).reshape(*now.shape, -1, len(JUDGED_LEADS))
        misses = (self.due.extend(judged).T - level) / scale
        variance = self.errors.extend(np.square(misses.T))
        # Errors at a long lead overlap, and so count for less.
        likelihood = -(self.errors.counts * np.log(variance)) @ JUDGED_LEADS**-0.5 / (2 * len(JUDGED_LEADS))
        weights = _softmax(self.sharpness * likelihood.reshape(len(level), -1)).reshape(likelihood.shape)

        mixed = np.tensordot(weights, self.filters, 1)
        change = np.einsum("tsl,tslh->th", past.reshape(*now.shape, FILTER_LENGTH), mixed)
        return (weights.sum(axis=2) * now).sum(axis=1, keepdims=True) + change


class _Shrinkage:
    """From the expected change to the median, which is what minimises the absolute error.

    The change is shrunk where that would lately have paid, as on a running maximum, which mostly stands
    still. It is then rounded to the logger's resolution: the smallest of its recent changes.
    """

    def __init__(self, horizons: int) -> None:
        self.leads = np.arange(1, horizons + 1)
        self.pairs, self.sizes = Window(2), Window(FILTER_LENGTH, fill=np.inf)
        self.due, self.errors = DueForecasts(self.leads), ExponentialMean(300, prior=1, strength=1)

    def extend(self, values: Array, change: Array, scale: Array) -> Array:
        size = np.abs(values - self.pairs.extend(values)[:, 1])
        resolution = self.sizes.extend(np.where(size > SAME, size, np.inf)).min(axis=1)
        resolution = np.where(np.isfinite(resolution), resolution, SAME)[:, None]

        def shrunk(share: float | Array) -> Array:
            return np.maximum(values[:, None] + np.round(share * change / resolution) * resolution, 0)

        due = self.due.extend(np.stack([shrunk(share) for share in CHANGE_SHARES], axis=1))
        error = self.errors.extend(np.abs((due.T - values) / scale).T)
        likelihood = -2 * self.errors.counts * np.log(error) / self.leads
        return shrunk(_softmax(likelihood.swapaxes(1, 2) + CHANGE_SHARES_PRIOR) @ CHANGE_SHARES)


def _softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)
