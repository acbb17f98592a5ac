"""How the stations correct the networks. It is in closed form, so any of them can be left out at any time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stormscale.features.cases import Domain
from stormscale.geo.sphere import Field, distance_km, wrap
from stormscale.surrogate.field.exposure import Exposure
from stormscale.surrogate.field.kriging import Kriging
from stormscale.surrogate.field.readings import Readings, raised

# The error of a station that has no history: of its speed, as an excess, and of its direction, in radians.
GUESSES = (0.3, 0.7)

# A station's last departure stands in for it this long, and fades by this factor an hour.
MEMORY_HOURS, FADING = 3, 0.8


@dataclass(frozen=True)
class Correction:
    """Each station's exposure, and the kriging of the departures of speed and of direction."""

    between_km: Field
    exposures: Sequence[Exposure]
    krigings: Sequence[Kriging]

    @classmethod
    def fit(cls, between_km: Field, observed: Readings, wrf: Readings, missed: Field) -> Self:
        """Learn from the stations' reports beside WRF's wind, of which there may be none.

        `missed` has the variances of the networks' error, in a row for speed and one for direction.
        """
        exposures = [Exposure.fit(speed, wrf[:, station]) for station, speed in enumerate(observed.speed.T)]
        kinds = zip(_departures(observed, wrf, exposures), missed, GUESSES, strict=True)
        krigings = [Kriging.fit(one, between_km, variances, guess) for one, variances, guess in kinds]
        return cls(between_km, exposures, krigings)

    def apply(
        self,
        prior: Readings,
        distance_km: Field,
        times: pd.DatetimeIndex,
        observed: Readings,
        expected: Readings,
    ) -> Readings:
        """Correct `prior` by how far the stations depart from what the networks `expected` of them.

        `distance_km` is from each station to each place of `prior`. No hour uses a later report.
        """
        more, turn = (
            kriging.interpolate(_remembered(one - kriging.offset, times), self.between_km, distance_km)
            for kriging, one in zip(
                self.krigings, _departures(observed, expected, self.exposures), strict=True
            )
        )
        return Readings(raised(prior.speed, more), wrap(prior.direction + np.degrees(turn) - 180) + 180)


def station_distances(domain: Domain, lat: Field, lon: Field) -> Field:
    """(station, place) in km."""
    station_lat, station_lon = (domain.stations[[axis]].to_numpy(float) for axis in ("lat", "lon"))
    return distance_km(station_lat, station_lon, lat, lon)


def distances_between_stations(domain: Domain) -> Field:
    return station_distances(domain, *(domain.stations[axis].to_numpy(float) for axis in ("lat", "lon")))


def _departures(observed: Readings, wind: Readings, exposures: Sequence[Exposure]) -> tuple[Field, Field]:
    """Departures from `wind` once exposure is divided out. A zero is a stalled or broken sensor."""
    speed = np.where(observed.speed > 0, observed.speed, np.nan)
    for station, exposure in enumerate(exposures):
        speed[:, station] /= exposure.gain(wind.direction[:, station])
    return Readings(speed, observed.direction).departures(wind)


def _remembered(anomalies: Field, times: pd.DatetimeIndex) -> Field:
    hours = np.asarray((times - times[0]) / pd.Timedelta(hours=1))[:, None]
    latest = np.maximum.accumulate(np.isfinite(anomalies) * np.arange(len(times))[:, None])
    age = hours - hours[latest, 0]
    return np.where(age <= MEMORY_HOURS, np.take_along_axis(anomalies, latest, axis=0) * FADING**age, np.nan)
