"""`predict`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

import stormscale
from stormscale.cli.record_options import DateFormat, Encoding, Timezone, Units

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

SHOWN_POINTS = 20


def predict(
    workspace: Annotated[str, Argument(help="The folder or s3:// URL that `run` wrote to.")],
    track: Annotated[str, Option(metavar="FILE", help="A best track, a forecast, or an ensemble of tracks.")],
    output: Annotated[
        str, Option("--output", "-o", metavar="OUT", help="Ends in .nc, .zarr, .png or, for points, .csv.")
    ],
    storm: Annotated[
        str | None, Option(metavar="ID", help="Which of the file's storms, as 2016-megi.")
    ] = None,
    start: Annotated[
        str | None, Option(metavar="TIME", help="The first hour, as 2016-09-27T06:00 (UTC).")
    ] = None,
    end: Annotated[
        str | None, Option(metavar="TIME", help="The last hour. With neither: while it is near.")
    ] = None,
    observations: Annotated[
        str | None, Option(metavar="FILE", help="Reports of the release's stations.")
    ] = None,
    points: Annotated[str | None, Option(metavar="FILE", help="A table of point, lat and lon.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Another of the release's models.")] = None,
    release: Annotated[str | None, Option(metavar="ID", help="By default, the current one.")] = None,
    threshold: Annotated[
        float | None, Option(metavar="M/S", help="For hours above it and its odds.  [default: 17.2]")
    ] = None,
    agency: Annotated[str | None, Option(metavar="NAME", help="Who made a track that does not say.")] = None,
    aid: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="An a-deck's forecast to take, as JTWC or 'AP*'. Repeatable."),
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="OURS=THEIRS", help="A column of the observations, as wind_speed=WS. Repeatable."),
    ] = None,
    station: Annotated[
        str | None, Option(metavar="ID", help="The station of observations that name none.")
    ] = None,
    units: Units = None,
    timezone: Timezone = None,
    date_format: DateFormat = None,
    encoding: Encoding = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a Zarr store that is no prediction.")
    ] = False,
) -> None:
    """Give a storm's wind on the grid or at points, from its track.

    The options from --column to --encoding describe the file of observations or, without one, the track.
    """
    if not all("=" in pair for pair in column or ()):
        raise BadParameter("write our name, then the file's, as wind_speed=WS", param_hint="--column")
    columns = dict(pair.split("=", 1) for pair in column or ())
    storm_options = {"storm": storm, "start": start, "end": end, "agency": agency, "threshold": threshold}
    layout = {"station": station, "units": units, "timezone": timezone, "date_format": date_format}
    options = storm_options | layout | {"aids": aid, "encoding": encoding, "columns": columns or None}
    result = stormscale.predict(
        workspace,
        track,
        output,
        model=model,
        release=release,
        overwrite=overwrite,
        observations=observations,
        points=points,
        **{name: value for name, value in options.items() if value is not None},
    )
    print(_point_peaks(result) if points else _grid_peak(result))
    print(f"Written to {output}")


def _grid_peak(dataset: xr.Dataset) -> str:
    cell = dataset.isel(dataset["peak_wind_speed"].argmax(...))
    return (
        f"{dataset.storm}, {dataset.sizes['time']} hours, by {dataset.model} of release {dataset.release}\n"
        f"Peak: {float(cell['peak_wind_speed']):.1f} m/s at lat {float(cell['lat']):.2f}, "
        f"lon {float(cell['lon']):.2f}, {cell['peak_time'].dt.strftime('%Y-%m-%d %H:%M').item()} UTC"
    )


def _point_peaks(table: pd.DataFrame) -> str:
    footprint = ["point", "peak_wind_speed", "peak_time", "hours_above_threshold", "exceedance_probability"]
    peaks = table.drop_duplicates("point").filter(footprint)
    return str(peaks.to_string(index=False, float_format="{:.2f}".format, max_rows=SHOWN_POINTS))
