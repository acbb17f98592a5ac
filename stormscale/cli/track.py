"""The command that follows the storm in a WRF run."""

from typing import Annotated

from typer import Option

import stormscale
from stormscale.cli.ingest import Geo, SpinUpHours, WrfSources


def track(
    sources: WrfSources,
    near: Annotated[str, Option(metavar="TRACK", help="A file with the storm's best track.")],
    output: Annotated[str, Option("--output", "-o", metavar="OUT.csv", help="The CSV file to write.")],
    storm: Annotated[str | None, Option(metavar="ID", help="Which storm, if several fit the run.")] = None,
    domain: Annotated[str | None, Option(metavar="d02", help="Which domain. Default: the innermost.")] = None,
    spin_up_hours: SpinUpHours = None,
    geo: Geo = None,
) -> None:
    """Write the track of the storm that a WRF run itself holds."""
    from stormscale.workspace.exports import csv_url, write_csv

    url = csv_url(output, [near])
    table = stormscale.track(sources, near, storm=storm, domain=domain, spin_up_hours=spin_up_hours, geo=geo)
    write_csv(table.assign(time=table["time"].dt.tz_localize("UTC")), url)
    print(f"{url}: {len(table)} hours of {table['storm'].iloc[0]}.")
