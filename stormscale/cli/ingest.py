"""The commands for WRF's output on its own."""

from typing import Annotated

from typer import Argument, Option

import stormscale
from stormscale.cli.run import DaskAddress, RayAddress, Workers

WrfSources = Annotated[
    list[str], Argument(metavar="SOURCE", help="wrfout files, folders or globs, local or s3://.")
]
SpinUpHours = Annotated[
    float | None,
    Option(metavar="N", help="Leave out shorter leads. Default: 0, or up to 6 where cycles overlap."),
]
Geo = Annotated[str | None, Option(metavar="FILE", help="A geo_em file, for files without XLAT and XLONG.")]


def _names(lists: list[str] | None) -> list[str]:
    return [name for names in lists or [] for name in names.replace(",", " ").split()]


def ingest(
    sources: WrfSources,
    to: Annotated[str, Option(metavar="STORE", help="The Zarr store to write, local or s3://.")],
    domain: Annotated[
        str | None, Option(metavar="d02", help="Which domain, if the sources hold several.")
    ] = None,
    spin_up_hours: SpinUpHours = None,
    geo: Geo = None,
    variables: Annotated[
        list[str] | None, Option(metavar="A,B", help="WRF's names of other fields to keep.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the store if it exists.")] = False,
    dask: DaskAddress = None,
    ray: RayAddress = None,
    workers: Workers = None,
) -> None:
    """Convert one WRF simulation to a CF Zarr store, with earth-relative wind."""
    store = stormscale.ingest(
        sources,
        to,
        domain=domain,
        spin_up_hours=spin_up_hours,
        geo=geo,
        variables=_names(variables),
        overwrite=overwrite,
        dask=dask,
        ray=ray,
        workers=workers,
    )
    shape = " × ".join(str(store.sizes[axis]) for axis in ("time", "y", "x"))
    first, last = store.indexes["time"][[0, -1]].strftime("%Y-%m-%dT%H:%M:%SZ")
    print(f"{to}: {shape} (time, y, x), {first} to {last}")


def extract(
    store: Annotated[str, Argument(metavar="STORE", help="A store that ingest, run or predict made.")],
    points: Annotated[str, Option(metavar="FILE", help="A table with point (or station), lat and lon.")],
    output: Annotated[str, Option("--output", "-o", metavar="OUT.csv", help="The CSV file to write.")],
    variables: Annotated[list[str] | None, Option(metavar="A,B", help="Other surface fields to add.")] = None,
) -> None:
    """Write a store's wind at points as CSV."""
    from stormscale.workspace.exports import csv_url, write_csv

    url = csv_url(output, [points])
    table = stormscale.extract(store, points, variables=_names(variables))
    write_csv(table, url)
    print(f"{url}: {table['point'].nunique()} points, {len(table)} rows. The wind is grid-scale, at 10 m.")
