"""wrfout files as one dataset, and as one Zarr store."""

from collections.abc import Iterable, Sequence
from functools import partial

import xarray as xr
from dask import delayed

from stormscale import storage
from stormscale.cluster.cluster import Cluster
from stormscale.cluster.graphs import open_scheduler
from stormscale.progress import progress
from stormscale.stages.job import check_shared
from stormscale.stages.opening import open_run
from stormscale.storage import Location
from stormscale.workspace.staging import staging
from stormscale.workspace.stores import open_store, write_store
from stormscale.workspace.versions import stamp


def open_wrf(
    sources: Location | Iterable[Location],
    *,
    domain: str | int | None = None,
    spin_up_hours: float | None = None,
    geo: Location | None = None,
    variables: Sequence[str] = (),
) -> xr.Dataset:
    """One simulation of one domain as a lazy, Dask-backed CF dataset with earth-relative wind.

    `sources` are files, folders or globs, local or on S3, and may hold restarts and forecast cycles. Frames
    with a lead under `spin_up_hours` are left out: by default none of a single run, and up to 6 hours where
    cycles overlap. `geo` places files that lack XLAT and XLONG. `variables` are WRF's names of fields to keep
    beside the surface ones. A wind that is missing or impossible raises `InputError` when it is computed.
    """
    with Cluster() as cluster, open_scheduler(cluster) as scheduler:
        return open_run(scheduler, sources, domain, spin_up_hours, geo, variables)


def ingest(
    sources: Location | Iterable[Location],
    to: Location,
    *,
    domain: str | int | None = None,
    spin_up_hours: float | None = None,
    geo: Location | None = None,
    variables: Sequence[str] = (),
    overwrite: bool = False,
    dask: str | None = None,
    ray: str | None = None,
    workers: int | None = None,
) -> xr.Dataset:
    """Write what `open_wrf` gives as a CF Zarr store, and open that. Only `overwrite` replaces a store.

    The work goes to the cluster at the address `dask` or `ray`, else to the active `distributed.Client`, else
    to `workers` threads: by default one for each core.
    """
    url = storage.to_url(to)
    storage.check_access(url)
    with (
        staging(url, overwrite=overwrite) as temporary,
        Cluster(ray, dask=dask, workers=workers) as cluster,
        open_scheduler(cluster) as scheduler,
    ):
        dataset = open_run(scheduler, sources, domain, spin_up_hours, geo, variables)
        if not scheduler.is_local:
            storage.write_bytes(probe := f"{temporary}/.shared", b"")
            scheduler.compute(delayed(check_shared)(probe))
            storage.remove(probe)
        # An output for each block of frames lets the progress be counted.
        blocks = next(iter(dataset.values())).data.to_delayed(optimize_graph=False).ravel()
        with progress("Converting", len(blocks) + 1) as advance:
            compute = partial(scheduler.compute, *map(delayed(len), blocks), advance=advance, optimize=False)
            write_store(dataset.assign_attrs(stamp("store")), temporary, compute)
    return open_store(url)
