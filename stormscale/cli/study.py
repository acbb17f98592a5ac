"""`init` and `check`."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit

import stormscale

if TYPE_CHECKING:
    import pandas as pd

STORM_HEADINGS = {
    "storm": "storm",
    "split": "split",
    "start": "from (UTC)",
    "hours": "hours",
    "max_wind_ms": "track's wind (m/s)",
    "hours_radius_estimated": "hours estimated",
    "stations_reporting": "stations",
}
SHARE_HEADINGS = {
    "wind_speed": "wind",
    "wind_from_direction": "direction",
    "air_pressure": "pressure",
    "air_temperature": "temperature",
    "dew_point_temperature": "dew point",
    "relative_humidity": "humidity",
    "vapour_pressure": "vapour",
    "precipitation_amount": "rain",
    "mean": "mean",
    "peak": "peak",
}


def init(folder: Annotated[str, Argument(metavar="DIR", help="Where to put pipeline.toml.")] = ".") -> None:
    """Write a commented pipeline file."""
    url = stormscale.init(folder)
    print(url)
    print("Point it at your files, and try it with `stormscale check`.", file=sys.stderr)


def check(pipeline: Annotated[str, Argument(help="A pipeline file.")]) -> None:
    """Read every input; say what was understood and what is wrong."""
    findings = stormscale.check(pipeline)
    storms, stations, records = findings.storms, findings.stations, findings.records
    for name, fact in findings.facts.items():
        print(f"{name}: {fact}")
    if len(storms):
        splits = ", ".join(f"{count} {split}" for split, count in storms["split"].value_counts().items())
        shown = storms.assign(start=storms["start"].str[:16].str.replace("T", " "))[list(STORM_HEADINGS)]
        _show(
            f"{len(storms)} storms ({splits}), {storms['hours'].sum()} hours",
            shown.rename(columns=STORM_HEADINGS),
        )
    if len(stations):
        shown = stations[
            ["station", "name", "storms", *(name for name in SHARE_HEADINGS if name in stations)]
        ]
        _show(
            f"{len(stations)} stations in the domain, and the share of those hours that they reported", shown
        )
    if len(records):
        _show(f"{len(records)} anemometer records, and the share of their steps that were measured", records)
    print(flush=True)
    for label, lines in ("notice", findings.notices), ("error", findings.problems):
        for line in lines:
            print(f"{label}: {line}", file=sys.stderr)
    count = len(findings.problems)
    print(f"{count or 'No'} problem{'s' * (count != 1)} found.")
    raise Exit(2 if count else 0)


def _show(title: str, table: pd.DataFrame) -> None:
    shares = {name: table[name].map("{:.0%}".format) for name in SHARE_HEADINGS if name in table}
    shown = table.assign(**shares).rename(columns=SHARE_HEADINGS)
    print(f"\n{title}:\n{shown.to_string(index=False, float_format='{:.3g}'.format)}")
