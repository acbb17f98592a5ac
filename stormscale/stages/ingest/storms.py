"""One storm's store: how it is made and found again, and which storms may stand together."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from stormscale import storage
from stormscale.errors import InputError
from stormscale.geo.grid import Grid
from stormscale.readers.wrf.netcdf import UnreachableError, in_parallel
from stormscale.readers.wrf.plan import Plan, physics_differences
from stormscale.readers.wrf.scan import Scan, file_name
from stormscale.readers.wrf.times import spell
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Key, Result, Results

STAGE = "ingest"

# A file's name, size and stamp. Its folder is left out, so that an archive can be moved.
Source = tuple[str, int, str]


def sources_of(scans: Iterable[Scan]) -> list[Source]:
    return sorted((file_name(scan.file), scan.file.size, scan.file.stamp) for scan in scans)


def stored_sources(store: Result) -> Counter[Source]:
    return Counter(map(tuple, store.summary["sources"]))


def convert_storm(
    folder: Folder, plan: Plan, variables: Sequence[str], facts: Mapping[str, Any]
) -> dict[str, Any]:
    """Bad values are a result too, so that the same files are not read again night after night."""
    from stormscale.stages.conversion import write_store

    try:
        centres = write_store(folder / "wind.zarr", plan, variables)
    except InputError as error:
        storage.remove(folder.url)
        return {"problem": str(error), "passing": isinstance(error, UnreachableError), "made": time.time()}
    likeness = Likeness.of_plan(plan)
    return {
        "start": spell(plan.times[0]),
        "end": spell(plan.times[-1]),
        "frames": len(plan.frames),
        "cycles": len({frame.cycle for frame in plan.frames}),
        "grid": likeness.grid.to_json(),
        "moving": likeness.moving,
        "physics": likeness.physics,
        "centres": centres,
        "notices": plan.notices,
        "made": time.time(),
        **facts,
    }


class Stored(NamedTuple):
    """Every attempt that the workspace holds, oldest first, and the storms of which only a trace is left."""

    attempts: list[Result]
    lost: list[str]


def stored_storms(results: Results, storms: Sequence[str]) -> Stored:
    def keys(storm: str) -> list[Key]:
        markers = [name for name in results.names(f"{STAGE}/{storm}") if name.endswith(".json")]
        return [Key(STAGE, storm, name.removesuffix(".json")) for name in markers]

    known = sorted(set(storms) & set(results.names(STAGE)))
    listings = in_parallel(keys, known, remote=storage.is_remote(results.url))
    found = results.find_all([key for listing in listings for key in listing])
    attempts = sorted(filter(None, found), key=lambda result: result.summary["made"])
    return Stored(attempts, sorted(set(known) - {attempt.key.name for attempt in attempts}))


class Likeness(NamedTuple):
    """What storms must share to teach one surrogate."""

    grid: Grid
    moving: bool
    physics: dict[str, int]

    @staticmethod
    def of_plan(plan: Plan) -> Likeness:
        return Likeness(plan.grid, plan.moving, dict(plan.frames[0].scan.setup.physics))

    @staticmethod
    def of_store(store: Result) -> Likeness:
        summary = store.summary
        return Likeness(Grid.from_json(summary["grid"]), summary["moving"], summary["physics"])


def misfits(storms: Mapping[str, Likeness], *, mix_physics: bool) -> dict[str, str]:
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
    reasons = {storm: moving for storm, likeness in storms.items() if likeness.moving}
    fixed = sorted(storms.keys() - reasons.keys())
    kinds: Counter[str] = Counter()
    for storm in fixed:
        kinds[next((first for first in kinds if not difference(storm, first)), storm)] += 1
    return reasons | {
        storm: reason for storm in fixed if (reason := difference(storm, kinds.most_common(1)[0][0]))
    }
