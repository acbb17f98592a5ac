"""The ingest stage: one Zarr store for each storm, made only from what is new."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stormscale.errors import InputError
from stormscale.features import matching
from stormscale.pipeline.wrf import Wrf
from stormscale.readers.wrf.netcdf import UnfinishedError
from stormscale.readers.wrf.plan import Plan, make_plan
from stormscale.readers.wrf.scan import Rejected, Scan, make_request
from stormscale.readers.wrf.times import spell
from stormscale.stages.ingest_arrival import Arrival, list_archive
from stormscale.stages.ingest_scans import scan_archive
from stormscale.stages.ingest_sorting import Matches, Sorting, group_runs, match_runs, sort_files
from stormscale.stages.ingest_storms import (
    STAGE,
    Likeness,
    convert_storm,
    misfits,
    sources_of,
    stored_sources,
    stored_storms,
)
from stormscale.stages.job import Job, Step
from stormscale.stages.study import candidates
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Key, Result, fingerprint

log = logging.getLogger(__name__)

VERSION = 1


@dataclass(frozen=True)
class Archive:
    """The storms' stores, all on one grid, and reasons by storm or by file for what is not in them.

    A storm that is waiting or set aside keeps any store that it had. `overview` holds `storms.parquet`.
    """

    stores: dict[str, Result]
    set_aside: dict[str, str]
    waiting: dict[str, str]
    overview: Result


@dataclass(frozen=True)
class _Night:
    """What has been decided about each storm so far. `stores` starts as the newest that each has."""

    settings: Wrf
    recipe: str
    arrival: Arrival
    attempts: dict[Key, Result]
    stores: dict[str, Result]
    notices: list[str]
    set_aside: dict[str, str] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)

    def reject(self, name: str, files: Sequence[Rejected]) -> None:
        lasting = [
            bad for bad in files if bad.fault != "unfinished" or not self.arrival.is_recent([bad.file])
        ]
        first, *others = lasting or files
        more = f" There are {len(others)} more such files." if others else ""
        (self.set_aside if lasting else self.waiting)[name] = first.reason + more

    def consider(self, storm: str, scans: Sequence[Scan]) -> Step | None:
        """How to make the storm's store, if that is due."""
        sources, earlier = sources_of(scans), self.stores.get(storm)
        key = Key(STAGE, storm, fingerprint(self.recipe, sources))
        if earlier and Counter(sources) < stored_sources(earlier):
            return None
        if key in self.attempts:
            self.accept(self.attempts[key])
            return None
        try:
            plan = make_plan(scans, self.settings.spin_up_hours)
        except InputError as error:
            is_early = isinstance(error, UnfinishedError) and self.arrival.is_recent(
                scan.file for scan in scans
            )
            (self.waiting if is_early else self.set_aside)[storm] = str(error)
            return None
        if doubt := self.arrival.doubt(storm, scans, plan):
            self.waiting[storm] = (
                f"{doubt} If that is all, it is ingested {self.settings.settle_minutes:g} minutes after its last file."
            )
        elif earlier and _would_lose_hours(earlier, scans, plan):
            self.set_aside[storm] = (
                "Some of its files are new while others have gone, so a new store would lack hours. "
                f"Restore them, or delete {earlier.url.rpartition('/')[0]} to start the storm afresh."
            )
        else:
            return Step(key, convert_storm, (plan, self.settings.variables, sources, self.recipe))
        return None

    def accept(self, result: Result) -> None:
        if problem := result.summary.get("problem"):
            self.set_aside[result.key.name] = problem
        else:
            self.stores[result.key.name] = result


def run(job: Job, study: Result) -> Archive:
    settings = job.pipeline.wrf
    assert settings
    night, sorting = _survey(job, study, settings)
    for bad in sorting.strays:
        night.reject(bad.file.url, [bad])
    for storm, files in sorting.rejected.items():
        night.reject(storm, files)
    steps = [
        night.consider(storm, scans)
        for storm, scans in sorted(sorting.scans.items())
        if storm not in sorting.rejected
    ]
    made = job.make("Converting storms", [step for step in steps if step], job.cluster.compute)
    for result in made:
        night.accept(result)
        if result.summary.get("passing"):
            job.results.forget(result.key)
    # Stores, and the attempts that found a problem, are still needed and must outlive pruning.
    job.reused.extend(
        key
        for key, result in night.attempts.items()
        if result == night.stores.get(key.name)
        or ("problem" in result.summary and key.name in night.set_aside)
    )
    return _conclude(job, study, night, made)


def _survey(job: Job, study: Result, settings: Wrf) -> tuple[_Night, Sorting]:
    request = make_request(settings.domain, settings.variables, settings.geo)
    files, changing = list_archive(settings.files)
    scans = scan_archive(job, files, request)
    runs = group_runs(scans)
    key = Key("archive", "matches", fingerprint(VERSION, study.key, list(runs)))
    (matched,) = job.make("Matching runs to storms", [Step(key, _match, (list(runs), study))])
    sorting = sort_files(scans, runs, matched.summary)
    attempts = stored_storms(job.results, matched.summary["listed"])
    stores = _newest_stores(attempts, scans, sorting)
    spans = {storm: store.summary["seconds"] for storm, store in stores.items()} | {
        storm: max(scan.times[-1] for scan in members) - min(scan.times[0] for scan in members)
        for storm, members in sorting.scans.items()
    }
    settled_before = time.time() - 60 * settings.settle_minutes
    established = bool(stores) or any(file.modified < settled_before for file in files)
    arrival = Arrival(settled_before, changing, spans, matched.summary["passages"], established)
    recipe = fingerprint(
        VERSION, settings.spin_up_hours, request.variables, request.geo and request.geo.stamp
    )
    return _Night(settings, recipe, arrival, attempts, stores, sorting.notices), sorting


