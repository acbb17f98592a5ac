"""Features: for each storm, what a surrogate may see of it and the wind that WRF gave."""

import logging
from dataclasses import dataclass, field
from typing import Any

from stormscale.errors import InputError
from stormscale.features.cases import Split
from stormscale.features.splits import split_storms
from stormscale.stages.features.own_tracks import follow_storms, leave_their_tracks
from stormscale.stages.features.tasks import during, store_domain, store_rows, store_storm, store_tables
from stormscale.stages.ingest.stage import Archive
from stormscale.stages.inputs.stage import make_here, reports
from stormscale.stages.job import Job, Step
from stormscale.workspace.cases import load_domain, load_grid
from stormscale.workspace.results import Key, Result, fingerprint

log = logging.getLogger(__name__)

VERSION = 2


@dataclass(frozen=True)
class Features:
    """`storms` and `splits` go from the oldest storm to the newest. `set_aside` gives reasons by storm."""

    domain: Result
    storms: dict[str, Result]
    splits: dict[str, Split]
    tables: Result
    set_aside: dict[str, str] = field(default_factory=dict)


def run(job: Job, study: Result, archive: Archive) -> Features:
    """Make the features of the storms whose runs, fixes or reports are new."""
    assert job.pipeline.storms
    stores = dict(sorted(archive.stores.items()))
    stations = reports(job)
    first = next(iter(stores.values()))
    sources = first.key, stations.digests["stations.parquet"], study.summary["agency"]
    domain = make_here(job, _key("domain", *sources), store_domain, first, stations, study.summary["agency"])

    key = _key("rows", study.key, stations.key, domain.digests, [store.key for store in stores.values()])
    rows = make_here(job, key, store_rows, study, stations, domain, stores)
    usable = rows.summary["storms"]
    if not usable:
        raise InputError("\n".join(["No storm can be used.", *rows.summary["set_aside"].values()]))
    spans = {storm: (about["start"], about["end"]) for storm, about in usable.items()}
    splits, notices = split_storms(spans, job.pipeline.storms)

    tracks, settings = rows.read_table("tracks.parquet"), job.pipeline.surrogate
    fixes = {storm: tracks[tracks["storm"] == storm] for storm in splits}
    own = follow_storms(job, archive, fixes)
    choice = settings.tracks if settings else "auto"
    learned = own if choice == "own" or (choice == "auto" and leave_their_tracks(own, splits)) else {}
    log.info("The surrogates learn from %s.", "each run's own storm" if learned else "the best tracks")

    place, reported = (load_grid(domain), load_domain(domain)), rows.read_table("reports.parquet")
    steps = []
    for storm in splits:
        used = domain.digests, usable[storm]["fingerprint"], learned and learned[storm].digests
        arguments = (
            stores[storm],
            learned.get(storm),
            *place,
            fixes[storm],
            reported.iloc[during(reported, *spans[storm])],
        )
        steps.append(Step(_key(storm, stores[storm].key, *used), store_storm, arguments))
    storms = dict(zip(splits, job.make_from_graphs("features", steps), strict=True))
    notices += [notice for result in (study, stations, domain, rows) for notice in result.summary["notices"]]
    drift = {storm: result.summary["drift"] for storm, result in own.items()}
    key = _key("tables", [storm.key for storm in storms.values()], splits, rows.key, notices, drift)
    tables = make_here(job, key, store_tables, domain, storms, splits, stations, rows, notices, drift)
    for notice in tables.summary["notices"]:
        log.warning("%s", notice)
    return Features(domain, storms, splits, tables, rows.summary["set_aside"])


def _key(name: str, *ingredients: Any) -> Key:
    return Key("features", name, fingerprint(VERSION, *ingredients))
