"""An archive's files, sorted into storms."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stormscale.readers.wrf.scan import Rejected, Scan, describe_foreign, file_name
from stormscale.readers.wrf.times import parse_time, spell
from stormscale.stages.ingest.storms import Source, sources_of
from stormscale.storage import File
from stormscale.tracks import matching
from stormscale.tracks.matching import DAY, Run


@dataclass(frozen=True)
class Sorting:
    """`scans` and `rejected` are by storm, `strays` are of no one storm, `sources` are all sound files.

    `listed` are the study's storms, and `passages` says when each storm is nearest to the domain.
    """

    scans: dict[str, list[Scan]]
    rejected: dict[str, list[Rejected]]
    strays: list[Rejected]
    sources: set[Source]
    listed: set[str]
    passages: dict[str, int]
    notices: list[str]


def _folder(file: File) -> str:
    return file.url.rpartition("/")[0]


def _group_runs(scans: Iterable[Scan | Rejected]) -> dict[Run, list[Scan]]:
    """The sound files by simulation, wherever they lie."""
    groups = defaultdict(list)
    for scan in scans:
        if isinstance(scan, Scan):
            groups[scan.setup.cycle or _folder(scan.file), scan.grids[0].mesh].append(scan)
    runs: dict[Run, list[Scan]] = defaultdict(list)
    for group in groups.values():
        runs[_describe(group)] += group
    return runs


def _describe(scans: Sequence[Scan]) -> Run:
    grid, times = scans[len(scans) // 2].grids[0], [time for scan in scans for time in scan.times]
    lat, lon = grid.position((grid.shape[1] - 1) / 2, (grid.shape[0] - 1) / 2)
    radius_km = np.hypot(*grid.shape) * grid.spacing_m / 2000
    folders = tuple(sorted({_folder(scan.file) for scan in scans}))
    return Run(min(times), max(times), float(lat), float(lon), float(radius_km), folders)


def sort_files(scans: Sequence[Scan | Rejected], candidates: pd.DataFrame) -> Sorting:
    runs, tracks = _group_runs(scans), matching.by_storm(candidates)
    matched = [matching.match(run, tracks) for run in runs]
    passages = {
        storm: matching.passage(run, tracks[storm])
        for run, folders in zip(runs, matched, strict=True)
        for storms in folders.values()
        for storm in storms
    }
    listed = {storm for storm, track in tracks.items() if track.listed}
    owned, stormless, strays = _assign(runs, matched, listed)
    rejected, foreign = defaultdict(list), []
    for bad in (scan for scan in scans if isinstance(scan, Rejected)):
        if bad.fault == "foreign":
            foreign.append(bad.reason)
        elif (storm := _owner(bad.file, owned, listed)) is None:
            strays.append(bad)
        elif storm in listed:
            rejected[storm].append(bad)
    notices = []
    if foreign:
        notices.append(describe_foreign(foreign))
    if stormless:
        notices.append(
            f"Left out {len(stormless)} of the files, as no storm of the study is near the domain at their "
            f"time. One is {stormless[0].file.url}, from {spell(stormless[0].times[0])}."
        )
    if unlisted := sorted(owned.keys() - listed):
        notices.append(f"Left out the runs of storms that the study does not list: {', '.join(unlisted)}.")
    wanted = {storm: members for storm, members in owned.items() if storm in listed}
    sources = set(sources_of(scan for members in runs.values() for scan in members))
    return Sorting(wanted, dict(rejected), strays, sources, listed, passages, notices)


def _assign(
    runs: dict[Run, list[Scan]], matched: Sequence[dict[str, list[str]]], listed: set[str]
) -> tuple[dict[str, list[Scan]], list[Scan], list[Rejected]]:
    """The files by storm, those of no storm, and one file of each run and folder that could be of several."""
    owned, stormless, ambiguous = defaultdict(list), [], {}
    for (run, members), folders in zip(runs.items(), matched, strict=True):
        for scan in members:
            folder = _folder(scan.file)
            if len(storms := folders[folder]) == 1:
                owned[storms[0]].append(scan)
            elif listed.isdisjoint(storms):
                stormless.append(scan)
            elif (run, folder) not in ambiguous:
                ambiguous[run, folder] = Rejected(
                    scan.file,
                    "damaged",
                    f"{scan.file.url}: its run, from {spell(run.start)} to {spell(run.end)}, could be of "
                    f"{' or '.join(storms)}. Put its files in a folder named for the storm.",
                )
    return owned, stormless, list(ambiguous.values())


def _owner(file: File, owned: dict[str, list[Scan]], listed: Iterable[str]) -> str | None:
    """The storm of an unreadable file: by its neighbours, its folder's name, or the time in its own name."""
    stamp = re.search(r"\d{4}-\d\d-\d\d.*", file_name(file))
    time, folder = parse_time(stamp[0]) if stamp else None, _folder(file)
    timely = [
        storm
        for storm, scans in owned.items()
        if time is None or any(scan.times[0] - DAY <= time <= scan.times[-1] + DAY for scan in scans)
    ]
    beside = [storm for storm in timely if any(_folder(scan.file) == folder for scan in owned[storm])]
    named = matching.named_in(folder, [storm for storm in listed if not stamp or storm[:4] == stamp[0][:4]])
    return next((storms[0] for storms in (beside, named, timely if time else []) if len(storms) == 1), None)
