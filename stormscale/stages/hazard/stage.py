"""The hazard stage: a catalogue's storms at some places, their return levels, and the files."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from stormscale.errors import InputError
from stormscale.geo.grid import Grid
from stormscale.report.atlas import Atlas
from stormscale.report.blocks import count
from stormscale.report.colours import label
from stormscale.report.hazard import page
from stormscale.settings.hazard import Hazard
from stormscale.stages.hazard.peaks import DIRECTIONS, REACH_KM, WINDS, probes, storm_peaks
from stormscale.stages.hazard.tables import Sample
from stormscale.stages.job import Job
from stormscale.surrogate.prediction.winds import LocalWind
from stormscale.tracks.catalogues import Catalogue, Circle
from stormscale.workspace.exports import to_csv
from stormscale.workspace.geotiff import geotiff_obstacle, to_geotiff
from stormscale.workspace.outputs import PAGE, OutputFolder
from stormscale.workspace.versions import stamp

log = logging.getLogger(__name__)

TABLES = "return_levels", "by_direction", "events", "climate"
NETCDF, GEOTIFF = "return_levels.nc", "return_levels.tif"
FILES = (*(f"{name}.csv" for name in TABLES), NETCDF, GEOTIFF, PAGE)

PEAKS_AT_ONCE, PLACES_AT_ONCE, PROBES_AT_ONCE = 2**23, 2048, 100
FEWEST_STORMS, FEW_STORMS = 3, 30
POINTS_DRAWN, TRACKS_DRAWN = 12, 8
CURVE = 1, 1.5, 2, 3, 5, 7, 10, 15, 25, 35, 50, 70, 100, 150, 250, 500, 1000, 2500, 5000, 10_000, 100_000
NOT_FOR_DESIGN = (
    "These levels are only as good as the WRF archive that the surrogate learned from. If it is idealised, "
    "as the demo's is, they are not for design."
)


@dataclass(frozen=True)
class Subject:
    """Where the wind is wanted, and what gives it.

    `points` are all that were asked for, and `at_points` those that have a wind. `labels` name the model,
    and `notice` says what it cannot know.
    """

    points: pd.DataFrame
    at_points: LocalWind
    on_map: LocalWind | None
    labels: Mapping[str, str]
    notice: str


def run(job: Job, subject: Subject, fixes: pd.DataFrame, folder: OutputFolder | None) -> dict[str, Any]:
    """`TABLES` by name, and the `map` if there is one."""
    settings, area = job.pipeline.hazard, subject.on_map or subject.at_points
    assert settings
    periods, circle = settings.return_periods, Circle.around(area.sites.lat, area.sites.lon)
    given = Catalogue.of(fixes, settings.years, settings.seed).near(circle, REACH_KM)
    if len(given.events) < FEWEST_STORMS:
        raise InputError(
            f"Only {count(len(given.events), 'storm')} of the catalogue came within {REACH_KM} km of lat "
            f"{circle.lat:.1f}, lon {circle.lon:.1f}. Check the places, or give many years of this basin."
        )
    catalogue = given.multiplied(settings.copies, settings.seed)
    scope = [f"{count(len(given.events), 'storm')} within reach in {count(given.years, 'year')}"]
    scope += [f"each used {catalogue.copies} times, with small changes"] * (catalogue.copies > 1)
    log.info("The catalogue has %s.", "; ".join(scope))

    curve = sorted({*periods, *(period for period in CURVE if period <= 2.5 * periods[-1])})
    parts = [
        (sample.levels(curve), sample.by_direction(periods), sample.events())
        for sample in _samples(job, subject, subject.at_points, catalogue, settings)
    ]
    curves, directions, events = zip(*parts, strict=True)
    found: dict[str, Any] = {
        "return_levels": _table(subject, [one.sel(return_period=list(periods)) for one in curves]),
        "by_direction": _table(subject, list(directions)),
        "events": (leading := pd.concat(events, ignore_index=True)).drop(columns="event"),
        "climate": catalogue.climate(circle),
    }
    if subject.on_map and area.grid:
        tiles = [sample.levels(periods) for sample in _samples(job, subject, area, catalogue, settings)]
        about = {"years": given.years, "comment": subject.notice or NOT_FOR_DESIGN, **subject.labels}
        found["map"] = _map(xr.concat(tiles, "point"), area.grid).assign_attrs(about)
    cautions = list(_cautions(subject, given, settings))
    for caution in cautions:
        log.warning(caution)
    if folder:
        assert subject.at_points.points is not None
        drawn = _table(subject, list(curves))
        drawn = drawn[drawn["point"].isin(subject.at_points.points["point"][:POINTS_DRAWN])]
        storms = leading.sort_values("rank", kind="stable")["event"].unique()[:TRACKS_DRAWN]
        tracks = given.fixes.join(given.events["name"][storms], on="storm", how="inner")
        atlas = Atlas(area.domain, area.grid) if area.grid else None
        model, release = subject.labels["model"], subject.labels["release"]
        scope.append(f"{label(model)}, release {release}" if release else "no terrain")
        html = page(found | {"curves": drawn, "tracks": tracks}, found.get("map"), atlas, scope, cautions)
        files = {f"{name}.csv": to_csv(found[name]).encode() for name in TABLES} | {PAGE: html}
        files |= _map_files(found["map"], area.grid) if "map" in found and area.grid else {}
        folder.write({name: [content] for name, content in files.items()})
    return found


def _samples(
    job: Job, subject: Subject, local: LocalWind, catalogue: Catalogue, settings: Hazard
) -> Iterator[Sample]:
    """As many places at a time as fit in memory."""
    values = len(catalogue.events) * (1 if local.points is None else len(DIRECTIONS))
    size = min(
        PEAKS_AT_ONCE // values + 1, PLACES_AT_ONCE, PROBES_AT_ONCE * len(local) // probes(local).shape[1]
    )
    for start in range(0, len(local), size):
        tile = local[start : start + size]
        yield Sample(
            tile, catalogue, storm_peaks(job, tile, catalogue, [*subject.labels.values()]), settings.seed
        )


def _table(subject: Subject, tiles: list[xr.Dataset]) -> pd.DataFrame:
    """A point outside the grid has empty rows. The points' own columns come last."""
    assert subject.at_points.points is not None
    levels = xr.concat(tiles, "point").assign_coords(point=subject.at_points.points["point"].to_numpy())
    levels = levels.reindex(point=subject.points["point"].to_numpy())
    order = [name for name in ("point", "variable", "direction", "return_period") if name in levels.dims]
    table = levels.to_dataframe(order).reset_index().assign(model=subject.labels["model"])
    return table.merge(subject.points, on="point", how="left", suffixes=("", "_of_point"))


