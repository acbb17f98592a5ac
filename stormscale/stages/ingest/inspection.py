"""What the ingest stage would make of an archive, from the files' headers and without a workspace."""

from typing import TYPE_CHECKING, NamedTuple

from stormscale import storage
from stormscale.errors import InputError
from stormscale.readers.wrf.plan import Plan, make_plan
from stormscale.readers.wrf.scan import make_request, scan_files
from stormscale.settings.wrf import Wrf
from stormscale.stages.ingest.sorting import group_runs, match_runs, sort_files
from stormscale.stages.ingest.storms import Likeness, misfits

if TYPE_CHECKING:
    import pandas as pd


class Inspection(NamedTuple):
    """The plans of the usable storms, which share a grid. Each plan has notices of its own."""

    plans: dict[str, Plan]
    problems: list[str]
    notices: list[str]


def inspect_archive(settings: Wrf, candidates: pd.DataFrame) -> Inspection:
    """Raises `InputError` only if there is no file at all."""
    request = make_request(settings.domain, settings.variables, settings.geo)
    scans = scan_files(storage.list_files(settings.files), request)
    runs = group_runs(scans)
    sorting = sort_files(scans, runs, match_runs(list(runs), candidates))
    problems = [bad.reason for bad in sorting.strays]
    problems += [f"{storm}: {bad.reason}" for storm, files in sorting.rejected.items() for bad in files]
    plans = {}
    for storm in sorted(sorting.scans.keys() - sorting.rejected.keys()):
        try:
            plans[storm] = make_plan(sorting.scans[storm], settings.spin_up_hours)
        except InputError as error:
            problems.append(f"{storm}: {error}")
    unlike = misfits(
        {storm: Likeness.of_plan(plan) for storm, plan in plans.items()}, mix_physics=settings.mix_physics
    )
    problems += [f"{storm}: {reason}" for storm, reason in unlike.items()]
    if not plans and not problems:
        problems.append(f"{', '.join(settings.files)}: no run is of a storm of the study.")
    return Inspection(
        {storm: plan for storm, plan in plans.items() if storm not in unlike}, problems, sorting.notices
    )
