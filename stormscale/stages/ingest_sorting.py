"""An archive's files, sorted into storms."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from stormscale.features import matching
from stormscale.features.matching import DAY, Run
from stormscale.readers.wrf.scan import Rejected, Scan, file_name
from stormscale.readers.wrf.times import parse_time, spell
from stormscale.storage import File

if TYPE_CHECKING:
    import pandas as pd

# As JSON: `runs` has each run's storms by folder, `listed` the study's storms, and `passages` when each is nearest.
Matches = dict[str, Any]


@dataclass(frozen=True)
class Sorting:
    """`scans` and `rejected` are by storm. `strays` are files at fault that belong to no one storm."""

    scans: dict[str, list[Scan]] = field(default_factory=lambda: defaultdict(list))
    rejected: dict[str, list[Rejected]] = field(default_factory=lambda: defaultdict(list))
    strays: list[Rejected] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def _folder(file: File) -> str:
    return file.url.rpartition("/")[0]


def group_runs(scans: Iterable[Scan | Rejected]) -> dict[Run, list[Scan]]:
    """The sound files by simulation, wherever they lie."""
    groups = defaultdict(list)
    for scan in scans:
        if isinstance(scan, Scan):
            groups[scan.setup.cycle or _folder(scan.file), scan.grids[0].mesh].append(scan)
    runs = defaultdict(list)
    for group in groups.values():
        runs[_describe(group)] += group
    return runs


def _describe(scans: Sequence[Scan]) -> Run:
    grid, times = scans[len(scans) // 2].grids[0], [time for scan in scans for time in scan.times]
    lat, lon = grid.position((grid.shape[1] - 1) / 2, (grid.shape[0] - 1) / 2)
    radius_km = np.hypot(*grid.shape) * grid.spacing_m / 2000
    folders = tuple(sorted({_folder(scan.file) for scan in scans}))
    return Run(min(times), max(times), float(lat), float(lon), float(radius_km), folders)


def match_runs(runs: Sequence[Run], candidates: pd.DataFrame) -> Matches:
    tracks = matching.by_storm(candidates)
    matched = [matching.match(run, tracks) for run in runs]
    passages = {
        storm: matching.passage(run, tracks[storm])
        for run, folders in zip(runs, matched, strict=True)
        for storms in folders.values()
        for storm in storms
    }
    return {
        "runs": matched,
        "passages": passages,
        "listed": [storm for storm, track in tracks.items() if track.listed],
    }


def sort_files(scans: Sequence[Scan | Rejected], runs: dict[Run, list[Scan]], matches: Matches) -> Sorting:
    sorting, listed, unwanted = Sorting(), set(matches["listed"]), defaultdict(list)
    owners: dict[str, list[Scan]] = defaultdict(list)
    for (run, members), folders in zip(runs.items(), matches["runs"], strict=True):
        ambiguous = {}
        for scan in members:
            storms = folders[_folder(scan.file)]
            if len(storms) == 1:
                owners[storms[0]].append(scan)
            elif listed.isdisjoint(storms):
                unwanted["when no storm of the study is near the domain"].append(scan.file)
            else:
                ambiguous.setdefault(_folder(scan.file), _ambiguous(scan.file, run, storms))
        sorting.strays.extend(ambiguous.values())
    for storm, members in owners.items():
        if storm in listed:
            sorting.scans[storm] = members
        else:
            unwanted["of storms that the storms file does not list"] += [scan.file for scan in members]
    for bad in (scan for scan in scans if isinstance(scan, Rejected)):
        if bad.fault == "foreign":
            unwanted["that are not the WRF output asked for"].append(bad.file)
        elif (owner := _owner(bad.file, owners, listed)) is None:
            sorting.strays.append(bad)
        elif owner in listed:
            sorting.rejected[owner].append(bad)
    sorting.notices.extend(
        f"Left out {len(files)} of the files, those {why}, such as {files[0].url}."
        for why, files in unwanted.items()
    )
    return sorting


def _ambiguous(file: File, run: Run, storms: Sequence[str]) -> Rejected:
    reason = (
        f"{file.url}: its run, from {spell(run.start)} to {spell(run.end)}, could be of {' or '.join(storms)}. "
        "Put its files in a folder named for the storm."
    )
    return Rejected(file, "damaged", reason)


def _owner(file: File, owners: dict[str, list[Scan]], listed: Iterable[str]) -> str | None:
    """The storm of a file that cannot be read: by its neighbours, its folder's name, or the time in its own."""
    stamp = re.search(r"\d{4}-\d\d-\d\d.*", file_name(file))
    time, folder = parse_time(stamp[0]) if stamp else None, _folder(file)
    timely = [
        storm
        for storm, scans in owners.items()
        if time is None or any(scan.times[0] - DAY <= time <= scan.times[-1] + DAY for scan in scans)
    ]
    beside = [storm for storm in timely if any(_folder(scan.file) == folder for scan in owners[storm])]
    named = matching.named_in(
        folder, [storm for storm in listed if not stamp or storm.startswith(stamp[0][:4])]
    )
    return next((storms[0] for storms in (beside, named, timely if time else []) if len(storms) == 1), None)
