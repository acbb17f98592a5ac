"""wrfout files as one dataset, and as one Zarr store."""

import logging
import os
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise

import xarray as xr
from dask import delayed

from stormscale import storage
from stormscale.cluster.cluster import Cluster
from stormscale.cluster.graphs import Scheduler, open_scheduler
from stormscale.errors import InputError
from stormscale.progress import progress
from stormscale.readers.wrf.plan import Plan, make_plan
from stormscale.readers.wrf.scan import Rejected, Scan, describe_foreign, make_request
from stormscale.readers.wrf.times import HOUR, spell
from stormscale.stages.conversion import to_dataset
from stormscale.stages.ingest.scans import scan_on
from stormscale.stages.job import check_shared
from stormscale.storage import Location
from stormscale.workspace.staging import staging
from stormscale.workspace.stores import open_store, write_store
from stormscale.workspace.versions import stamp

log = logging.getLogger(__name__)

LONGEST_BREAK = 24 * HOUR  # Between the cycles of one simulation.
NAMED_FILES = 10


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
        return _open(scheduler, sources, domain, spin_up_hours, geo, variables)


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
        dataset = _open(scheduler, sources, domain, spin_up_hours, geo, variables)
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


def _open(
    scheduler: Scheduler,
    sources: Location | Iterable[Location],
    domain: str | int | None,
    spin_up_hours: float | None,
    geo: Location | None,
    variables: Sequence[str],
) -> xr.Dataset:
    if spin_up_hours is not None and not spin_up_hours >= 0:
        raise InputError(f"The spin-up is {spin_up_hours} hours, and must be 0 or more.")
    request = make_request(domain, [variables] if isinstance(variables, str) else variables, geo)
    files = storage.list_files([sources] if isinstance(sources, str | os.PathLike) else sources)
    scans = scan_on(scheduler, files, request._replace(needs_wind=not variables))
    plan = make_plan(_sound(scans), spin_up_hours)
    _check_unbroken(plan)
    for notice in plan.notices:
        log.warning("%s", notice)
    return to_dataset(plan, request.variables)


def _sound(scans: Sequence[Scan | Rejected]) -> list[Scan]:
    sound = [scan for scan in scans if isinstance(scan, Scan)]
    rejected = [scan for scan in scans if isinstance(scan, Rejected)]
    reasons = [bad.reason for bad in rejected if bad.fault != "foreign" or not sound]
    if reasons or not sound:
        more = [f"The same goes for {len(reasons) - NAMED_FILES} more files."] * (len(reasons) > NAMED_FILES)
        raise InputError("\n".join(reasons[:NAMED_FILES] + more) or "Name at least one wrfout file.")
    if rejected:
        log.warning("%s", describe_foreign([bad.reason for bad in rejected]))
    return sound


def _check_unbroken(plan: Plan) -> None:
    for earlier, later in pairwise(plan.frames):
        if earlier.cycle != later.cycle and later.cycle - earlier.time > LONGEST_BREAK:
            raise InputError(
                f"The sources hold several simulations: one ends at {spell(earlier.time)} in "
                f"{earlier.scan.file.url}, and another starts at {spell(later.cycle)} in "
                f"{later.scan.file.url}. Ingest each to a store of its own, or use `stormscale run`."
            )
