"""`wrf-files.json`: what each wrfout file holds, so that it is scanned once, and where files have been."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from stormscale import storage
from stormscale.geo.grid import Grid
from stormscale.workspace.runs import read_runs
from stormscale.workspace.versions import stamp

NAME = "wrf-files.json"
STAMP = stamp("wrf-files")
_BEGINNINGS = b'{"stormscale_format": "wrf-files"', b'{"key": "'  # With and without a stamp.

Identity = tuple[str, int, str]  # A file's URL, size and stamp.


@dataclass(frozen=True)
class WrfFiles:
    """`seen` has every sound file so far, also those that have gone. The rest is a scan for `request`.

    A `sound` file has its setup, times and grids, and then plain values. A `rejected` one has only those.
    """

    request: str = ""
    sound: dict[Identity, tuple[Any, ...]] = field(default_factory=dict)
    rejected: dict[Identity, tuple[Any, ...]] = field(default_factory=dict)
    seen: set[Identity] = field(default_factory=set)


def save_wrf_files(workspace: str, files: WrfFiles) -> None:
    """Setups and grids repeat, so each is written once and referred to by number. A user's own file stays."""
    url = f"{workspace}/{NAME}"
    if storage.exists(url) and not storage.read_bytes(url, 0, 100).startswith(_BEGINNINGS):
        return
    setups: dict[Any, int] = {}
    grids: dict[Grid, int] = {}
    sound = [
        (
            file,
            setups.setdefault(setup, len(setups)),
            times,
            [grids.setdefault(grid, len(grids)) for grid in own],
            rest,
        )
        for file, (setup, times, own, *rest) in files.sound.items()
    ]
    content = STAMP | {
        "workspace": workspace,
        "request": files.request,
        "setups": list(setups),
        "grids": [grid.to_json() for grid in grids],
        "sound": sound,
        "rejected": list(files.rejected.items()),
        "seen": sorted(files.seen),
    }
    storage.write_bytes(url, json.dumps(content).encode())


def load_wrf_files(workspace: str) -> WrfFiles:
    """Empty if the record is lost or of a later version. Of one with no stamp, only the places are used."""
    try:
        content = storage.read_bytes(f"{workspace}/{NAME}")
        saved = json.loads(content) if content.startswith(_BEGINNINGS) else {}
    except FileNotFoundError, ValueError:
        return WrfFiles()
    if {"key", "sound"} <= saved.keys():
        places = [(url, size, stamp) for url, (size, stamp, *_) in saved["sound"].items()]
        return WrfFiles(seen=_moved_along(places, {run.workspace for run in read_runs(workspace)}, workspace))
    if not STAMP.items() <= saved.items():
        return WrfFiles()
    setups, grids = _frozen(saved["setups"]), [Grid.from_json(grid) for grid in saved["grids"]]
    sound = {
        file: (setups[setup], times, tuple(grids[number] for number in own), *rest)
        for file, setup, times, own, rest in _frozen(saved["sound"])
    }
    seen = _moved_along(_frozen(saved["seen"]), {saved["workspace"]}, workspace)
    return WrfFiles(saved["request"], sound, dict(_frozen(saved["rejected"])), seen)


def _moved_along(files: Iterable[Identity], homes: set[str], workspace: str) -> set[Identity]:
    """The files, and where they would be had they moved with the workspace from its former homes."""
    seen = set(files)
    return seen | {
        (os.path.normpath(f"{workspace}/{os.path.relpath(url, home)}").replace("s3:/", "s3://"), size, stamp)
        for home in homes - {workspace}
        for url, size, stamp in seen
        if storage.is_remote(url) == storage.is_remote(home)
    }


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
