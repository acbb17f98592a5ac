"""The storm that each run itself holds, and whether the surrogates should learn from those."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import dask
import pandas as pd

from stormscale import storage
from stormscale.cluster.graphs import Scheduler
from stormscale.features.cases import Split
from stormscale.geo.sphere import distance_km
from stormscale.readers.wrf.parents import parent_files
from stormscale.stages.ingest.stage import Archive
from stormscale.stages.job import Job, Step
from stormscale.stages.opening import open_parents
from stormscale.tracks.hourly import hourly_tracks
from stormscale.tracks.own.storm import LOCATED_KM, own_storm
from stormscale.workspace.cases import STORE
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Key, Result, fingerprint
from stormscale.workspace.stores import open_store

VERSION = 1


def follow_storms(job: Job, archive: Archive, fixes: Mapping[str, pd.DataFrame]) -> dict[str, Result]:
    """`track.parquet` for each storm of `fixes`. The summary says how far it is from the best track."""
    assert job.pipeline.wrf
    steps = []
    for storm, rows in fixes.items():
        store, nest = archive.stores[storm], archive.files.get(storm, [])
        parents = parent_files(nest, store.summary.get("domain") or 1)
        name = f"track-{storm}-{fingerprint(VERSION, store.key, rows.to_csv(index=False))[:8]}"
        found = storage.list_files(url for files in parents for url in files)
        outer = fingerprint([(file.size, file.stamp) for file in found])
        if not found:  # A track that was found with the outer domain's help outlives those files.
            markers = (one[:-5] for one in job.results.names(f"features/{name}") if one.endswith(".json"))
            outer = next((marker for marker in markers if marker != outer), outer)
        arguments = store, rows, parents, job.pipeline.wrf.spin_up_hours
        steps.append(Step(Key("features", name, outer), _follow, arguments))
    return dict(zip(fixes, job.make_from_graphs("Following the runs' storms", steps), strict=True))


def leave_their_tracks(own: Mapping[str, Result], splits: Mapping[str, Split]) -> bool:
    """Where most training runs keep to their best tracks, following the others would only add noise."""
    kept = [own[storm].summary["is_best_track"] for storm in splits if splits[storm] == "training"]
    return 2 * sum(kept) < len(kept)


def _follow(
    folder: Folder,
    scheduler: Scheduler,
    store: Result,
    fixes: pd.DataFrame,
    parents: list[list[str]],
    spin_up_hours: float | None,
) -> dict[str, Any]:
    outer = list(open_parents(scheduler, parents, spin_up_hours))
    (own,) = scheduler.compute(dask.delayed(partial(own_storm, open_store(store / STORE), fixes, outer))())
    folder.write_table("track.parquet", own.track)
    located = own.error_km.index[own.error_km < LOCATED_KM]
    here, there = (track.set_index("time").loc[located] for track in (own.track, hourly_tracks(fixes)))
    drift = pd.Series(distance_km(here["lat"], here["lon"], there["lat"], there["lon"]))
    return {
        "is_best_track": own.is_best_track,
        "drift": {"drift_median_km": drift.median(), "drift_max_km": drift.max()},
    }
