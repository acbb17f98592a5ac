"""Features: for each storm, what a surrogate may see of it and the wind that WRF gave."""

import logging
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

from stormscale.errors import InputError
from stormscale.features.splits import split_storms
from stormscale.stages.inputs.stage import make_here, reports
from stormscale.stages.job import Job, Step
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Key, Result, fingerprint

if TYPE_CHECKING:
    from stormscale.features.cases import Split
    from stormscale.stages.ingest.stage import Archive

log = logging.getLogger(__name__)

VERSION = 1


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
    if not stores:
        raise InputError("No storm has a usable WRF run. `stormscale check` says why.")
    stations = reports(job)
    first = next(iter(stores.values()))
    sources = first.key, stations.digests["stations.parquet"], study.summary["agency"]
    domain = make_here(
        job, _key("domain", *sources), _task, "store_domain", first, stations, study.summary["agency"]
    )

    key = _key("rows", study.key, stations.key, domain.digests, [store.key for store in stores.values()])
    rows = make_here(job, key, _task, "store_rows", study, stations, domain, stores)
    usable = rows.summary["storms"]
    if not usable:
        raise InputError("\n".join(["No storm can be used.", *rows.summary["set_aside"].values()]))
    spans = {storm: (about["start"], about["end"]) for storm, about in usable.items()}
    splits, notices = split_storms(spans, job.pipeline.storms)

    steps = [
        Step(
            _key(storm, stores[storm].key, domain.digests, usable[storm]["fingerprint"]),
            _task,
            ("store_storm", storm, stores[storm], domain, rows),
        )
        for storm in splits
    ]
    storms = dict(zip(splits, job.make("features", steps, job.cluster.compute), strict=True))
    notices += [notice for result in (study, stations, domain, rows) for notice in result.summary["notices"]]
    key = _key("tables", [storm.key for storm in storms.values()], splits, rows.key, notices)
    tables = make_here(job, key, _task, "store_tables", domain, storms, splits, stations, rows, notices)
    for notice in tables.summary["notices"]:
        log.warning("%s", notice)
    return Features(domain, storms, splits, tables, rows.summary["set_aside"])


def _key(name: str, *ingredients: Any) -> Key:
    return Key("features", name, fingerprint(VERSION, *ingredients))


def _task(folder: Folder, builder: str, *arguments: Any) -> Any:
    """The builders need pandas and Zarr, which a run with nothing to do should not wait for."""
    return getattr(import_module("stormscale.stages.features.tasks"), builder)(folder, *arguments)
