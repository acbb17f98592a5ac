"""A 90% interval of WRF's speed, calibrated on storms that the networks did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stormscale.geo.sphere import Field

TAILS = (0.05, 0.95)

# Hours are calibrated apart by the share of stations that report: none, up to two thirds, and more.
LEVELS = (0.0, 2 / 3)

# How much of the stations' correction may count as error. It does where they pull away from WRF.
PULLS = (0.0, 0.25, 0.5, 1.0, 2.0)

FEWEST_HOURS = 10


@dataclass(frozen=True)
class Situation:
    """What is known of estimates on (time, cell).

    `uncertainty` is the `Prior`'s, `correction` is what the stations added to the speed, and `reporting` is
    the share of stations that report at each time.
    """

    uncertainty: Field
    correction: Field
    reporting: Field
    land: NDArray[np.bool_]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One after another in time, at the same cells."""
        hourly = zip(*((part.uncertainty, part.correction, part.reporting) for part in parts), strict=True)
        uncertainty, correction, reporting = map(np.concatenate, hourly)
        return cls(uncertainty, correction, reporting, parts[0].land)

    @property
    def level(self) -> NDArray[np.intp]:
        return np.searchsorted(LEVELS, self.reporting)


@dataclass(frozen=True)
class Interval:
    """The error over √(exp(slopes · uncertainty)² + (pull × correction)²) lies between two `quantiles`.

    Those are on (level of reporting, sea or land, tail).
    """

    slopes: Field
    pull: Field
    quantiles: Field

    @classmethod
    def fit(cls, situation: Situation, errors: Field) -> Self:
        """`errors` are WRF's speed less the estimate. Hours with no report alone set their own interval."""
        alone = situation.level == 0
        slopes = _error_slopes(situation.uncertainty[alone], abs(errors[alone]))
        scales = [_scale(situation, slopes, pull) for pull in PULLS]
        best = int(np.argmin([np.log(np.mean(abs(errors) / one)) + np.log(one).mean() for one in scales]))
        ratios = errors / scales[best]
        quantiles = [_quantiles(ratios[alone], situation.land)]
        for level in range(1, len(LEVELS) + 1):
            hours = situation.level == level
            enough = hours.sum() >= FEWEST_HOURS
            quantiles.append(_quantiles(ratios[hours], situation.land) if enough else quantiles[-1])
        return cls(slopes, np.array([PULLS[best]]), np.array(quantiles))

    def bounds(self, speed: Field, situation: Situation) -> tuple[Field, Field]:
        scale = _scale(situation, self.slopes, self.pull.item())
        lower, upper = self.quantiles.astype(speed.dtype).T[:, situation.land.astype(int)].mT
        lower, upper = lower.clip(max=0)[situation.level], upper.clip(min=0)[situation.level]
        return np.maximum(speed + lower * scale, 0), speed + upper * scale


def _error_slopes(uncertainty: Field, sizes: Field) -> Field:
    """Slopes and intercept of a gamma regression of the errors' size, with a log link."""
    from sklearn.linear_model import GammaRegressor  # It takes a second to load, and only training needs it.

    signs, sizes = uncertainty.reshape(sizes.size, -1).astype(float), sizes.ravel() + 1e-3
    if not np.isfinite(signs.sum() + sizes.sum()):
        return np.full(signs.shape[1] + 1, np.nan)
    fitted = GammaRegressor(alpha=1 / sizes.size, solver="newton-cholesky").fit(signs, sizes)
    return np.append(fitted.coef_, fitted.intercept_)


def _scale(situation: Situation, slopes: Field, pull: float) -> Field:
    *factors, intercept = slopes.tolist()
    signs = zip(factors, np.moveaxis(situation.uncertainty, -1, 0), strict=True)
    own = np.exp(2 * sum((factor * sign for factor, sign in signs), intercept))
    return np.sqrt(own + (pull * situation.correction) ** 2)


def _quantiles(ratios: Field, land: NDArray[np.bool_]) -> list[Field]:
    return [np.quantile(ratios[:, cells] if cells.any() else ratios, TAILS) for cells in (~land, land)]
