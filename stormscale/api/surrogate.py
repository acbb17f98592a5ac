"""A model of the wind, loaded once to predict any number of storms."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from stormscale import storage
from stormscale.api.tracks import read_catalogue, read_storm
from stormscale.errors import InputError, listing, suggestion
from stormscale.features.cases import Domain
from stormscale.geo.grid import Grid
from stormscale.readers.stations.lists import read_points
from stormscale.readers.stations.observations import read_observations
from stormscale.readers.tables.series import describe_dropped
from stormscale.readers.tables.table import Source
from stormscale.settings.inputs import Observations
from stormscale.settings.pipeline import parse
from stormscale.settings.prediction import Question
from stormscale.site.model import SiteModel
from stormscale.site.profile import cell_roughness
from stormscale.stages.models import load_model, load_site_model, released_models
from stormscale.surrogate.model import Model
from stormscale.surrogate.places import Places
from stormscale.surrogate.prediction.envelope import Envelope
from stormscale.surrogate.prediction.members import member_tracks
from stormscale.surrogate.prediction.scenario import Scenario
from stormscale.surrogate.prediction.statistics import VARIABLES, Statistics
from stormscale.surrogate.prediction.winds import LocalWind
from stormscale.surrogate.stations.readings import Readings
from stormscale.surrogate.vortex.local import Bounds, vortex_at
from stormscale.workspace import predictions
from stormscale.workspace.cases import load_domain, load_grid
from stormscale.workspace.models import StoredModel
from stormscale.workspace.releases import Release, Releases
from stormscale.workspace.versions import stamp

log = logging.getLogger(__name__)


def load_surrogate(
    workspace: storage.Location | None = None, *, model: str | None = None, release: str | None = None
) -> Surrogate:
    """Load a model of a workspace's current release, or of the release with the given id.

    With no workspace, the model is a published vortex. It works anywhere, and knows no terrain.
    """
    if workspace is None:
        if release or model not in (None, PlainVortex.name):
            raise InputError("--model and --release choose within a workspace. Name one, or leave them out.")
        return PlainVortex()
    opened = Releases(storage.to_url(workspace)).open(release)
    names = released_models(opened)
    if (name := model or names[0]) not in names:
        raise InputError(f"Release {opened.id} has no model {name!r}. {suggestion(name, names)}")
    place, stored = opened.part("domain"), opened.part(name)
    domain, envelope = load_domain(place), Envelope(**StoredModel(stored).envelope())
    loaded = load_model(stored, name, domain)
    agency, sites = opened.manifest["agency"], load_site_model(opened)
    return Released(opened.id, name, agency, load_grid(place), domain, envelope, loaded, sites, opened)


class Surrogate(ABC):
    """The model called `name` in a release, which takes tracks on the scale of `agency`.

    Every output must repeat its `notice`, if it has one.
    """

    release: str
    name: str
    agency: str | None
    notice: ClassVar[str] = ""

    @abstractmethod
    def at(self, points: pd.DataFrame | None = None, bounds: Bounds | None = None) -> LocalWind:
        """The model at those of the points that it covers, or else on a map."""

    def predict(self, track: Source, **options: Any) -> xr.Dataset:
        """One storm's hourly wind and footprint, on (time, y, x), or on (time, point) if `points` are given.

        It takes the options of `assess`.
        """
        return self.assess(track, **{"on": None} | options).dataset

    def assess(
        self,
        track: Source,
        *,
        storm: str | None = None,
        points: Source | None = None,
        bounds: Bounds | None = None,
        observations: Source | None = None,
        analysis: Source | None = None,
        agency: str | None = None,
        aids: Sequence[str] | None = None,
        **options: Any,
    ) -> predictions.Prediction:
        """One storm's hourly wind, and the odds and times of its gusts, or of the wind that `on` names.

        `agency` is that of a track which names none, and `aids` chooses among the forecasts of an a-deck.
        `options` are those of `Question`, and the keys of `[[observations]]`, which describe the observations
        or, without any, the track.
        """
        asked = {name: options.pop(name) for name in Question.model_fields if name in options}
        question = parse(Question, {"on": "gust"} | asked, place="predict")
        layout = parse(Observations, {"files": [], **options}, place="predict")
        described, partial = layout if observations is None else None, bool(question.start or question.end)
        fixes = read_storm(
            track, described, scale=self.agency, storm=storm, agency=agency, aids=aids, partial=partial
        )
        if points is not None and bounds is not None:
            raise InputError("Give --points, or the --bounds of a map, but not both.")
        local = self.at(listed := None if points is None else read_points(points), bounds)
        analysed = None if analysis is None else read_catalogue(analysis, scale=self.agency)
        tracks, about = member_tracks(fixes, analysed, question, local.middle.lon, is_map=listed is None)
        reports = None if observations is None else _read_reports(observations, layout, local.domain)
        scenario = Scenario.of(tracks, reports, local, question, sampled="issued" in about)
        scenario = self._checked(scenario, local, has_reports=reports is not None)
        arrays, odds = Statistics(local, scenario, question).arrays()
        frame = self._frame(scenario, local, question, about)
        dataset = predictions.to_dataset(self._amended(arrays, local), predictions.VARIABLES, frame)
        centres = {name: scenario.centres(name) for name in ("lat", "lon")}
        dataset = predictions.with_storm(dataset, scenario.outside, **centres)
        found = predictions.to_dataset(odds, predictions.ODDS, frame.drop_dims("member", errors="ignore"))
        if question.on:
            found.attrs["variable"] = VARIABLES[question.on]
        dataset, found = (_at_all(one, listed) for one in (dataset, found))
        return predictions.Prediction(dataset, found, listed, local.domain, local.grid)

    def _checked(self, scenario: Scenario, local: LocalWind, *, has_reports: bool) -> Scenario:
        return scenario

    def _amended(self, arrays: dict[str, Any], local: LocalWind) -> dict[str, Any]:
        return arrays

    def _frame(
        self, scenario: Scenario, local: LocalWind, question: Question, about: dict[str, str]
    ) -> xr.Dataset:
        """The coordinates and attributes of the outputs."""
        coordinates = {
            "time": scenario.times.to_numpy("datetime64[ns]"),
            "threshold": list(question.threshold),
        }
        if local.points is not None:
            coordinates |= {
                name: ("point", local.points[name].to_numpy()) for name in ("point", "lat", "lon")
            }
        elif local.grid:
            coordinates |= local.grid.coordinates()
        if len(scenario.members) > 1:
            coordinates["member"] = scenario.members
        storm = scenario.track["storm"].iloc[0]
        attributes = {
            "Conventions": "CF-1.11",
            "title": f"The wind of {storm}",
            "history": "stormscale predict",
            **stamp("prediction"),
            "storm": storm,
            "release": self.release,
            "model": self.name,
            "agency": self.agency or "",
            "stations": ", ".join(local.domain.stations["station"][scenario.reporting]),
            "threshold_ms": list(question.threshold) if question.threshold[1:] else question.threshold[0],
            **about,
        }
        notices = [*filter(None, [self.notice]), *local.notices, *scenario.notices]
        for notice in notices:
            log.warning(notice)
        if comment := "\n".join([*notices, about.get("comment", "")]).strip():
            attributes["comment"] = comment
        return xr.Dataset(coords=coordinates, attrs=attributes)


class PlainVortex(Surrogate):
    release, name, agency = "", "vortex", None
    notice = "This wind knows no terrain: it is a parametric vortex over flat land and sea."

    def at(self, points: pd.DataFrame | None = None, bounds: Bounds | None = None) -> LocalWind:
        return vortex_at(points, bounds)


@dataclass(frozen=True)
class Released(Surrogate):
    """`sites` is None in a release of format 1."""

    release: str
    name: str
    agency: str
    grid: Grid = field(repr=False)
    domain: Domain = field(repr=False)
    envelope: Envelope = field(repr=False)
    model: Model = field(repr=False)
    sites: SiteModel | None = field(repr=False)
    files: Release = field(repr=False)

    def at(self, points: pd.DataFrame | None = None, bounds: Bounds | None = None) -> LocalWind:
        if bounds is not None:
            raise InputError("A workspace's map is its WRF grid. Leave out --bounds, or the workspace.")
        domain, site_model = self.domain, self.sites or SiteModel.published()
        if points is None:
            sites = site_model.at_cells(domain.lat, domain.lon, cell_roughness(domain.land))
            return LocalWind(
                self.model, domain, self.envelope, np.arange(domain.lat.size), sites, self.grid, None
            )
        points = self._inside(points)
        places = Places.at(self.grid.shape, *self.grid.locate(points["lat"], points["lon"]))
        sites = site_model.at(points, cell_roughness(places.land_fraction(domain)))
        return LocalWind(self.model, domain, self.envelope, places, sites, self.grid, points)

    def _inside(self, points: pd.DataFrame) -> pd.DataFrame:
        if (inside := self.grid.contains(points["lat"], points["lon"])).all():
            return points
        named = (f"{row.point} ({row.lat:g}, {row.lon:g})" for row in points[~inside].itertuples())
        south, north = self.grid.lat.mean(axis=1)[[0, -1]]
        west, east = self.grid.lon[len(self.grid.y) // 2, [0, -1]]
        message = (
            f"Outside the domain: {listing(named)}. It spans about "
            f"{south:.2f}° to {north:.2f}° north and {west:.2f}° to {east:.2f}° east."
        )
        if not inside.any():
            raise InputError(f"{message} Correct the points, or leave out the workspace.")
        log.warning("%s %d of the %d points are left empty.", message, (~inside).sum(), len(points))
        return points[inside]

    def _checked(self, scenario: Scenario, local: LocalWind, *, has_reports: bool) -> Scenario:
        if has_reports:
            from stormscale.surrogate.prediction.reports import screened  # The vortex needs no SciPy.

            scenario = screened(scenario, replace(local, model=self._reference))
        if len(self.domain.stations) and not scenario.reporting.any():
            if self.model.needs_stations:
                log.warning("No station reports, and %s is of little use without them.", self.name)
            elif has_reports:
                log.warning("No known station reports in these hours, so %s has only the track.", self.name)
        return scenario

    def _amended(self, arrays: dict[str, Any], local: LocalWind) -> dict[str, Any]:
        """A release of format 1 has its own exposure of the stations, for a single track's mean wind."""
        if self.sites or local.points is None or "member_peak_wind_speed" in arrays:
            return arrays
        from stormscale.surrogate.prediction.anemometers import anemometer_readings

        wind = Readings(arrays["wind_speed"], arrays["wind_from_direction"])
        return arrays | anemometer_readings(self.model, wind, local.points, self.domain.stations)

    @cached_property
    def _reference(self) -> Model:
        """The model that reports are checked against, which should do without them."""
        name = released_models(self.files)[0]
        return (
            load_model(self.files.part(name), name, self.domain) if self.model.needs_stations else self.model
        )


def _read_reports(source: Source, layout: Observations, domain: Domain) -> pd.DataFrame:
    if domain.stations.empty:
        raise InputError("--observations needs a workspace that was trained with stations.")
    reports = read_observations(source, layout, domain.stations)
    if reports.dropped:
        log.warning("Left out of the observations: %s.", describe_dropped(reports.dropped))
    if reports.strangers:
        log.warning("The release does not know the stations %s.", listing(reports.strangers, 5))
    return reports.frame


def _at_all(dataset: xr.Dataset, points: pd.DataFrame | None) -> xr.Dataset:
    """With the points outside the grid as well, which are empty."""
    if points is None or len(points) == dataset.sizes["point"]:
        return dataset
    places = {name: ("point", points[name].to_numpy(), dataset[name].attrs) for name in ("lat", "lon")}
    return dataset.reindex(point=points["point"].to_numpy()).assign_coords(places)
