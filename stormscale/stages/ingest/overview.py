"""The archive at a glance: each storm's hours and files."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from stormscale.errors import listing
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Result


def shared_notices(by_storm: Mapping[str, Iterable[str]]) -> list[str]:
    """Each notice once, with the storms that it is about."""
    storms = defaultdict(list)
    for storm, notices in by_storm.items():
        for notice in notices:
            storms[notice].append(storm)
    return [f"{listing(names, 3)}: {notice}" for notice, names in storms.items()]


def storm_notices(stores: Iterable[Result]) -> list[str]:
    return shared_notices({store.key.name: store.summary.get("notices", ()) for store in stores})


def describe(folder: Folder, stores: Mapping[str, Result], notices: list[str]) -> dict[str, Any]:
    rows = (
        {"storm": storm, **{name: store.summary[name] for name in ("start", "end", "frames", "cycles")}}
        | {"files": len(store.summary["sources"])}
        for storm, store in stores.items()
    )
    folder.write_table("storms.parquet", pd.DataFrame(rows))
    return {"notices": notices + storm_notices(stores.values())}
