"""`predict`: one storm's wind, from a release or from a vortex."""

from pathlib import PurePath
from typing import Any

import pandas as pd
import xarray as xr

from stormscale import storage
from stormscale.api.surrogate import load_surrogate
from stormscale.errors import InputError
from stormscale.readers.tables.table import Source
from stormscale.workspace import predictions
from stormscale.workspace.exports import refuse_input_as_output, write_csv

MAPS = ".png", ".tif", ".tiff"
SUFFIXES = ".nc", ".zarr", ".csv", ".html", *MAPS


def predict(
    workspace: storage.Location | None = None,
    track: Source | None = None,
    output: storage.Location | None = None,
    *,
    summary: bool = False,
    **options: Any,
) -> xr.Dataset | pd.DataFrame:
    """One storm's wind and footprint: a dataset on the grid, or a table if `points` are given.

    With `summary`, the table has the peak, the odds and the times for each point and threshold. `options` are
    `model`, `release`, `overwrite` and those of `Surrogate.assess`; for many storms, call `load_surrogate`
    once. `output` ends in .nc, .zarr, .html, .csv (points), or .tif or .png (a map). It replaces a file or an
    earlier prediction, but another Zarr store only with `overwrite`.
    """
    if track is None:
        raise InputError("predict needs a track. With no workspace, call predict(track=..., points=...).")
    found = assess(workspace, track, output, summary=summary, **options)
    if found.points is None:
        return found.with_odds
    return found.summary if summary else found.table


def assess(
    workspace: storage.Location | None,
    track: Source,
    output: storage.Location | None,
    *,
    model: str | None = None,
    release: str | None = None,
    overwrite: bool = False,
    summary: bool = False,
    on: str | None = None,
    **options: Any,
) -> predictions.Prediction:
    """Do what `predict` does, and give all that was found."""
    at_points, url = options.get("points") is not None, "" if output is None else storage.to_url(output)
    if summary and not at_points:
        raise InputError("--summary needs --points. For probabilities on a map, give --on gust.")
    if url:
        _check_output(url, [track, *map(options.get, ("observations", "points", "analysis"))], at_points)
        predictions.check_place(url, overwrite=overwrite)
    on = on or ("gust" if summary or url.endswith(".html") else None)
    found = load_surrogate(workspace, model=model, release=release).assess(track, on=on, **options)
    if url:
        _write(found, url, summary)
    return found


def _write(found: predictions.Prediction, url: str, summary: bool) -> None:
    dataset = found.with_odds if summary or found.points is None else found.dataset
    match PurePath(url).suffix:
        case ".nc":
            predictions.write_netcdf(dataset, url)
        case ".zarr":
            predictions.write_zarr(dataset, url)
        case ".csv":
            write_csv(found.summary if summary else found.table, url)
        case ".html":
            from stormscale.report.prediction import prediction_page

            table = None if found.points is None else found.summary
            storage.write_bytes(
                url, prediction_page(found.dataset, table, found.odds, found.domain, found.grid)
            )
        case ".png" if found.grid:
            from stormscale.report.maps import draw_prediction

            centres = dataset[["storm_lat", "storm_lon"]].reset_coords(drop=True).to_dataframe().reset_index()
            track = centres.rename(columns=lambda name: name.removeprefix("storm_"))
            track["member"] = track.get("member", "")
            storage.write_bytes(url, draw_prediction(dataset, found.domain, found.grid, track))
        case _ if found.grid:
            predictions.write_geotiff(dataset, found.grid, url)


def _check_output(url: str, sources: list[Source | None], at_points: bool) -> None:
    suffix = PurePath(url).suffix
    if suffix not in SUFFIXES:
        raise InputError(f"{url}: the output's name must end in one of {', '.join(SUFFIXES)}.")
    if suffix == ".csv" and not at_points:
        raise InputError(f"{url}: a table needs --points. For the whole grid, write .nc or .zarr.")
    if suffix in MAPS and at_points:
        raise InputError(f"{url}: a map shows the whole grid. Leave out --points, or write .csv.")
    refuse_input_as_output(url, sources)
