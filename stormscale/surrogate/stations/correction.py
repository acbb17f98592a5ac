"""How the stations correct a model. It is in closed form, so any of them can be left out at any time."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stormscale.features.cases import Domain
from stormscale.geo.sphere import Field, distance_km, wrap
from stormscale.surrogate.model import Model
from stormscale.surrogate.stations.exposure import Exposure
from stormscale.surrogate.stations.kriging import Kriging
from stormscale.surrogate.stations.readings import Readings, raised

# The error of a station that has no history: of its speed, as an excess, and of its direction, in radians.
GUESSES = (0.3, 0.7)


@dataclass(frozen=True)
class Correction:
    """Each station's exposure, and the kriging of the departures of speed and of direction."""

    between_km: Field
    exposures: Sequence[Exposure]
    krigings: Sequence[Kriging]

    @classmethod
    def fit(cls, between_km: Field, observed: Readings, expected: Readings, error_variances: Field) -> Self:
        """Learn from the stations' reports beside the wind `expected` of them. There may be none.

        `error_variances` are those of the model's error against WRF, in a row for speed and one for
        direction.
        """
        exposures = [
            Exposure.fit(speed, expected[:, station]) for station, speed in enumerate(observed.speed.T)
        ]
        kinds = zip(_departures(observed, expected, exposures), error_variances, GUESSES, strict=True)
        krigings = [Kriging.fit(one, between_km, variances, guess) for one, variances, guess in kinds]
        return cls(between_km, exposures, krigings)

    def apply(
        self,
        prior: Readings,
        distance_km: Field,
        clock: NDArray[np.intp],
        observed: Readings,
        expected: Readings,
    ) -> Readings:
        """Correct `prior` by how far the stations depart from what the track alone `expected` of them.

        `distance_km` is from each station to each place of `prior`. No hour uses a later report.
        """
        more, turn = (
            kriging.interpolate(one - kriging.offset, clock, self.between_km, distance_km)
            for kriging, one in zip(
                self.krigings, _departures(observed, expected, self.exposures), strict=True
            )
        )
        return Readings(raised(prior.speed, more), wrap(prior.direction + np.degrees(turn) - 180) + 180)

    def ignored(self, observed: Readings, expected: Readings) -> NDArray[np.bool_]:
        """The reports with next to no weight, on (time, station): zeros, and those that others deny."""
        anomalies = _departures(observed, expected, self.exposures)[0] - self.krigings[0].offset
        return (observed.speed == 0) | self.krigings[0].contradicted(anomalies, self.between_km)


class CorrectedModel(Model):
    """A model that estimates from the track, and that the stations then correct."""

    uses_stations = True
    correction: Correction
    error_variances: Field

    @abstractmethod
    def anemometer(self, wind: Readings, station: int | None = None) -> tuple[Field, Field, Field]:
        """What an anemometer would read in this model's wind, and the bounds of a 90% interval of that."""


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
