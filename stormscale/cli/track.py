"""The command that follows the storm in a WRF run."""

from pathlib import Path
from typing import Annotated

from typer import Option

import stormscale
from stormscale.cli.ingest import Geo, SpinUpHours, WrfSources
from stormscale.errors import InputError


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
    from stormscale import storage
    from stormscale.workspace.exports import write_csv

    url = storage.to_url(output)
    inputs = [file.url for file in storage.list_files([near])]
    is_input = url in inputs or (
        Path(url).exists() and any(Path(one).exists() and Path(one).samefile(url) for one in inputs)
    )
    if is_input or not url.lower().endswith(".csv"):
        raise InputError(f"{output}: the output must be a .csv file, and not the best track.")
    table = stormscale.track(sources, near, storm=storm, domain=domain, spin_up_hours=spin_up_hours, geo=geo)
    write_csv(table.assign(time=table["time"].dt.tz_localize("UTC")), url)
    print(f"{url}: {len(table)} hours of {table['storm'].iloc[0]}.")
