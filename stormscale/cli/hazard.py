"""stormscale hazard"""

from typing import Annotated

from typer import Argument, Option

import stormscale
from stormscale.cli.record_options import DateFormat, Encoding, Timezone, Units
from stormscale.cli.run import RayAddress

SHOWN_POINTS = 20


def hazard(
    tracks: Annotated[list[str], Option(metavar="FILE...", help="The catalogue: files, folders or globs.")],
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="Gets the tables and report.html.")],
    words: Annotated[
        list[str] | None, Argument(metavar="WORKSPACE", help="Without one, the wind knows no terrain.")
    ] = None,
    years: Annotated[
        int | None, Option(metavar="N", help="The years that a synthetic set stands for.")
    ] = None,
    points: Annotated[str | None, Option(metavar="FILE", help="point, lat, lon. Else the grid.")] = None,
    bounds: Annotated[str | None, Option(metavar="W,S,E,N", help="A map with no workspace.")] = None,
    return_periods: Annotated[str, Option(metavar="A,B", help="In years.")] = "10,25,50,100",
    copies: Annotated[
        int | None, Option(metavar="N", help="How often each storm is used.  [default: 10 in a history]")
    ] = None,
    seed: Annotated[int, Option(help="Of the copies, the scatter and the resampling.")] = 0,
    agency: Annotated[str | None, Option(metavar="NAME", help="Who made tracks that do not say.")] = None,
    units: Units = None,
    timezone: Timezone = None,
    date_format: DateFormat = None,
    encoding: Encoding = None,
    ray: RayAddress = None,
) -> None:
    """Estimate the wind that comes once in so many years, from a catalogue of storms."""
    options = {name: value for name, value in locals().items() if name not in ("words", "tracks")}
    from stormscale import storage

    # The parser takes the second file after --tracks for an argument. A workspace is never a file.
    first, *more = words or [""]
    is_file = bool(first) and storage.filesystem(url := storage.to_url(first)).isfile(url)
    tracks = [*tracks, *[first] * is_file, *more]
    levels = stormscale.hazard(None if is_file else first or None, tracks, **options)["return_levels"]
    gusts = levels[levels["variable"] == "anemometer_gust"].dropna(subset="value")
    gusts["text"] = [f"{row.value:.1f} ({row.lower:.0f} to {row.upper:.0f})" for row in gusts.itertuples()]
    table = gusts.pivot_table("text", "point", "return_period", "first", sort=False)
    print("Gust in m/s, with its 90% interval")
    print(
        table.rename(columns="{:g} years".format)
        .rename_axis(index=None, columns=None)
        .to_string(max_rows=SHOWN_POINTS)
    )
    print(f"The tables{'' if points else ', the maps'} and report.html are in {output}")
