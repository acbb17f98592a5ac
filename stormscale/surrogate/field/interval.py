"""A 90% interval of WRF's speed, calibrated on storms that the networks did not learn from."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stormscale.geo.sphere import Field

TAILS = (0.05, 0.95)

# Hours are calibrated apart by the share of stations that report: none, up to two thirds, and more.
SHARES = (0.0, 2 / 3)

# How much of the stations' correction may count as error. It does where they pull away from WRF.
PULLS = (0.0, 0.25, 0.5, 1.0, 2.0)

FEWEST_HOURS = 10


@dataclass(frozen=True)
class Situation:
    """What is known of estimates on (time, cell).

    `doubts` are the `Prior`'s, `correction` is what the stations added to the speed, and `reporting` is the
    share of stations that report at each time.
    """

    doubts: Field
    correction: Field
    reporting: Field
    land: NDArray[np.bool_]

    @property
    def level(self) -> NDArray[np.intp]:
        return np.searchsorted(SHARES, self.reporting)


@dataclass(frozen=True)
class Interval:
    """The error over √(exp(slopes · doubts)² + (pull × correction)²) lies between two `quantiles`.

    Those are on (level of reporting, sea or land, tail).
    """

    slopes: Field
    pull: Field
    quantiles: Field

    @classmethod
    def fit(cls, situation: Situation, errors: Field) -> Self:
        """`errors` are WRF's speed less the estimate. Hours with no report alone set their own interval."""
        alone = situation.level == 0
        slopes = _error_slopes(situation.doubts[alone], abs(errors[alone]))
        scales = [_scale(situation, slopes, pull) for pull in PULLS]
        best = int(np.argmin([np.log(np.mean(abs(errors) / one)) + np.log(one).mean() for one in scales]))
        ratios = errors / scales[best]
        quantiles = [_quantiles(ratios[alone], situation.land)]
        for level in range(1, len(SHARES) + 1):
            hours = situation.level == level
            enough = hours.sum() >= FEWEST_HOURS
            quantiles.append(_quantiles(ratios[hours], situation.land) if enough else quantiles[-1])
        return cls(slopes, np.array([PULLS[best]]), np.array(quantiles))

    def bounds(self, speed: Field, situation: Situation) -> tuple[Field, Field]:
        scale = _scale(situation, self.slopes, self.pull[0])
        lower, upper = np.moveaxis(self.quantiles[situation.level][:, situation.land.astype(int)], -1, 0)
        return np.maximum(speed + np.minimum(lower, 0) * scale, 0), speed + np.maximum(upper, 0) * scale


def _error_slopes(doubts: Field, sizes: Field) -> Field:
    """Slopes and intercept of a gamma regression of the errors' size, with a log link, by Fisher scoring."""
    design, sizes = np.column_stack([doubts.reshape(sizes.size, -1), np.ones(sizes.size)]), sizes.ravel()
    solver = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T)
    slopes = solver @ np.log(sizes + 0.1)
    for _ in range(10):
        slopes += solver @ (sizes / np.exp(design @ slopes) - 1).clip(max=10)
    return slopes


def _scale(situation: Situation, slopes: Field, pull: float) -> Field:
    return np.sqrt(
        np.exp(2 * (situation.doubts @ slopes[:-1] + slopes[-1])) + (pull * situation.correction) ** 2
    )


def _quantiles(ratios: Field, land: NDArray[np.bool_]) -> list[Field]:
    return [np.quantile(ratios[:, cells] if cells.any() else ratios, TAILS) for cells in (~land, land)]