def _match(_: Folder, runs: Sequence[matching.Run], study: Result) -> Matches:
    return match_runs(runs, candidates(study))


def _newest_stores(
    attempts: Mapping[Key, Result], scans: Sequence[Scan | Rejected], sorting: Sorting
) -> dict[str, Result]:
    """A store outlives its files, but not their being found to be of another storm."""
    sound = [result for result in attempts.values() if "problem" not in result.summary]
    newest = {
        result.key.name: result for result in sorted(sound, key=lambda result: result.summary["ingested"])
    }
    present = set(sources_of([scan for scan in scans if isinstance(scan, Scan)]))
    return {
        storm: store
        for storm, store in newest.items()
        if storm in sorting.scans or not present.issuperset(stored_sources(store))
    }


def _would_lose_hours(earlier: Result, scans: Sequence[Scan], plan: Plan) -> bool:
    then, now = (
        Counter(name for name, *_ in sources)
        for sources in (stored_sources(earlier).elements(), sources_of(scans))
    )
    summary, start, end = earlier.summary, spell(plan.times[0]), spell(plan.times[-1])
    return bool(then - now) and (
        start > summary["start"] or end < summary["end"] or len(plan.frames) < summary["frames"]
    )


def _conclude(job: Job, study: Result, night: _Night, made: Sequence[Result]) -> Archive:
    unlike = misfits(
        {storm: Likeness.of_store(store) for storm, store in night.stores.items()},
        mix_physics=night.settings.mix_physics,
    )
    stores = {storm: store for storm, store in sorted(night.stores.items()) if storm not in unlike}
    set_aside, waiting = (
        {
            name: reason + " Its earlier store is still used." * (name in stores)
            for name, reason in sorted(reasons.items())
        }
        for reasons in (unlike | night.set_aside, night.waiting)
    )
    if not stores:
        reasons = [f"{name}: {reason}" for name, reason in (set_aside | waiting).items()] + night.notices
        raise InputError(no_storm(night.settings, reasons))
    if outdated := [storm for storm, store in stores.items() if store.summary["recipe"] != night.recipe]:
        night.notices.append(
            f"Kept as first ingested, with other settings, for want of their files: {', '.join(outdated)}."
        )
    for notice in night.notices + _storm_notices(made):
        log.warning("%s", notice)
    for label, reasons_by_name in ("SET ASIDE", set_aside), ("Waiting for", waiting):
        for name, reason in reasons_by_name.items():
            log.warning("%s %s: %s", label, name, reason.removeprefix(f"{name}: "))
    key = Key(
        "archive",
        "overview",
        fingerprint(VERSION, study.key, [store.key for store in stores.values()], night.notices),
    )
    (overview,) = job.make(
        "Comparing WRF's storms with the tracks", [Step(key, _overview, (stores, study, night.notices))]
    )
    return Archive(stores, set_aside, waiting, overview)


def no_storm(settings: Wrf, reasons: Sequence[str]) -> str:
    if not reasons:
        return f"{', '.join(settings.files)}: no file matches. Correct files under [wrf]."
    return "\n  ".join(
        [
            f"No storm can be ingested from {', '.join(settings.files)}.",
            *reasons[:10],
            *["…"] * (len(reasons) > 10),
        ]
    )


def _storm_notices(results: Sequence[Result]) -> list[str]:
    """Each notice once, with the storms that it is about."""
    storms = defaultdict(list)
    for result in results:
        for notice in result.summary.get("notices", ()):
            storms[notice].append(result.key.name)
    return [
        f"{', '.join(names) if len(names) < 4 else f'Each of {len(names)} storms'}: {notice}"
        for notice, names in storms.items()
    ]


def _overview(
    folder: Folder, stores: Mapping[str, Result], study: Result, notices: list[str]
) -> dict[str, Any]:
    import pandas as pd

    tracks, rows = matching.by_storm(candidates(study)), []
    for storm, store in stores.items():
        drift = matching.drift_km(store.summary["centres"], tracks[storm])
        median, largest = np.percentile(drift, [50, 100]) if drift.size else (np.nan, np.nan)
        facts = {name: store.summary[name] for name in ("start", "end", "frames", "cycles")}
        rows.append(
            {
                "storm": storm,
                **facts,
                "files": len(store.summary["sources"]),
                "centre_frames": drift.size,
                "drift_median_km": median,
                "drift_max_km": largest,
            }
        )
    table = pd.DataFrame(rows)
    folder.write_table("storms.parquet", table)
    if len(seen := table.dropna()):
        worst = seen.iloc[seen["drift_median_km"].argmax()]
        log.info(
            "WRF's storm is typically %.0f km from the track, in the %d storms whose centre shows; farthest is %s, at %.0f km.",
            seen["drift_median_km"].median(),
            len(seen),
            worst["storm"],
            worst["drift_median_km"],
        )
    return {"notices": notices + _storm_notices(list(stores.values()))}
