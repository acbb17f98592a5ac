"""Optimal interpolation of one kind of departure, with learned covariances and robust weights."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import nnls

from stormscale.geo.sphere import Field

# A covariance is Σ variance × exp(−distance / length) over these lengths.
LENGTHS_KM = (20.0, 60.0, 180.0, 1000.0)

# A few stations cannot tell those lengths apart, so what WRF misses of the weather has these shares of them.
WEATHER_SHAPE = np.array([0, 2, 0, 1]) / 3

# Exposures are fitted to the same storms, and so have taken up a part of what the stations share.
ABSORBED = 1 / 3

# Departures persist, so this many hours count as one independent sample.
PERSISTENCE_HOURS = 5

# The stations' agreement counts once it is this many standard errors above chance.
SIGNIFICANT = 3.0

# A station's variance starts from a cautious guess, which has the weight of so many hours.
PRIOR_HOURS = 5

# At least this share of a station's variance is its own.
LEAST_NOISE = 0.3

# A station that misses by this many standard deviations has its noise doubled, and beyond that soon no
# weight.
SUSPECT = 3.0

# Releases that have learned no fading keep a departure this long, and by this factor an hour.
MEMORY_HOURS, FADING = 3, 0.8
# A learned one is kept for a week, by when nothing is left of it.
LONGEST_MEMORY_HOURS = 168

IGNORED = 5.0
SILENT = 1e6


def covariance(variances: Field, distance_km: Field) -> Field:
    return _kernels(distance_km) @ variances


def fit_variances(here: Field, there: Field, distance_km: Field, shape: Field | None = None) -> Field:
    """The variances, none negative, that best give the mean products of (time, place) departures.

    `distance_km` is (here, there), and NaN for a pair to leave out. With a `shape`, only its size is fitted.
    """
    shapes = np.eye(len(LENGTHS_KM)) if shape is None else shape[:, None]
    products, hours = _products(here, there)
    pairs = (hours > 0) & np.isfinite(distance_km)
    if not pairs.any():
        return np.zeros(len(LENGTHS_KM))
    weights = np.sqrt(hours[pairs])
    design = _kernels(distance_km[pairs]) @ shapes * weights[:, None]
    return shapes @ nnls(design, products[pairs] / weights)[0]


@dataclass(frozen=True)
class Kriging:
    """A departure is the sum of the station's `offset`, a field with `variances`, and its own `noise`.

    The share `fading` of it is left an hour later.
    """

    variances: Field
    offset: Field
    noise: Field
    fading: float = np.nan

    @classmethod
    def fit(cls, departures: Field, distance_km: Field, error_variances: Field, guess: float) -> Self:
        """Learn from the stations' departures from a model, on (time, station).

        The field is the model's error against WRF, which has `error_variances`, and what both miss of the
        weather: the part of the departures that stations have in common. `guess` is the standard deviation
        of a station that has never reported.
        """
        table = pd.DataFrame(departures)
        middle = table.quantile()
        reach = 6 * (table - middle).abs().quantile()
        table = table.clip(middle - reach, middle + reach, axis=1)
        hours = table.count().to_numpy() + PRIOR_HOURS
        offset = table.sum().to_numpy() / hours
        anomalies = table.to_numpy() - offset
        variance = (np.nansum(anomalies**2, axis=0) + PRIOR_HOURS * guess**2) / hours
        between = np.where(np.eye(len(offset)), np.nan, distance_km)
        agree = _agreement(anomalies / np.sqrt(variance), between) > SIGNIFICANT
        shared = agree * fit_variances(anomalies, anomalies, between, WEATHER_SHAPE) / (1 - ABSORBED)
        noise = np.maximum(variance - shared.sum(), LEAST_NOISE * variance)
        return cls(error_variances + shared, offset, noise, _fading(anomalies))

    def interpolate(
        self, anomalies: Field, clock: NDArray[np.intp], between_km: Field, distance_km: Field
    ) -> Field:
        """The field on (time, place), from departures less `offset`. `distance_km` is (station, place).

        A station's last departure stands in for it. It fades, and counts less beside newer ones.
        """
        latest = np.maximum.accumulate(np.isfinite(anomalies) * np.arange(len(clock))[:, None])
        age, last = clock[:, None] - clock[latest], np.take_along_axis(anomalies, latest, axis=0)
        if np.isnan(self.fading):
            anomalies, trust = np.where(age <= MEMORY_HOURS, last * FADING**age, np.nan), np.ones(age.shape)
        else:
            kept = np.where(np.isfinite(last) & (age <= LONGEST_MEMORY_HOURS), self.fading**age, np.nan)
            anomalies, trust = (
                last * kept,
                (kept / np.fmax.reduce(kept, axis=1, keepdims=True, initial=0)) ** 2,
            )
        weights, between = np.zeros(anomalies.shape), covariance(self.variances, between_km)
        if (hours := np.isfinite(anomalies).any(axis=1)).any():
            weights[hours] = self._weights(anomalies[hours], between, trust[hours])[0]
        return weights @ covariance(self.variances, distance_km)

    def contradicted(self, anomalies: Field, between_km: Field) -> NDArray[np.bool_]:
        """Where a station's weight has fallen to a fraction, on (time, station)."""
        return self._weights(anomalies, covariance(self.variances, between_km))[1] > IGNORED

    def _weights(self, anomalies: Field, between: Field, trust: Field | float = 1) -> tuple[Field, Field]:
        """(C + noise)⁻¹ z at each hour, and the factor on the noise of a contradicted station."""
        known = np.isfinite(anomalies)
        anomalies, usual = (
            np.where(known, anomalies, 0),
            np.where(known, np.minimum(self.noise / trust, SILENT), SILENT),
        )
        noise = usual
        for _ in range(3):
            precision = np.linalg.inv(between + noise[:, None] * np.eye(len(between)))
            weights = np.einsum("tij,tj->ti", precision, anomalies)
            variance = 1 / precision.diagonal(axis1=1, axis2=2)
            misses = abs(weights) * variance / np.sqrt(variance - noise + usual)
            noise = usual * (1 + (misses / (SUSPECT * _common_miss(misses, known))) ** 4)
        return weights, noise / usual


