"""How an anemometer's readings scatter about an estimate made from the true track."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from stormscale.geo.sphere import Field

# Errors are normal in ln(speed + OFFSET_MS), so they grow with the wind, but less than in proportion.
OFFSET_MS = 15.0
Z90 = NormalDist().inv_cdf(0.95)


def error(reading: Field, estimate: Field) -> Field:
    return np.log((reading + OFFSET_MS) / (estimate + OFFSET_MS))


def with_error(estimate: Field, error: Any) -> Field:
    """The reading that has this `error`, and is never below calm."""
    return np.maximum((estimate + OFFSET_MS) * np.exp(error) - OFFSET_MS, 0)


@dataclass(frozen=True)
class Errors:
    """Standard deviations of the parts of the `error`: the surrogate's, WRF's and the site's together.

    `site` lasts for ever, at a place with no reports. `storm` lasts for one storm, `hourly` fades by 1/e in
    `fading_hours`, and `noise` is new each hour. Two places d km apart have the correlation
    `shared` × exp(−d / `length_km`). A storm's highest reading has the mean error `peak_bias` against the
    highest estimate, and the deviation `peak`.
    """

    site: float
    storm: float
    hourly: float
    noise: float
    fading_hours: float
    shared: float
    length_km: float
    peak_bias: float
    peak: float

    @property
    def variance(self) -> float:
        """Of an hour's reading at a site whose exposure is known."""
        return self.storm**2 + self.hourly**2 + self.noise**2

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Field:
        """Series of errors without the site's, along the last axis, which counts hours."""
        hourly, noise = rng.standard_normal((2, *shape), np.float32)
        kept = np.exp(-1 / self.fading_hours)
        for hour in range(1, shape[-1]):
            hourly[..., hour] = kept * hourly[..., hour - 1] + np.sqrt(1 - kept**2) * hourly[..., hour]
        storm = rng.standard_normal((*shape[:-1], 1), np.float32)
        return self.storm * storm + self.hourly * hourly + self.noise * noise


@dataclass(frozen=True)
class Estimate:
    """The expected reading in m/s, on (..., time, point), and its errors.

    `site` is each point's lasting deviation. `left` is the share of the deviation that reports have left, on
    (time, point). All points get the same random numbers, so that none depends on which others are there.
    """

    value: Field
    errors: Errors
    site: Field
    left: Field | float = 1.0

    def interval(self) -> tuple[Field, Field]:
        """Nine readings in ten lie within these bounds."""
        deviation = self._deviation(self.site)
        lower, upper = (self._reading(z * deviation, deviation) for z in (-Z90, Z90))
        return lower, upper

    def sample(self, rng: np.random.Generator, draws: int | None = None, *, lasting: bool = True) -> Field:
        """Readings for each series of hours, with a new first axis for `draws`.

        Storms that pass one site share its `lasting` error, so a catalogue leaves that out.
        """
        shape = (*([draws] if draws else []), *self.value.shape[:-1])
        site, errors = self.site * lasting, self.errors.draw(rng, shape)[..., None]
        if lasting:
            errors = errors + site * rng.standard_normal((*shape[:-1], 1, 1), np.float32)
        return self._reading(errors * self.left, self._deviation(site))

    def lasting_interval(self, level: Field) -> tuple[Field, Field]:
        """The 90% bounds of a `level` on (..., point), from the lasting error alone."""
        return with_error(level, -Z90 * self.site), with_error(level, Z90 * self.site)

    def _deviation(self, site: Field) -> Field:
        return np.sqrt(self.errors.variance + site**2) * self.left

    def _reading(self, errors: Field, deviation: Field) -> Field:
        return with_error(self.value, errors - deviation**2 / 2)
