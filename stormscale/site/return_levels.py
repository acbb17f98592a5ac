"""The wind that storms pass once in so many years on average, from their peaks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stormscale.geo.sphere import Field

RESAMPLES = 200
# In simulated histories of 70 years, the 5th and 95th percentiles held the truth only four times in five.
PERCENTILES = 2, 98
# Moments estimate a heavier tail badly. A sharp end of the tail, ξ = −1, is half believed from so many peaks.
HEAVIEST_SHAPE, PEAKS_FOR_AN_END = 0.25, 40
# A level's share of some kind of storm is counted among at least so many storms.
FEWEST_LEADERS = 10


def tail_size(years: int, copies: int, period: float) -> int:
    """How many peaks enter a fit: 5 √years, or three in each period if that is more, for each copy."""
    return round(copies * max(5 * years**0.5, 3 * years / period))


@dataclass(frozen=True)
class Peaks:
    """`speed` is on (storm, place), and `year` labels each storm's year.

    The storms stand for `copies` times `years` years, of which only `years` are independent.
    """

    speed: Field
    year: NDArray[Any]
    years: int
    copies: int = 1

    @cached_property
    def _order(self) -> NDArray[np.intp]:
        return np.argsort(-self.speed, axis=0)

    @cached_property
    def _sorted(self) -> Field:
        return np.take_along_axis(self.speed, self._order, axis=0)

    def empirical(self, periods: Sequence[float]) -> Field:
        """On (period, place): the peak of rank years × copies / period. NaN past the length of the record."""
        ranks = self.years * self.copies / np.array(periods)[:, None]
        levels = np.vstack([self._sorted[: int(ranks.max()) + 1], np.zeros_like(self.speed[:1])])
        above, below = (levels[(ranks[:, 0].astype(int) + step).clip(0, len(levels) - 1)] for step in (-1, 0))
        return np.where(ranks < 1, np.nan, above + (below - above) * (ranks % 1))

    def fitted(self, periods: Sequence[float], seed: int = 0) -> Field:
        """The level and the ends of its 90% interval, on (3, period, place), for ascending periods.

        Peaks over a threshold u come λ times a year, and follow a generalised Pareto distribution that is
        fitted by moments (Hosking and Wallis 1987), so the level is u + σ ((λT)^ξ − 1) / ξ. The interval
        resamples whole years.
        """
        labels, year = np.unique(self.year, return_inverse=True)
        chances = np.append(np.full(len(labels), 1 / self.years), 0)  # The last takes the years of no storm.
        drawn = np.random.default_rng(seed).multinomial(self.years, chances, RESAMPLES)[:, :-1]
        weights, tails, levels = np.vstack([np.ones(len(labels)), drawn]), {}, []
        for period in periods:
            if (storms := min(tail_size(self.years, self.copies, period), len(year) - 1)) not in tails:
                tails = {storms: self._tail(storms, year, weights)}
            threshold, rate, scale, shape = tails[storms]
            level = threshold + scale * (np.maximum(rate * period, 1e-9) ** shape - 1) / shape
            level *= (rate + 1 / self.years / self.copies) * period >= 1  # Else storms are rarer than that.
            levels.append([level[0], *np.percentile(level[1:], PERCENTILES, axis=0)])
        return np.maximum.accumulate(np.maximum(levels, 0)).swapaxes(0, 1)

    def _tail(self, storms: int, year: NDArray[np.intp], weights: Field) -> tuple[Field, Field, Field, Field]:
        """u, and λ, σ and ξ on (resample, place). Moments add up over years, so resampling is one product."""
        top, places = self._sorted[: storms + 1], self.speed.shape[1]
        threshold = np.where(top > 0, top, top[0]).min(axis=0)
        excess = np.maximum(top[:storms] - threshold, 0).astype(float).ravel()
        cells = (year[self._order[:storms]] * places + np.arange(places)).ravel()
        count, total, squares = (
            weights @ np.bincount(cells, term, weights.shape[1] * places).reshape(-1, places)
            for term in (excess > 0, excess, excess**2)
        )
        mean = total / np.maximum(count, 1)
        variance = np.maximum(squares / np.maximum(count, 1) - mean**2, 1e-12)
        lightest = -count / (count + PEAKS_FOR_AN_END * self.copies)
        shape = (0.5 - 0.5 * mean**2 / variance).clip(lightest, HEAVIEST_SHAPE) + 1e-9
        return threshold, count / (self.years * self.copies), mean * (1 - shape), shape

    def share(self, marked: NDArray[np.bool_], levels: Field) -> Field:
        """On (period, place): the share of the storms that reach each level which are `marked` there."""
        last = self._sorted[min(FEWEST_LEADERS, len(self.speed)) - 1]
        leading = (self.speed >= np.minimum(level, last) for level in levels)
        return np.array([(leaders & marked).sum(axis=0) / leaders.sum(axis=0) for leaders in leading])


def widened(levels: Field, lower: Field, upper: Field) -> Field:
    """`fitted` levels whose interval also holds an independent error, which alone would give these bounds."""
    value, low, high = levels
    down, up = np.hypot(value - low, value - lower), np.hypot(high - value, upper - value)
    return np.array([value, np.maximum(value - down, 0), value + up])
