"""`predict`: one storm's wind from a release."""

from pathlib import PurePath
from typing import Any

import pandas as pd
import xarray as xr

from stormscale import storage
from stormscale.api.surrogate import Surrogate, load_surrogate
from stormscale.errors import InputError
from stormscale.readers.tables.table import Source
from stormscale.workspace import predictions

MAP = ".png"
WRITERS = {".nc": predictions.write_netcdf, ".zarr": predictions.write_zarr, ".csv": predictions.write_table}


def predict(
    workspace: storage.Location,
    track: Source,
    output: storage.Location | None = None,
    *,
    model: str | None = None,
    release: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> xr.Dataset | pd.DataFrame:
    """One storm's wind and footprint: a dataset on the grid, or a table if `points` are given.

    `options` are those of `Surrogate.predict`; for many storms, call `load_surrogate` once and use that.
    `output` ends in .nc, .zarr, .csv (points) or .png (a map). It replaces a file or an earlier prediction,
    but another Zarr store only with `overwrite`.
    """
    at_points = options.get("points") is not None
    url = None if output is None else storage.to_url(output)
    if url:
        _check_output(url, [track, options.get("observations"), options.get("points")], at_points)
        predictions.check_place(url, overwrite=overwrite)
    surrogate = load_surrogate(workspace, model=model, release=release)
    dataset = surrogate.predict(track, **options)
    if url and url.endswith(MAP):
        storage.write_bytes(url, _draw(surrogate, dataset))
    elif url:
        WRITERS[PurePath(url).suffix](dataset, url)
    return predictions.to_table(dataset) if at_points else dataset


def _draw(surrogate: Surrogate, dataset: xr.Dataset) -> bytes:
    from stormscale.report.maps import draw_prediction

    centres = (
        dataset[["storm_lat", "storm_lon"]].reset_coords(drop=True).rename(storm_lat="lat", storm_lon="lon")
    )
    track = centres.to_dataframe().reset_index()
    return draw_prediction(
        dataset, surrogate.domain, surrogate.grid, track.assign(member=track.get("member", ""))
    )


def _check_output(url: str, sources: list[Source | None], at_points: bool) -> None:
    suffix = PurePath(url).suffix
    if suffix not in (*WRITERS, MAP):
        raise InputError(f"{url}: the output's name must end in {', '.join(WRITERS)} or {MAP}.")
    if suffix == ".csv" and not at_points:
        raise InputError(f"{url}: a table needs --points. For the whole grid, write .nc or .zarr.")
    if suffix == MAP and at_points:
        raise InputError(f"{url}: a map shows the whole grid. Leave out --points, or write .csv.")
    named = [source for source in sources if source is not None and not isinstance(source, pd.DataFrame)]
    if url in [file.url for file in storage.list_files(named)]:
        raise InputError(f"{url} is one of the inputs. Choose another name for the output.")
