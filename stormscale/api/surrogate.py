"""A released surrogate, loaded once to predict any number of storms."""

import logging
from dataclasses import dataclass, field
from math import inf
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from stormscale import storage
from stormscale.errors import InputError, listing, suggestion
from stormscale.features.cases import Domain
from stormscale.geo.grid import Grid
from stormscale.geo.wind import from_direction
from stormscale.readers.stations.lists import read_points
from stormscale.readers.stations.observations import read_observations
from stormscale.readers.tables.series import describe_dropped
from stormscale.readers.tables.table import Source
from stormscale.readers.tracks.fixes import read_tracks, select_storm
from stormscale.settings.inputs import Observations
from stormscale.settings.pipeline import parse
from stormscale.stages.train.states import read_model
from stormscale.surrogate.envelope import Envelope
from stormscale.surrogate.footprint import GALE_MS, ensemble, footprint
from stormscale.surrogate.model import Model
from stormscale.surrogate.models import DEFAULT, MODELS
from stormscale.surrogate.places import anemometer_readings, wind_at
from stormscale.surrogate.scenario import Moment, Scenario
from stormscale.tracks.agencies import convert
from stormscale.workspace.cases import load_domain, load_grid
from stormscale.workspace.predictions import to_dataset
from stormscale.workspace.releases import Releases

log = logging.getLogger(__name__)


def load_surrogate(
    workspace: storage.Location, *, model: str = DEFAULT, release: str | None = None
) -> Surrogate:
    """Load one model of a workspace's current release, or of the release with the given id."""
    if model not in MODELS:
        raise InputError(f"There is no surrogate model {model!r}. {suggestion(model, MODELS)}")
    opened = Releases(storage.to_url(workspace)).open(release)
    place, stored = opened.part("domain"), opened.part(model)
    domain, envelope = load_domain(place), Envelope(**stored.read_json("envelope.json"))
    return Surrogate(
        opened.id,
        model,
        opened.manifest["agency"],
        load_grid(place),
        domain,
        envelope,
        read_model(stored, model, domain),
    )


@dataclass(frozen=True)
class Surrogate:
    """The model called `name` in a release, which was trained on the tracks of `agency`."""

    release: str
    name: str
    agency: str
    grid: Grid = field(repr=False)
    domain: Domain = field(repr=False)
    envelope: Envelope = field(repr=False)
    model: Model = field(repr=False)

    def predict(
        self,
        track: Source,
        *,
        storm: str | None = None,
        start: Moment = None,
        end: Moment = None,
        observations: Source | None = None,
        points: Source | None = None,
        threshold: float = GALE_MS,
        agency: str | None = None,
        **layout: Any,
    ) -> xr.Dataset:
        """One storm's hourly wind and footprint, on (time, y, x), or on (time, point) if `points` are given.

        `start` and `end` are UTC unless they name a zone. `threshold` is in m/s. `agency` is that of a track
        which names none. `layout` has the keys of `[[observations]]`. It describes the observations or,
        without any, the track.
        """
        if not 0 < threshold < inf:
            raise InputError(f"--threshold {threshold}: give a wind speed above zero, in m/s.")
        settings = parse(Observations, {"files": [], **layout}, place="predict")
        fixes = select_storm(read_tracks(track, settings if observations is None else None), storm)
        fixes = convert(fixes.replace({"agency": {"": (agency or "").upper()}}), self.agency)
        places = None if points is None else self._locate(read_points(points))
        reports = None if observations is None else self._reports(observations, settings)
        scenario = Scenario.of(fixes, reports, self.domain, self.envelope, start, end)
        reporting = self.domain.stations["station"][scenario.reporting]
        if reporting.empty and len(self.domain.stations):
            if self.name == "point-dnn":
                log.warning("No station reports, and point-dnn is of little use without them. Use field.")
            elif reports is not None:
                log.warning("No known station reports in these hours, so %s has only the track.", self.name)
        attributes = {
            "storm": fixes["storm"].iloc[0],
            "release": self.release,
            "model": self.name,
            "agency": self.agency,
            "stations": ", ".join(reporting),
            "threshold_ms": float(threshold),
        }
        coordinates = {"time": scenario.times.to_numpy("datetime64[ns]"), **self._coordinates(places)}
        centres = {name: scenario.centres(name) for name in ("lat", "lon")}
        if len(scenario.members) > 1:
            coordinates["member"] = list(scenario.members)
        return to_dataset(
            self._arrays(scenario, places, threshold), scenario.outside, centres, coordinates, attributes
        )

    def _locate(self, points: pd.DataFrame) -> pd.DataFrame:
        outside = points[~self.grid.contains(points["lat"], points["lon"])]
        if len(outside):
            named = (f"{row.point} ({row.lat:g}, {row.lon:g})" for row in outside.itertuples())
            south, north = self.grid.lat.mean(axis=1)[[0, -1]]
            west, east = self.grid.lon[len(self.grid.y) // 2, [0, -1]]
            raise InputError(
                f"Outside the domain: {listing(named)}. It spans about "
                f"{south:.2f}° to {north:.2f}° north and {west:.2f}° to {east:.2f}° east. "
                f"Correct or remove {len(outside)} of the {len(points)} points."
            )
        x, y = self.grid.locate(points["lat"], points["lon"])
        return points.assign(x=x, y=y)

    def _reports(self, source: Source, layout: Observations) -> pd.DataFrame:
        reports = read_observations(source, layout, self.domain.stations)
        if reports.dropped:
            log.warning("Left out of the observations: %s.", describe_dropped(reports.dropped))
        if reports.strangers:
            log.warning("The release does not know the stations %s.", listing(reports.strangers, 5))
        return reports.frame

    def _coordinates(self, points: pd.DataFrame | None) -> dict[str, Any]:
        if points is None:
            return self.grid.coordinates()
        return {name: ("point", points[name].to_numpy()) for name in ("point", "lat", "lon")}

    def _arrays(self, scenario: Scenario, points: pd.DataFrame | None, threshold: float) -> dict[str, Any]:
        members = scenario.winds(self.model)
        if points is not None:
            members = ((hours, wind_at(wind, points)) for hours, wind in members)
        if len(scenario.members) > 1:
            arrays = ensemble(members, len(scenario.times), threshold)
        else:
            arrays = footprint(next(members)[1], threshold)
        times = scenario.times.to_numpy("datetime64[ns]")
        arrays["peak_time"] = times[np.argmax(arrays["wind_speed"], axis=0)]
        if points is not None:
            direction = from_direction(arrays["eastward_wind"], arrays["northward_wind"])
            arrays["wind_from_direction"] = direction
            if len(scenario.members) == 1:
                arrays |= anemometer_readings(
                    self.model, arrays["wind_speed"], direction, points, self.domain.stations
                )
        return arrays
