"""The archive at a glance: each storm's hours, and how far WRF has it from the best track."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from stormscale.errors import listing
from stormscale.geo.grid import Grid
from stormscale.stages.inputs.stage import candidates
from stormscale.tracks.matching import Track, by_storm, drift_km
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Result

log = logging.getLogger(__name__)


def shared_notices(by_storm: Mapping[str, Iterable[str]]) -> list[str]:
    """Each notice once, with the storms that it is about."""
    storms = defaultdict(list)
    for storm, notices in by_storm.items():
        for notice in notices:
            storms[notice].append(storm)
    return [f"{listing(names, 3)}: {notice}" for notice, names in storms.items()]


def storm_notices(stores: Iterable[Result]) -> list[str]:
    return shared_notices({store.key.name: store.summary.get("notices", ()) for store in stores})


def compare(
    folder: Folder, stores: Mapping[str, Result], study: Result, notices: list[str]
) -> dict[str, Any]:
    tracks = by_storm(candidates(study))
    table = pd.DataFrame([_row(store, tracks[storm]) for storm, store in stores.items()])
    folder.write_table("storms.parquet", table)
    drift = table.set_index("storm")["drift_median_km"].dropna()
    if len(drift):
        log.info(
            f"WRF's storm is typically {drift.median():.0f} km from the track ({len(drift)} storms have "
            f"their centre in the domain). The farthest is {drift.idxmax()}, at {drift.max():.0f} km."
        )
    return {"notices": notices + storm_notices(stores.values())}


def _row(store: Result, track: Track) -> dict[str, Any]:
    summary = store.summary
    drift = drift_km(summary["centres"], track, Grid.from_json(summary["grid"]))
    median, largest = np.percentile(drift, [50, 100]) if drift.size else (np.nan, np.nan)
    return {
        "storm": store.key.name,
        **{name: summary[name] for name in ("start", "end", "frames", "cycles")},
        "files": len(summary["sources"]),
        "centre_frames": drift.size,
        "drift_median_km": median,
        "drift_max_km": largest,
    }
