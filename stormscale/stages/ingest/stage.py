"""The ingest stage: one Zarr store for each storm, made only from what is new."""

import logging
from dataclasses import dataclass

import pandas as pd

from stormscale.cluster.cluster import Cluster
from stormscale.errors import InputError, about
from stormscale.readers.wrf.scan import Scan, make_request
from stormscale.settings.wrf import Wrf
from stormscale.stages.ingest.arrival import Arrival, list_archive
from stormscale.stages.ingest.membership import Membership
from stormscale.stages.ingest.overview import describe, storm_notices
from stormscale.stages.ingest.scans import scan_archive
from stormscale.stages.ingest.selection import Selection
from stormscale.stages.ingest.sorting import sort_files
from stormscale.stages.ingest.storms import convert_storm, stored_storms
from stormscale.stages.inputs.stage import candidates
from stormscale.stages.job import Job, Step
from stormscale.workspace.results import Key, Result, Results, fingerprint
from stormscale.workspace.wrf_files import WrfFiles, load_wrf_files, save_wrf_files

log = logging.getLogger(__name__)

VERSION = 2


@dataclass(frozen=True)
class Archive:
    """The storms' stores, all on one grid, and reasons by storm or by file for what is not in them.

    A storm that is waiting or set aside keeps any store that it had. `overview` holds `storms.parquet`, and
    `files` are the storms' wrfout files that are still there.
    """

    stores: dict[str, Result]
    set_aside: dict[str, str]
    waiting: dict[str, str]
    overview: Result
    files: dict[str, list[str]]


def run(job: Job, study: Result) -> Archive:
    settings = job.pipeline.wrf
    assert settings
    known = load_wrf_files(job.pipeline.workspace)
    selection, files = select_storms(settings, candidates(study), job.results, job.cluster, known)
    if files is not known:
        save_wrf_files(job.pipeline.workspace, files)
    steps = [
        Step(key, convert_storm, (plan, tuple(dict.fromkeys(settings.variables)), facts))
        for key, plan, facts in selection.due.values()
    ]
    made = job.make_from_graphs("Converting storms", steps)
    for result in made:
        selection.enter(result)
    job.reused.extend(selection.still_needed())
    selection.close()
    if not selection.stores:
        raise InputError(selection.why_empty())
    for notice in selection.notices + storm_notices(made):
        log.warning("%s", notice)
    for label, reasons in ("SET ASIDE", selection.set_aside), ("Waiting for", selection.waiting):
        for name, reason in reasons.items():
            log.warning("%s %s", label, about(name, reason))
    stores = dict(sorted(selection.stores.items()))
    key = Key(
        "archive", "overview", fingerprint(VERSION, [one.key for one in stores.values()], selection.notices)
    )
    (overview,) = job.make("overview", [Step(key, describe, (stores, selection.notices))])
    urls = {storm: [scan.file.url for scan in scans] for storm, scans in selection.sorting.scans.items()}
    return Archive(stores, selection.set_aside, selection.waiting, overview, urls)


def select_storms(
    settings: Wrf, fixes: pd.DataFrame, results: Results, cluster: Cluster, known: WrfFiles
) -> tuple[Selection, WrfFiles]:
    """Lay what the archive holds now beside what the workspace has made of it, and write nothing."""
    request = make_request(settings.domain, settings.variables, settings.geo)
    files, changing = list_archive(settings.files)
    scans, known = scan_archive(cluster, files, request, known)
    sorting = sort_files(scans, fixes)
    own = Membership(
        settings.files, request.domain, [scan for scan in scans if isinstance(scan, Scan)], known.seen
    )
    selection = Selection(
        settings,
        recipe=fingerprint(
            VERSION, settings.spin_up_hours, request.variables, request.geo and request.geo.stamp
        ),
        sorting=sorting,
        stored=stored_storms(results, sorting.listed, own.includes),
        arrival=Arrival(settings.settle_minutes, files, changing, sorting.passages),
    )
    return selection, known
