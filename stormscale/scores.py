"""Error measures of both papers, from sums that add up across tasks."""

from dataclasses import astuple, dataclass
from math import nan, sqrt

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Sums:
    """Sums over pairs of an observation O and an estimate Y. `a + b` pools two sets of pairs."""

    n: int = 0
    observed: float = 0.0
    estimated: float = 0.0
    observed_squared: float = 0.0
    estimated_squared: float = 0.0
    product: float = 0.0
    absolute_error: float = 0.0
    squared_error: float = 0.0
    relative_error: float = 0.0
    n_relative: int = 0

    @classmethod
    def of(cls, observed: ArrayLike, estimated: ArrayLike) -> Sums:
        """Sum over the pairs in which both values are finite."""
        o, y = np.broadcast_arrays(np.asarray(observed, np.float64), np.asarray(estimated, np.float64))
        paired = np.isfinite(o) & np.isfinite(y)
        o, y = o[paired], y[paired]
        error, windy = np.abs(y - o), o != 0
        terms = o, y, o * o, y * y, o * y, error, error * error, error[windy] / np.abs(o[windy])
        return cls(o.size, *(term.sum().item() for term in (*terms, windy)))

    def __add__(self, other: Sums) -> Sums:
        return Sums(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def scores(self) -> dict[str, float]:
        """Every measure; NaN where it is undefined.

        bias = mean(Y − O), mae = mean|Y − O| and rmse = √mean(Y − O)² are in the unit of O. rmae and rrmse
        divide by mean(O). mrpe = 100 mean(|Y − O| / O) leaves out calms. r is Pearson's correlation, slope
        that of the regression of Y on O, and r2 = 1 − Σ(Y − O)² / Σ(O − mean O)².
        """
        mean, mae = _ratio(self.observed, self.n), _ratio(self.absolute_error, self.n)
        rmse = sqrt(_ratio(self.squared_error, self.n))
        spread_o = _spread(self.observed_squared, self.observed, self.n)
        spread_y = _spread(self.estimated_squared, self.estimated, self.n)
        covariance = self.product - mean * self.estimated
        return {
            "n": self.n,
            "bias": _ratio(self.estimated - self.observed, self.n),
            "mae": mae,
            "rmae": _ratio(mae, mean),
            "mrpe": 100 * _ratio(self.relative_error, self.n_relative),
            "rmse": rmse,
            "rrmse": _ratio(rmse, mean),
            "r": _ratio(covariance, sqrt(spread_o * spread_y)),
            "slope": _ratio(covariance, spread_o),
            "r2": 1 - _ratio(self.squared_error, spread_o),
        }


def score(observed: ArrayLike, estimated: ArrayLike) -> dict[str, float]:
    """The measures of `Sums.scores` for one set of pairs."""
    return Sums.of(observed, estimated).scores()


def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else nan


def _spread(squares: float, total: float, n: int) -> float:
    """Σ(x − mean x)², and exactly 0 for a constant series, where rounding leaves a trace."""
    spread = squares - _ratio(total * total, n)
    return spread if spread > 1e-12 * squares else 0.0
