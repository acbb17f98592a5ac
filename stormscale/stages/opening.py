"""The wrfout files of one simulation as a lazy dataset."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import xarray as xr

from stormscale import storage
from stormscale.cluster.graphs import Scheduler
from stormscale.errors import InputError
from stormscale.readers.wrf.plan import Plan, make_plan
from stormscale.readers.wrf.scan import Rejected, Scan, describe_foreign, make_request
from stormscale.readers.wrf.times import HOUR, spell
from stormscale.stages.conversion import to_dataset
from stormscale.stages.ingest.scans import scan_on
from stormscale.storage import Location

log = logging.getLogger(__name__)

LONGEST_BREAK = 24 * HOUR  # Between the cycles of one simulation.
NAMED_FILES = 10


def open_run(
    scheduler: Scheduler,
    sources: Location | Iterable[Location],
    domain: str | int | None,
    spin_up_hours: float | None,
    geo: Location | None,
    variables: Sequence[str],
) -> xr.Dataset:
    """The dataset of `open_wrf`, from files that `scheduler` scans."""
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


def open_parents(
    scheduler: Scheduler, parents: Iterable[Sequence[str]], spin_up_hours: float | None
) -> Iterator[xr.Dataset]:
    """The outer domains of a nest, from the files of each. One that cannot be read is left out."""
    for files in parents:
        try:
            scans = _sound(scan_on(scheduler, storage.list_files(files), make_request(None, (), None)))
            yield to_dataset(make_plan(scans, spin_up_hours), ())
        except InputError as error:
            log.warning("An outer domain is left out. %s", error)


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
