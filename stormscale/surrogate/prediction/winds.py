"""The one path from tracks to the wind at some places, for one storm or for a catalogue."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.errors import listing
from stormscale.features.cases import STATION_ATTRIBUTES, Cells, Domain, Drivers
from stormscale.geo.grid import Grid
from stormscale.geo.sphere import Field, distance_km
from stormscale.geo.vortex import Plane, Vortex, usual_core_km
from stormscale.site.model import Sites
from stormscale.site.profile import STANDARD_HEIGHT_M
from stormscale.surrogate.model import Model, Wind
from stormscale.surrogate.places import Places
from stormscale.surrogate.prediction.envelope import Envelope
from stormscale.tracks.series import Mask

# Pairs of an hour and a cell that a model is given at once.
PAIRS_AT_ONCE = 2**19
# Without training storms to go by, a storm is near within this distance, or twice its gale radius.
NEAR_KM = 500


@dataclass(frozen=True)
class LocalWind:
    """A model at some places: `points`, or else the cells of `grid`, row by row.

    `envelope` is None for a model that was not trained. Tracks are those of `hourly_tracks`.
    """

    model: Model
    domain: Domain
    envelope: Envelope | None
    where: Places | Cells
    sites: Sites
    grid: Grid | None
    points: pd.DataFrame | None

    def __len__(self) -> int:
        return len(self.sites.lat)

    def __getitem__(self, some: slice) -> Self:
        points = None if self.points is None else self.points.iloc[some]
        return replace(self, where=self.where[some], sites=self.sites[some], points=points)

    def at_stations(self) -> Self:
        """The same model at the domain's stations."""
        stations, model = self.domain.stations, self.sites.model
        sites = model.at_stations() if model.stations else model.at(stations.assign(point=""), np.nan)
        return replace(self, where=Places.of_stations(self.domain), sites=sites, points=stations)

    @property
    def middle(self) -> Plane:
        """Its `lon` is the `around_lon` that tracks must have."""
        return Plane.around(self.domain.lat, self.domain.lon)

    @property
    def notices(self) -> list[str]:
        """What cannot be checked at these places."""
        if self.points is None or not (high := self.sites.height_m > STANDARD_HEIGHT_M).any():
            return []
        return [
            f"No station's mast can check the wind above {STANDARD_HEIGHT_M:g} m, "
            f"so the interval is wider at {listing(self.points['point'][high].astype(str), 5)}."
        ]

    def near(self, tracks: pd.DataFrame) -> Mask:
        """The hours in which a storm is near enough to matter."""
        if self.envelope:
            return ~self.envelope.outside(tracks, self.domain)["distance_km"].to_numpy()
        lat, lon, radius_km = tracks[["lat", "lon", "radius_km"]].to_numpy().T
        reach, near = np.maximum(NEAR_KM, 2 * radius_km), np.zeros(len(tracks), bool)
        for place in np.unique(np.round([self.domain.lat.ravel(), self.domain.lon.ravel()]), axis=1).T:
            rows = np.flatnonzero(~near & (111 * abs(lat - place[0]) < reach))
            near[rows] = distance_km(lat[rows], lon[rows], *place) < reach[rows]
        return near

    def too_strong(self, tracks: pd.DataFrame) -> Mask:
        """The hours in which a storm is stronger than the training storms."""
        if not self.envelope:
            return np.zeros(len(tracks), bool)
        strength = tracks[["max_wind_ms", "pressure_hpa"]]
        return np.any(self.envelope.weakened(strength).to_numpy() != strength.to_numpy(), axis=1)

    def batches(
        self, tracks: pd.DataFrame, selected: Mask, observed: NDArray[np.float32] | None = None
    ) -> Iterator[tuple[NDArray[np.intp], Wind]]:
        """The positions of some `selected` rows, and their wind on (row, place). No track is split.

        `observed` is as in `Drivers`, for each selected row.
        """
        labels = tracks[["storm", "member"]]
        numbers = np.cumsum((labels != labels.shift()).any(axis=1).to_numpy()) - 1
        hours = np.bincount(numbers, selected).astype(int)
        rows, before = np.flatnonzero(hours[numbers]), np.cumsum(hours) - hours
        cells = self.where.cells if isinstance(self.where, Places) else self.where
        batch = (before * max(len(cells), len(self), 16) // PAIRS_AT_ONCE)[numbers[rows]]
        if observed is None:
            shape = hours.sum(), len(self.domain.stations), len(STATION_ATTRIBUTES)
            observed = np.broadcast_to(np.float32(np.nan), shape)
        for start, end in pairwise(np.flatnonzero(np.diff(batch, prepend=-1, append=-1))):
            some, first = rows[start:end], before[numbers[rows[start]]]
            track, wanted = tracks.iloc[some].set_index("time").assign(track=numbers[some]), selected[some]
            reports = observed[first : first + wanted.sum()]
            drivers = Drivers(str(track["storm"].iloc[0]), track.index[wanted], track, reports, wanted)
            yield some[wanted], self._predict(drivers)

    def _predict(self, drivers: Drivers) -> Wind:
        """Beyond its range, the model gets the strongest storm that it knows, and a vortex scales that up."""
        wind = self._evaluate(drivers)
        if not self.envelope or not (strong := self.too_strong(drivers.hours)).any():
            return wind
        selected = np.isin(np.arange(len(drivers.track)), drivers.rows[strong])
        track, observed = self.envelope.weakened(drivers.track), drivers.observed[strong]
        weaker = Drivers(drivers.storm, drivers.times[strong], track, observed, selected)
        at_stations = self._gain(drivers, weaker, *self.domain.stations[["lat", "lon"]].to_numpy(float).T)
        observed[..., STATION_ATTRIBUTES.index("wind_speed")] /= at_stations
        gain = self._gain(drivers, weaker, self.sites.lat, self.sites.lon)
        fields = np.array(list(vars(wind).values()))
        fields[:, strong] = gain * list(vars(self._evaluate(weaker)).values())
        return Wind(*fields)

    def _evaluate(self, drivers: Drivers) -> Wind:
        if isinstance(self.where, Places):
            return self.where.predict(self.model, drivers)
        return self.model.predict(drivers, self.where)

    def _gain(self, real: Drivers, weaker: Drivers, lat: Field, lon: Field) -> Field:
        """The real storm's vortex over the weaker one's, on (hour, place). Both have the same core."""
        track, winds = weaker.track, []
        core_km = track["rmw_km"].fillna(usual_core_km(track["max_wind_ms"], track["lat"])).to_numpy()
        for one in real, weaker:
            vortices = self.middle.vortices(one.track, one.first_rows, core_km)
            vortex = Vortex[Any](*(part[weaker.rows, None] for part in vortices))
            vortex = vortex._replace(motion_x=0, motion_y=0)
            winds.append(np.hypot(*vortex.wind(*self.middle.place(lat, lon))[:2]) + 1e-6)
        return np.maximum(winds[0] / winds[1], 1).astype(np.float32)
