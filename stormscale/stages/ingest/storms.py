"""One storm's store: how it is made and found again, and which storms may stand together."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stormscale import storage
from stormscale.cluster.graphs import Scheduler
from stormscale.errors import InputError
from stormscale.geo.grid import Grid
from stormscale.readers.wrf.netcdf import UnreachableError
from stormscale.readers.wrf.plan import Plan, physics_differences
from stormscale.readers.wrf.scan import Scan, file_name
from stormscale.readers.wrf.times import spell
from stormscale.stages.conversion import to_dataset
from stormscale.workspace.cases import STORE
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Key, Result, Results
from stormscale.workspace.stores import open_store, write_store
from stormscale.workspace.versions import stamp

STAGE = "ingest"

# A file's name, size and stamp. Its folder is left out, so that an archive can be moved.
Source = tuple[str, int, str]


def sources_of(scans: Iterable[Scan]) -> list[Source]:
    return sorted((file_name(scan.file), scan.file.size, scan.file.stamp) for scan in scans)


def stored_sources(store: Result) -> Counter[Source]:
    return Counter(map(tuple, store.summary["sources"]))


def frame_times(store: Result) -> NDArray[np.int64]:
    """In Unix seconds. The summaries of early stores do not have them."""
    times = (
        store.summary.get("times") or open_store(store / STORE, ["time"]).indexes["time"].as_unit("s").asi8
    )
    return np.array(times)


def convert_storm(
    folder: Folder, scheduler: Scheduler, plan: Plan, variables: Sequence[str], facts: Mapping[str, Any]
) -> dict[str, Any]:
    """Bad values are a result too, so that the same files are not read again night after night."""
    try:
        dataset = to_dataset(plan, variables).assign_attrs(stamp("store"))
        compute = partial(scheduler.compute, optimize=False)
        write_store(dataset, folder / STORE, compute)
    except InputError as error:
        storage.remove(folder.url)
        return {"problem": str(error), "passing": isinstance(error, UnreachableError), "made": time.time()}
    return {
        "start": spell(plan.times[0]),
        "end": spell(plan.times[-1]),
        "frames": len(plan.frames),
        "cycles": len({frame.cycle for frame in plan.frames}),
        "times": plan.times,
        "domain": plan.frames[0].scan.setup.domain,
        "grid": plan.grid.to_json(),
        "moving": plan.moving,
        "physics": Configuration.of_plan(plan).physics,
        "notices": plan.notices,
        "made": time.time(),
        **facts,
    }


class Stored(NamedTuple):
    """The attempts that the workspace holds, oldest first, and the storms of which only a trace is left."""

    attempts: list[Result]
    damaged: list[Result]
    lost: list[str]


def stored_storms(results: Results, storms: Iterable[str], is_own: Callable[[Result], bool]) -> Stored:
    """Of the stores, only the pipeline's own count."""
    known = sorted(set(storms) & set(results.names(STAGE)))
    listings = storage.for_each(storage.list_names, [f"{results.url}/{STAGE}/{storm}" for storm in known])
    keys = [
        Key(STAGE, storm, name.removesuffix(".json"))
        for storm, names in zip(known, listings, strict=True)
        for name in names
        if name.endswith(".json")
    ]
    found = list(filter(None, Results(results.url).find_all(keys)))
    attempts = [result for result in found if "problem" in result.summary or is_own(result)]
    attempts.sort(key=lambda result: result.summary["made"])
    return Stored(
        [result for result in attempts if result.url not in results.damaged],
        [result for result in attempts if result.url in results.damaged],
        sorted(set(known) - {result.key.name for result in found}),
    )


class Configuration(NamedTuple):
    """What storms must share to teach one surrogate."""

    grid: Grid
    moving: bool
    physics: dict[str, int]

    @staticmethod
    def of_plan(plan: Plan) -> Configuration:
        return Configuration(plan.grid, plan.moving, dict(plan.frames[0].scan.setup.physics))

    @staticmethod
    def of_store(store: Result) -> Configuration:
        summary = store.summary
        return Configuration(Grid.from_json(summary["grid"]), summary["moving"], summary["physics"])


def incompatible_storms(storms: Mapping[str, Configuration], *, mix_physics: bool) -> dict[str, str]:
    """The storms that are unlike most, and why. Between equal numbers, the earlier storms stand."""

    def difference(storm: str, other: str) -> str | None:
        if not storms[storm].grid.matches(storms[other].grid):
            return f"It is on a different grid from {other} and most storms. Give each grid its own pipeline."
        if not mix_physics and (options := physics_differences(storms[storm].physics, storms[other].physics)):
            return (
                f"It has different physics from {other} and most storms ({options}). "
                "To use it all the same, set mix_physics = true under [wrf]."
            )
        return None

    moving = "Its nest moves, and a surrogate needs a fixed grid. Use the parent domain."
    reasons = {storm: moving for storm in storms if storms[storm].moving}
    fixed = sorted(storms.keys() - reasons.keys())
    kinds: Counter[str] = Counter()
    for storm in fixed:
        kinds[next((first for first in kinds if not difference(storm, first)), storm)] += 1
    return reasons | {
        storm: reason for storm in fixed if (reason := difference(storm, kinds.most_common(1)[0][0]))
    }
