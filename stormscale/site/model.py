"""What anemometers read in a grid-scale wind: at stations by their reports, elsewhere by the profile."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stormscale.geo.sphere import Field, distance_km
from stormscale.site.errors import Errors, Estimate, error, with_error
from stormscale.site.profile import ROUGHNESS_M, STANDARD_HEIGHT_M, gust_factor, mean_factor
from stormscale.site.response import Response
from stormscale.site.updating import correlation, follow

MEAN, GUST = "anemometer_wind_speed", "anemometer_gust"
# The column of the observations that each is compared with.
REPORTED = {MEAN: "wind_speed", GUST: "wind_speed_of_gust"}
SAME_SITE_KM = 1
# The profile's own lasting deviation, for each factor e of height above the masts. It is assumed.
HEIGHT_DEVIATION = 0.045
# The correlation of the errors of the mean and the gust, by which one stands in for the other.
ALIKE = 0.8
# WMO's factor at sea, which is the lowest.
LEAST_GUST_FACTOR = 1.23

# As `stormscale run` learns them from real reports of eight storms in northern Taiwan.
USUAL_ERRORS = {
    MEAN: Errors(0.16, 0.035, 0.11, 0.015, 6.5, 0.3, 200.0, 0.075, 0.13),
    GUST: Errors(0.165, 0.045, 0.15, 0.02, 7.0, 0.5, 125.0, 0.135, 0.125),
}


@dataclass(frozen=True)
class Station:
    """`responses` has those variables that it reported often enough."""

    station: str
    name: str
    lat: float
    lon: float
    cell_roughness_m: float
    responses: dict[str, Response] = field(default_factory=dict)


class StationWinds(NamedTuple):
    """The wind from the track alone at a model's `stations`, on (..., time, station), and their reports.

    `observed` is by variable, on (time, station), with NaN for no report.
    """

    speed: Field
    direction: Field
    observed: Mapping[str, Field]


@dataclass(frozen=True)
class SiteModel:
    """All that a release knows of anemometers."""

    errors: dict[str, Errors]
    stations: tuple[Station, ...] = ()

    @classmethod
    def published(cls) -> Self:
        """With no calibration."""
        return cls(USUAL_ERRORS)

    def at(self, points: pd.DataFrame, cell_roughness_m: ArrayLike) -> Sites:
        """`points` has `point`, `lat` and `lon`, and perhaps `height_m`, `terrain` and `roughness_m`.

        A point is a station if it has both its name or id and its place, and asks for no other height.
        """
        given = points.reindex(columns=["height_m", "terrain", "roughness_m"])
        cell = np.broadcast_to(cell_roughness_m, len(points)).astype(float)
        height = given["height_m"].astype(float).fillna(STANDARD_HEIGHT_M).to_numpy()
        stated = given["roughness_m"].fillna(given["terrain"].map(ROUGHNESS_M)).to_numpy(float)
        lat, lon = points["lat"].to_numpy(float), points["lon"].to_numpy(float)
        labels, stations = points["point"].astype(str).str.casefold(), np.full(len(points), -1)
        for number, one in enumerate(self.stations):
            named = labels.isin([one.station.casefold(), one.name.casefold()]) & (height == STANDARD_HEIGHT_M)
            stations[named & (distance_km(lat, lon, one.lat, one.lon) < SAME_SITE_KM)] = number
        return Sites(self, lat, lon, height, np.where(np.isnan(stated), cell, stated), cell, stations)

    def at_cells(self, lat: Field, lon: Field, cell_roughness_m: Field) -> Sites:
        """At 10 m over each cell's own ground, row by row."""
        cell = np.ravel(cell_roughness_m)
        height, stations = np.full(cell.size, STANDARD_HEIGHT_M), np.full(cell.size, -1)
        return Sites(self, np.ravel(lat), np.ravel(lon), height, cell, cell, stations)

    def at_stations(self) -> Sites:
        lat, lon, cell = np.reshape([(s.lat, s.lon, s.cell_roughness_m) for s in self.stations], (-1, 3)).T
        return replace(self.at_cells(lat, lon, cell), stations=np.arange(len(cell)))


@dataclass(frozen=True)
class Sites:
    """Some points. `stations` has the position of each among the model's stations, or -1."""

    model: SiteModel
    lat: Field
    lon: Field
    height_m: Field
    roughness_m: Field
    cell_roughness_m: Field
    stations: NDArray[np.intp]

    def __getitem__(self, some: slice | NDArray[np.intp]) -> Self:
        return type(self)(self.model, *(values[some] for values in list(vars(self).values())[1:]))

    def estimate(
        self, speed: Field, direction: Field, reports: StationWinds | None = None
    ) -> dict[str, Estimate]:
        """The mean and the gust by name, from the grid-scale wind on (..., time, point), hour after hour.

        With `reports`, that wind must be the track's alone. No hour uses a later report.
        """
        found = {name: self._from_track(name, speed, direction) for name in REPORTED}
        if reports and self.model.stations:
            found = self._updated(found, reports)
        least = LEAST_GUST_FACTOR * found[MEAN].value
        return found | {GUST: replace(found[GUST], value=np.maximum(found[GUST].value, least))}

    def factors(self, name: str) -> Field:
        """The published mean or gust over the grid-scale wind."""
        mean = mean_factor(self.height_m, self.roughness_m, self.cell_roughness_m)
        return mean * gust_factor(self.height_m, self.roughness_m) if name == GUST else mean

    def _from_track(self, name: str, speed: Field, direction: Field) -> Estimate:
        errors, value = self.model.errors[name], speed * self.factors(name).astype(np.float32)
        site = np.hypot(errors.site, HEIGHT_DEVIATION * np.log((self.height_m / STANDARD_HEIGHT_M).clip(1)))
        for point in np.flatnonzero(self.stations >= 0):
            if response := self.model.stations[self.stations[point]].responses.get(name):
                value[..., point] = response.read(speed[..., point], direction[..., point])
                site[point] = response.deviation
        return Estimate(value, errors, site.astype(np.float32))

    def _updated(self, found: dict[str, Estimate], reports: StationWinds) -> dict[str, Estimate]:
        """A reading of zero is a stalled or broken sensor."""
        stations, updated = self.model.at_stations(), {}
        expected = stations.estimate(reports.speed, reports.direction)
        seen = {
            name: error(np.where(reports.observed[name] > 0, reports.observed[name], np.nan), one.value)
            for name, one in expected.items()
        }
        for name, other in (MEAN, GUST), (GUST, MEAN):
            one, errors = found[name], self.model.errors[name]
            ratio = ALIKE * np.sqrt(errors.variance / self.model.errors[other].variance)
            between, to_points = (
                correlation(
                    errors,
                    distance_km(stations.lat[:, None], stations.lon[:, None], places.lat, places.lon),
                    stations.stations[:, None] == places.stations,
                )
                for places in (stations, self)
            )
            own = np.where(np.isnan(seen[name]), ratio * seen[other], seen[name])
            weights = np.linalg.solve(between, to_points)
            shift, explained = follow(errors, own, between, expected[name].site, weights)
            if not np.array_equal(own, seen[name], equal_nan=True):  # The other explains only what is alike.
                by_itself = follow(errors, seen[name], between, expected[name].site, weights)[1]
                explained = ALIKE**2 * explained + (1 - ALIKE**2) * by_itself
            left = np.sqrt(1 - explained / (errors.variance + one.site**2))
            updated[name] = replace(one, value=with_error(one.value, shift), left=left)
        return updated
