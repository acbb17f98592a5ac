"""wrfout files to one Zarr store."""

import logging
import os
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from stormscale import storage
from stormscale.errors import InputError
from stormscale.progress import progress
from stormscale.readers.wrf.plan import Plan, make_plan
from stormscale.readers.wrf.scan import Rejected, Scan, describe_foreign, make_request, scan_files
from stormscale.readers.wrf.times import HOUR, spell
from stormscale.stages.conversion import write_store
from stormscale.storage import Location
from stormscale.workspace import drafts, stores

if TYPE_CHECKING:
    import xarray as xr

log = logging.getLogger(__name__)

LONGEST_BREAK = 24 * HOUR  # Between the cycles of one simulation.
NAMED_FILES = 10


def ingest(
    sources: Location | Iterable[Location],
    to: Location,
    *,
    domain: str | int | None = None,
    spin_up_hours: float | None = None,
    geo: Location | None = None,
    variables: Sequence[str] = (),
    overwrite: bool = False,
) -> xr.Dataset:
    """Convert one simulation of one domain to a CF Zarr store with earth-relative wind, and open it.

    `sources` are files, folders or globs, local or on S3, and may hold restarts and forecast cycles. Frames
    with a lead under `spin_up_hours` are left out: by default none of a single run, and up to 6 hours where
    cycles overlap. `geo` places files that lack XLAT and XLONG. `variables` are WRF's names of fields to keep
    beside the surface ones. An existing store is replaced only with `overwrite`.
    """
    convert(
        sources,
        to,
        domain=domain,
        spin_up_hours=spin_up_hours,
        geo=geo,
        variables=variables,
        overwrite=overwrite,
    )
    return stores.open_store(storage.to_url(to))


def convert(
    sources: Location | Iterable[Location],
    to: Location,
    *,
    domain: str | int | None,
    spin_up_hours: float | None,
    geo: Location | None,
    variables: Sequence[str],
    overwrite: bool,
) -> str:
    """`ingest` without xarray, whose import takes longer than a small run. Returns a line about the store."""
    if spin_up_hours is not None and not spin_up_hours >= 0:
        raise InputError(f"The spin-up is {spin_up_hours} hours, and must be 0 or more.")
    url = storage.to_url(to)
    request = make_request(domain, [variables] if isinstance(variables, str) else variables, geo)
    request = request._replace(needs_wind=not variables)
    storage.check_access(url)
    with drafts.drafting(url, overwrite=overwrite) as draft:
        files = storage.list_files([sources] if isinstance(sources, str | os.PathLike) else sources)
        with progress("Scanning files", len(files)) as advance:
            scans = scan_files(files, request, advance)
        plan = make_plan(_sound(scans), spin_up_hours)
        _check_unbroken(plan)
        for notice in plan.notices:
            log.warning("%s", notice)
        with progress("Converting frames", len(plan.frames)) as advance:
            write_store(draft, plan, request.variables, advance)
    (rows, columns), times = plan.grid.shape, plan.times
    return f"{url}: {len(times)} × {rows} × {columns} (time, y, x), {spell(times[0])} to {spell(times[-1])}"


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