def _fading(anomalies: Field) -> float:
    """The hourly factor that gives the departures' correlation after `PERSISTENCE_HOURS`, within reason."""
    pairs = np.array([anomalies[PERSISTENCE_HOURS:], anomalies[:-PERSISTENCE_HOURS]])
    later, earlier = pairs[:, np.isfinite(pairs).all(axis=0)]
    if len(later) < 10 * PERSISTENCE_HOURS or not earlier.any():
        return FADING
    return float(np.clip(later @ earlier / (earlier @ earlier), 0.03, 0.9) ** (1 / PERSISTENCE_HOURS))


def _common_miss(misses: Field, known: NDArray[np.bool_]) -> Field:
    """When most stations miss, it is the track that is wrong, and none of them is suspect for that."""
    ordered = np.sort(np.where(known, misses, 0), axis=1)[:, ::-1]
    majority = np.take_along_axis(ordered, known.sum(axis=1, keepdims=True) // 2, axis=1)
    return np.where(known.sum(axis=1, keepdims=True) > 2, np.maximum(majority, 1), 1)


def _agreement(standardised: Field, distance_km: Field) -> float:
    """The mean correlation of pairs, the near ones counting most, in standard errors."""
    products, hours = _products(standardised, standardised)
    nearness = np.nan_to_num(np.exp(-distance_km / LENGTHS_KM[1]))
    chance = np.sqrt(2 * PERSISTENCE_HOURS * (nearness**2 * hours).sum())
    return float((nearness * products).sum() / chance) if chance else 0.0


def _products(here: Field, there: Field) -> tuple[Field, Field]:
    """Sums of products over the hours that each pair of places shares, and the number of those hours."""
    hours = np.isfinite(here).T.astype(float) @ np.isfinite(there)
    return np.nan_to_num(here).T @ np.nan_to_num(there), hours


def _kernels(distance_km: Field) -> Field:
    return np.exp(-distance_km[..., None] / LENGTHS_KM)
