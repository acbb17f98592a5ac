"""What an anemometer reads in a given grid-scale wind."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stormscale.geo.sphere import Field
from stormscale.surrogate.stations.readings import Readings, excess, raised

HARMONICS = 2

# A site is taken to be ordinary, and alike in all directions, with the weight of so many hours of reports.
GAIN_PRIOR_HOURS, DIRECTION_PRIOR_HOURS = 1.0, 60.0

# A report is left out of the fit if it misses by this many times the median miss.
WILD = 8.0

LEAST_GAIN = 0.05
FEWEST_HOURS = 20

# A few storms show less than the next may bring, so an interval from n hours is widened by this / n.
WIDENING_HOURS = 25


@dataclass(frozen=True)
class Exposure:
    """reading = speed × (a + Σ b cos nθ + c sin nθ), for wind from θ.

    Nine readings in ten have an `excess` over that between `lower` and `upper`, which are NaN where there
    were too few to tell.
    """

    terms: tuple[float, ...] = (1.0,)
    lower: float = np.nan
    upper: float = np.nan

    @classmethod
    def fit(cls, observed: Field, wind: Readings, harmonics: int = HARMONICS) -> Self:
        """Ridge regression, without wild reports or the zeros of a broken sensor."""
        usable = (observed > 0) & (wind.speed > 0)
        if not usable.any():
            return cls()
        observed, wind = observed[usable], wind[usable]
        miss = abs(excess(observed, np.median(observed / wind.speed) * wind.speed))
        tame = miss <= WILD * np.median(miss)
        design = wind.speed[:, None] * _waves(wind.direction, harmonics)
        prior = np.diag([GAIN_PRIOR_HOURS] + [DIRECTION_PRIOR_HOURS] * 2 * harmonics) * wind.speed.mean() ** 2
        terms = np.linalg.solve(
            design[tame].T @ design[tame] + prior, design[tame].T @ observed[tame] + prior[0]
        )
        if len(observed) < FEWEST_HOURS:
            return cls(tuple(terms.tolist()))
        errors = excess(observed, np.maximum(design @ terms, 0)) * (1 + WIDENING_HOURS / len(observed))
        return cls(tuple(terms.tolist()), *np.quantile(errors, [0.05, 0.95]).tolist())

    def gain(self, direction: Field) -> Field:
        return np.maximum(_waves(direction, len(self.terms) // 2) @ self.terms, LEAST_GAIN)

    def read(self, wind: Readings) -> tuple[Field, Field, Field]:
        """The expected reading, and the bounds of a 90% interval of the anemometer's wind."""
        reading = wind.speed * self.gain(wind.direction)
        return reading, raised(reading, self.lower), raised(reading, self.upper)


def _waves(direction: Field, harmonics: int) -> Field:
    angles = np.radians(direction)[..., None] * np.arange(1, harmonics + 1)
    return np.concatenate([np.ones_like(direction)[..., None], np.cos(angles), np.sin(angles)], axis=-1)
