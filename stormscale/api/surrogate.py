"""A released surrogate, loaded once to predict any number of storms."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from stormscale import storage
from stormscale.api.tracks import read_storm
from stormscale.errors import InputError, listing, suggestion
from stormscale.features.cases import Domain
from stormscale.geo.grid import Grid
from stormscale.geo.wind import from_direction
from stormscale.readers.stations.lists import read_points
from stormscale.readers.stations.observations import read_observations
from stormscale.readers.tables.series import describe_dropped
from stormscale.readers.tables.table import Source
from stormscale.settings.inputs import Observations
from stormscale.settings.pipeline import parse
from stormscale.stages.models import load_model, released_models
from stormscale.surrogate.model import Model
from stormscale.surrogate.places import Places
from stormscale.surrogate.prediction.anemometers import anemometer_readings
from stormscale.surrogate.prediction.envelope import Envelope
from stormscale.surrogate.prediction.footprint import GALE_MS
from stormscale.surrogate.prediction.scenario import Moment, Scenario
from stormscale.surrogate.prediction.winds import summarise
from stormscale.surrogate.stations.readings import Readings
from stormscale.workspace.cases import load_domain, load_grid
from stormscale.workspace.models import StoredModel
from stormscale.workspace.predictions import to_dataset
from stormscale.workspace.releases import Release, Releases

log = logging.getLogger(__name__)


def load_surrogate(
    workspace: storage.Location, *, model: str | None = None, release: str | None = None
) -> Surrogate:
    """Load a model of a workspace's current release, or of the release with the given id."""
    opened = Releases(storage.to_url(workspace)).open(release)
    names = released_models(opened)
    if (name := model or names[0]) not in names:
        raise InputError(f"Release {opened.id} has no model {name!r}. {suggestion(name, names)}")
    place, stored = opened.part("domain"), opened.part(name)
    domain, envelope = load_domain(place), Envelope(**StoredModel(stored).envelope())
    loaded = load_model(stored, name, domain)
    return Surrogate(
        opened.id, name, opened.manifest["agency"], load_grid(place), domain, envelope, loaded, opened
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
    files: Release = field(repr=False)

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
        aids: Sequence[str] | None = None,
        **layout: Any,
    ) -> xr.Dataset:
        """One storm's hourly wind and footprint, on (time, y, x), or on (time, point) if `points` are given.

        `start` and `end` are UTC unless they name a zone. `threshold` is in m/s. `agency` is that of a track
        which names none, and `aids` chooses among the forecasts of an a-deck. `layout` has the keys of
        `[[observations]]`. It describes the observations or, without any, the track.
        """
        if not 0 < threshold < inf:
            raise InputError(f"--threshold {threshold}: give a wind speed above zero, in m/s.")
        settings = parse(Observations, {"files": [], **layout}, place="predict")
        described, partial = settings if observations is None else None, not (start is None and end is None)
        fixes = read_storm(
            track, described, scale=self.agency, storm=storm, agency=agency, aids=aids, partial=partial
        )
        places = None if points is None else self._locate(read_points(points))
        reports = None if observations is None else self._reports(observations, settings)
        scenario = Scenario.of(fixes, reports, self.domain, self.envelope, start, end)
        if reports is not None and self.model.uses_stations:
            scenario = scenario.checked(self._reference, self.domain)
        reporting = self.domain.stations["station"][scenario.reporting]
        if reporting.empty and len(self.domain.stations):
            if self.model.needs_stations:
                log.warning("No station reports, and %s is of little use without them.", self.name)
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

    @cached_property
    def _reference(self) -> Model:
        """The model that reports are checked against, which should do without them."""
        name = released_models(self.files)[0]
        return (
            load_model(self.files.part(name), name, self.domain) if self.model.needs_stations else self.model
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
        return points[["point", "lat", "lon"]].assign(x=x, y=y)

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
        shape = self.grid.shape
        if points is None:
            cells = np.arange(self.domain.lat.size)
            arrays = summarise(self.model, scenario, len(cells), cells.__getitem__, threshold)
            return {name: values.reshape(*values.shape[:-1], *shape) for name, values in arrays.items()}
        x, y = points["x"].to_numpy(), points["y"].to_numpy()
        arrays = summarise(
            self.model, scenario, len(x), lambda some: Places.at(shape, x[some], y[some]), threshold
        )
        arrays["wind_from_direction"] = from_direction(arrays["eastward_wind"], arrays["northward_wind"])
        if len(scenario.members) == 1:
            wind = Readings(arrays["wind_speed"], arrays["wind_from_direction"])
            arrays |= anemometer_readings(self.model, wind, points, self.domain.stations)
        return arrays
