"""What every file of the archive holds, remembered in the workspace so that each is scanned once."""

import json
import math
from collections.abc import Sequence
from typing import Any

from stormscale import storage
from stormscale.cluster.tasks import Task
from stormscale.geo.grid import Grid
from stormscale.readers.wrf.scan import Rejected, Request, Scan, Setup, file_name, scan_files
from stormscale.stages.job import Job
from stormscale.storage import File
from stormscale.workspace.results import fingerprint

VERSION = 1
FILES_PER_TASK, FEWEST_TASKS = 100, 8

Scans = dict[str, Scan | Rejected]


def scan_archive(job: Job, files: Sequence[File], request: Request) -> list[Scan | Rejected]:
    url, key = f"{job.pipeline.workspace}/wrf-files.json", fingerprint(VERSION, request)
    scans = _recall(url, key, files)
    if new := [file for file in files if file.url not in scans]:
        size = min(math.ceil(len(new) / FEWEST_TASKS), FILES_PER_TASK)
        batches = [new[start : start + size] for start in range(0, len(new), size)]
        tasks = [Task(f"scan {file_name(batch[0])}", scan_files, (batch, request)) for batch in batches]
        found = job.cluster.compute("Scanning batches of files", tasks, processes=True)
        scans |= {scan.file.url: scan for batch in found for scan in batch}
        storage.write_bytes(url, json.dumps(_to_json(key, scans)).encode())
    return [scans[file.url] for file in files]


def _to_json(key: str, scans: Scans) -> dict[str, Any]:
    """Setups and grids repeat from file to file, so each is written once and referred to by number."""
    setups: dict[Setup, int] = {}
    grids: dict[Grid, int] = {}
    sound, rejected = {}, {}
    for url, scan in scans.items():
        if isinstance(scan, Scan):
            numbers = (
                setups.setdefault(scan.setup, len(setups)),
                [grids.setdefault(grid, len(grids)) for grid in scan.grids],
            )
            sound[url] = scan.file.size, scan.file.stamp, *numbers, scan.times, scan.calm, scan.growing
        elif scan.fault != "unreachable":
            rejected[url] = scan.file.size, scan.file.stamp, scan.fault, scan.reason
    return {
        "key": key,
        "setups": list(setups),
        "grids": [grid.to_json() for grid in grids],
        "sound": sound,
        "rejected": rejected,
    }


def _recall(url: str, key: str, files: Sequence[File]) -> Scans:
    """The scans of those files that have not changed. Losing the record loses only time."""
    try:
        saved = json.loads(storage.read_bytes(url))
    except FileNotFoundError, ValueError:
        return {}
    if saved.get("key") != key:
        return {}
    setups, grids = (
        [Setup(*_frozen(setup)) for setup in saved["setups"]],
        list(map(Grid.from_json, saved["grids"])),
    )
    scans: Scans = {}
    for file in files:
        if (row := saved["sound"].get(file.url)) and row[:2] == [file.size, file.stamp]:
            setup, numbers, times, calm, growing = row[2:]
            scans[file.url] = Scan(
                file, setups[setup], tuple(times), tuple(grids[n] for n in numbers), tuple(calm), growing
            )
        elif (row := saved["rejected"].get(file.url)) and row[:2] == [file.size, file.stamp]:
            scans[file.url] = Rejected(file, *row[2:])
    return scans


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
