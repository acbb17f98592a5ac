"""One storm's store: how it is made and keyed, and which storms may stand together."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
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


def sources_of(scans: Sequence[Scan]) -> list[Source]:
    return sorted((file_name(scan.file), scan.file.size, scan.file.stamp) for scan in scans)


def stored_sources(result: Result) -> Counter[Source]:
    return Counter(map(tuple, result.summary["sources"]))


def convert_storm(
    folder: Folder, plan: Plan, variables: Sequence[str], sources: list[Source], recipe: str
) -> dict[str, Any]:
    """Bad values are a result too, so that the same files are not read again night after night."""
    from stormscale.stages.ingest_store import write_store

    try:
        centres = write_store(folder / "wind.zarr", plan, variables)
    except InputError as error:
        storage.remove(folder.url)
        return {"problem": str(error), "passing": isinstance(error, UnreachableError)}
    return {
        "start": spell(plan.times[0]),
        "end": spell(plan.times[-1]),
        "frames": len(plan.frames),
        "cycles": len({frame.cycle for frame in plan.frames}),
        "seconds": plan.times[-1] - plan.times[0],
        **Likeness.of_plan(plan).to_json(),
        "centres": centres,
        "notices": plan.notices,
        "sources": sources,
        "recipe": recipe,
        "ingested": time.time(),
    }


def stored_storms(results: Results, storms: Sequence[str]) -> dict[Key, Result]:
    """Every attempt that the workspace holds for these storms."""
    names = sorted(set(storms) & set(results.names(STAGE)))
    listings = in_parallel(
        lambda name: results.names(f"{STAGE}/{name}"), names, remote=storage.is_remote(results.url)
    )
    keys = [
        Key(STAGE, name, entry.removesuffix(".json"))
        for name, entries in zip(names, listings, strict=True)
        for entry in entries
        if entry.endswith(".json")
    ]
    return {result.key: result for result in results.find_all(keys) if result}


class Likeness(NamedTuple):
    """What storms must share to teach one surrogate."""

    grid: Grid
    moving: bool
    physics: dict[str, int]

    @staticmethod
    def of_plan(plan: Plan) -> "Likeness":
        return Likeness(plan.grid, plan.moving, dict(plan.frames[0].scan.setup.physics))

    @staticmethod
    def of_store(result: Result) -> "Likeness":
        return Likeness(
            Grid.from_json(result.summary["grid"]), result.summary["moving"], result.summary["physics"]
        )

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"grid": self.grid.to_json()}


def misfits(storms: Mapping[str, Likeness], *, mix_physics: bool) -> dict[str, str]:
    """The storms that are unlike most, and why. Between equal numbers, the earlier storms stand."""
    kinds: dict[str, list[str]] = {}
    for storm in sorted(storm for storm, likeness in storms.items() if not likeness.moving):
        like = (first for first in kinds if not _difference(storms[storm], storms[first], first, mix_physics))
        kinds.setdefault(next(like, storm), []).append(storm)
    usual = max(kinds, key=lambda first: len(kinds[first]), default="")
    reasons = {
        storm: _difference(likeness, storms.get(usual, likeness), usual, mix_physics)
        for storm, likeness in storms.items()
    }
    return {storm: reason for storm, reason in reasons.items() if reason}


def _difference(storm: Likeness, usual: Likeness, name: str, mix_physics: bool) -> str | None:
    if storm.moving:
        return "Its nest moves, and a surrogate needs a fixed grid. Use the parent domain."
    if not storm.grid.matches(usual.grid):
        return f"It is on a different grid from {name} and the other storms. Give each grid a pipeline of its own."
    if not mix_physics and (options := physics_differences(storm.physics, usual.physics)):
        return f"It has different physics from {name} and the other storms ({options}). To use it all the same, set mix_physics = true under [wrf]."
    return None
