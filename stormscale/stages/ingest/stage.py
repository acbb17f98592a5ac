"""The ingest stage: one Zarr store for each storm, made only from what is new."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from stormscale.errors import InputError, about
from stormscale.readers.wrf.scan import make_request
from stormscale.settings.wrf import Wrf
from stormscale.stages.ingest.arrival import Arrival, list_archive
from stormscale.stages.ingest.ledger import Ledger
from stormscale.stages.ingest.overview import compare, storm_notices
from stormscale.stages.ingest.scans import scan_archive
from stormscale.stages.ingest.sorting import Matches, group_runs, match_runs, sort_files
from stormscale.stages.ingest.storms import stored_storms
from stormscale.stages.inputs.stage import candidates
from stormscale.stages.job import Job, Step
from stormscale.tracks.matching import Run
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Key, Result, fingerprint

log = logging.getLogger(__name__)

VERSION = 1
NAMED_REASONS = 10


@dataclass(frozen=True)
class Archive:
    """The storms' stores, all on one grid, and reasons by storm or by file for what is not in them.

    A storm that is waiting or set aside keeps any store that it had. `overview` holds `storms.parquet`.
    """

    stores: dict[str, Result]
    set_aside: dict[str, str]
    waiting: dict[str, str]
    overview: Result


def run(job: Job, study: Result) -> Archive:
    settings = job.pipeline.wrf
    assert settings
    ledger = _survey(job, study, settings)
    made = job.make("Converting storms", ledger.decide(), partial(job.cluster.compute, processes=True))
    for result in made:
        ledger.enter(result)
        if result.summary.get("passing"):
            job.results.forget(result.key)
    job.reused.extend(ledger.still_needed())
    ledger.close()
    if not ledger.stores:
        raise InputError(_why_empty(settings, ledger))
    for notice in ledger.notices + storm_notices(made):
        log.warning("%s", notice)
    for label, reasons in ("SET ASIDE", ledger.set_aside), ("Waiting for", ledger.waiting):
        for name, reason in reasons.items():
            log.warning("%s %s", label, about(name, reason))
    stores = dict(sorted(ledger.stores.items()))
    ingredients = VERSION, study.key, [store.key for store in stores.values()], ledger.notices
    step = Step(
        Key("archive", "overview", fingerprint(*ingredients)), compare, (stores, study, ledger.notices)
    )
    return Archive(stores, ledger.set_aside, ledger.waiting, *job.make("Comparing with the tracks", [step]))


def _survey(job: Job, study: Result, settings: Wrf) -> Ledger:
    """Lay what the archive holds now beside what the workspace has made of it."""
    request = make_request(settings.domain, settings.variables, settings.geo)
    files, changing = list_archive(settings.files)
    scans = scan_archive(job, files, request)
    runs = group_runs(scans)
    key = Key("archive", "matches", fingerprint(VERSION, study.key, list(runs)))
    (matches,) = job.make("Matching runs to storms", [Step(key, _match, (list(runs), study))])
    geo = request.geo and request.geo.stamp
    return Ledger(
        settings,
        recipe=fingerprint(VERSION, settings.spin_up_hours, request.variables, geo),
        sorting=sort_files(scans, runs, matches.summary),
        stored=stored_storms(job.results, matches.summary["listed"]),
        arrival=Arrival(settings.settle_minutes, files, changing, matches.summary["passages"]),
    )


def _match(_: Folder, runs: Sequence[Run], study: Result) -> Matches:
    return match_runs(runs, candidates(study))


def _why_empty(settings: Wrf, ledger: Ledger) -> str:
    sources = ", ".join(settings.files)
    reasons = [about(*entry) for entry in (ledger.set_aside | ledger.waiting).items()] + ledger.notices
    if not reasons:
        return f"{sources}: no file matches. Correct files under [wrf]."
    more = [f"… and {len(reasons) - NAMED_REASONS} more."] * (len(reasons) > NAMED_REASONS)
    return "\n  ".join([f"No storm can be ingested from {sources}.", *reasons[:NAMED_REASONS], *more])
