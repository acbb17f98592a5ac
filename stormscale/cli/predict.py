"""`predict`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from stormscale.cli.record_options import DateFormat, Encoding, Timezone, Units
from stormscale.errors import in_percent

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

SHOWN_POINTS = 20
WINDS = {"anemometer_gust": "Gusts", "anemometer_wind_speed": "Mean wind", "wind_speed": "Grid-scale wind"}


def predict(
    workspace: Annotated[
        str | None,
        Argument(
            metavar="WORKSPACE", help="Where `run` wrote to. Without it, a vortex that knows no terrain."
        ),
    ] = None,
    *,
    track: Annotated[str, Option(metavar="FILE", help="A best track, a forecast, or an ensemble of tracks.")],
    output: Annotated[
        str | None,
        Option(
            "--output", "-o", metavar="OUT", help=".nc, .zarr, .html; .csv for points; .tif, .png for maps."
        ),
    ] = None,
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
    bounds: Annotated[str | None, Option(metavar="W,S,E,N", help="A map's edges, with no workspace.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Another of the release's models.")] = None,
    release: Annotated[str | None, Option(metavar="ID", help="By default, the current one.")] = None,
    threshold: Annotated[
        list[float] | None,
        Option(metavar="M/S", help="A wind that may be passed. Repeatable.  [default: 17.2]"),
    ] = None,
    on: Annotated[
        str | None,
        Option(metavar="wind|mean|gust", help="Which wind must pass it.  [default: gust, at points]"),
    ] = None,
    summary: Annotated[
        bool, Option("--summary", help="Write the peak, probability and times by point and threshold.")
    ] = False,
    issued: Annotated[
        str | None, Option(metavar="TIME", help="When the track was forecast. Its errors are then sampled.")
    ] = None,
    members: Annotated[
        int | None, Option(metavar="N", help="Tracks to sample.  [default: 200, and 50 for a map]")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Of all that is sampled.  [default: 0]")] = None,
    position_error: Annotated[
        str | None, Option(metavar="KM,...", help="Its mean, day by day.  [default: 72,124,172,220,267]")
    ] = None,
    intensity_error: Annotated[
        str | None, Option(metavar="M/S,...", help="Its mean, day by day.  [assumed: 5,7,8]")
    ] = None,
    size_error: Annotated[
        str | None, Option(metavar="%,...", help="Its mean, day by day.  [assumed: 20]")
    ] = None,
    analysis: Annotated[
        str | None, Option(metavar="FILE", help="An agency's track, for the strength of a weather model's.")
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
    options: dict[str, Any] = {
        "storm": storm,
        "start": start,
        "end": end,
        "agency": agency,
        "aids": aid,
        "analysis": analysis,
    }
    options |= {"points": points, "bounds": bounds, "observations": observations, "threshold": threshold}
    options |= {"on": on or (points and "gust"), "issued": issued, "members": members, "seed": seed}
    options |= {
        "position_error": position_error,
        "intensity_error": intensity_error,
        "size_error": size_error,
    }
    options |= {"station": station, "units": units, "timezone": timezone, "date_format": date_format}
    options |= {"encoding": encoding, "columns": columns or None, "model": model, "release": release}
    from stormscale.api.predict import assess

    given = {name: value for name, value in options.items() if value is not None}
    found = assess(workspace, track, output, summary=summary, overwrite=overwrite, **given)
    about = found.dataset.attrs
    release = f" of release {about['release']}" if about["release"] else ", which knows no terrain"
    print(f"{about['storm']}, {found.dataset.sizes['time']} hours, by {about['model']}{release}")
    print(_point_odds(found.summary, found.dataset) if points else _grid_peak(found.with_odds))
    if output:
        print(f"Written to {output}")


def _grid_peak(dataset: xr.Dataset) -> str:
    cell = dataset.isel(dataset["peak_wind_speed"].argmax(...))
    odds = (
        f"{WINDS[dataset.attrs['variable']]}: likely up to {dataset['peak'].max():.0f} m/s\n"
        if "peak" in cell
        else ""
    )
    return (
        f"{odds}Peak: {float(cell['peak_wind_speed']):.1f} m/s at lat {float(cell['lat']):.2f}, "
        f"lon {float(cell['lon']):.2f}, {cell['peak_time'].dt.strftime('%Y-%m-%d %H:%M').item()} UTC"
    )


def _point_odds(summary: pd.DataFrame, dataset: xr.Dataset) -> str:
    """The points with the highest peaks, in the order of their file."""
    peaks = summary.drop_duplicates("point")
    shown = peaks.nlargest(SHOWN_POINTS, "peak").dropna(subset="peak").sort_index()["point"]
    lines = [f"{WINDS[summary['variable'].iloc[0]]} in m/s, with 90% intervals. Times are UTC."]
    for point in shown:
        rows = summary.loc[summary["point"] == point, :"latest_end"]
        first, grid_scale = rows.iloc[0], float(dataset["peak_wind_speed"].sel(point=point))
        lines.append(
            f"{point}: peak {first.peak:.0f} ({first.peak_lower:.0f} to {first.peak_upper:.0f}), around "
            f"{first.peak_time:%d %b %H:%M}. The grid-scale wind peaks at {grid_scale:.2f}."
        )
        lines += map(_threshold_line, rows.itertuples())
    if len(peaks) > SHOWN_POINTS:
        lines.append(
            f"Not shown: {len(peaks) - len(shown)} of {len(peaks)} points. --summary writes them all."
        )
    return "\n".join(lines)


def _threshold_line(row: Any) -> str:
    line = f"  over {row.threshold:g}: {in_percent(row.probability)}"
    if not row.likely_onset <= row.likely_end:
        return line
    return (
        f"{line}, from {row.likely_onset:%d %b %H:%M} (earliest {row.earliest_onset:%d %b %H:%M}) "
        f"to {row.likely_end:%d %b %H:%M} (latest {row.latest_end:%d %b %H:%M})"
    )