def _map(levels: xr.Dataset, grid: Grid) -> xr.Dataset:
    variables = {}
    for name in WINDS:
        for part, values in levels.sel(variable=name).items():
            about = {"long_name": f"return level of {name}: {part}", "grid_mapping": "crs"}
            about["units"] = "1" if part == "share_beyond_training" else "m s-1"
            shaped = values.to_numpy().T.reshape(-1, *grid.shape).astype(np.float32)
            variables[name if part == "value" else f"{name}_{part}"] = (
                ("return_period", "y", "x"),
                shaped,
                about,
            )
    years = (
        "return_period",
        levels["return_period"].to_numpy(),
        {"long_name": "return period", "units": "year"},
    )
    attributes = {"Conventions": "CF-1.11", "title": "Return levels of the wind", **stamp("hazard")}
    return xr.Dataset(variables, {"return_period": years, **grid.coordinates()}, attributes)


def _map_files(maps: xr.Dataset, grid: Grid) -> dict[str, bytes]:
    encoding = {name: {"_FillValue": None} for name in maps.coords}
    files = {NETCDF: bytes(maps.to_netcdf(engine="netcdf4", encoding=encoding))}
    if obstacle := geotiff_obstacle(grid):
        log.warning("%s is not written. %s", GEOTIFF, obstacle)
        return files
    periods = maps["return_period"].to_numpy()
    bands = {
        f"{name} {years:g} years": maps[name].loc[years].to_numpy() for name in WINDS for years in periods
    }
    return files | {GEOTIFF: to_geotiff(bands, grid, maps.attrs)}


def _cautions(subject: Subject, given: Catalogue, settings: Hazard) -> Iterator[str]:
    yield f"{subject.notice} Do not design by these levels." if subject.notice else NOT_FOR_DESIGN
    yield from subject.at_points.notices
    if len(given.events) < FEW_STORMS:
        yield f"Only {len(given.events)} storms come near, so even the intervals are rough."
    if (longest := settings.return_periods[-1]) > 2 * given.years:
        yield f"The {longest:g}-year level lies far beyond a catalogue of {count(given.years, 'year')}."
