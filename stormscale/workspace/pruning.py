"""Deleting what no run or reader needs any more, file by file."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from stormscale import storage
from stormscale.errors import BusyError
from stormscale.geo.grid import Grid
from stormscale.workspace.history import History
from stormscale.workspace.ownership import read_record, recorded_files, tune_files
from stormscale.workspace.releases import MANIFEST, Releases
from stormscale.workspace.results import Key, Result, Results
from stormscale.workspace.runs import RunRecord, read_runs

log = logging.getLogger(__name__)

# A reader may still be loading a release that has just stopped being current.
READING_TIME = timedelta(hours=1)

RUNS_KEPT = 400

# A result's marker moves into its folder under this name, so that an interrupted pruning can be finished.
RETIRED = ".pruned.json"

Sizes = dict[str, int]


@dataclass(frozen=True)
class _Stale:
    """Something to delete. Of the files `present` at `url`, the file `record` proves `ours` to be ours."""

    url: str
    present: Sizes
    ours: list[str]
    record: str
    retired: str | None = None

    @property
    def files(self) -> list[str]:
        return [*self.ours, self.record]

    @property
    def left(self) -> set[str]:
        return self.present.keys() - {*self.files, self.retired}


def prune(workspace: str, keep: int, *, dry_run: bool = False) -> list[str]:
    """Delete old releases, results, searches and run records, and return the URLs of what is gone."""
    runs, history = _runs_if_idle(workspace), History.read(workspace)
    latest = _latest(runs)
    stale = [*_stale_releases(workspace, history, keep), *_stale_runs(workspace, runs, latest)]
    # What an unfinished run made is kept for the run that resumes it.
    if latest and not any(run.outcome in ("running", "failed") for run in latest):
        results = Results(f"{workspace}/results")
        wanted = _wanted(results, latest)
        stale += [*_stale_results(results, runs, wanted), *_stale_searches(workspace, wanted)]
    if not dry_run:
        _delete(workspace, stale, runs, history)
    sizes = [item.present[url] for item in stale for url in item.files]
    log.info("%s %d files (%.1f MB).", "Would delete" if dry_run else "Deleted", len(sizes), sum(sizes) / 1e6)
    if left := sorted(url for item in stale for url in item.left):
        log.info("Kept %d files that stormscale did not write as they are, such as %s.", len(left), left[0])
    return [url for item in stale for url in (item.files if item.left else [item.url])]


def _delete(workspace: str, stale: list[_Stale], runs: list[RunRecord], history: History) -> None:
    """Markers go first, and files only if no run has begun meanwhile.

    A run that found a marker had saved its record before, and a later one cannot find the folder.
    """
    moves = {item.record: item.retired for item in stale if item.retired}
    storage.for_each(lambda url: storage.write_bytes(moves[url], storage.read_bytes(url)), list(moves))
    storage.remove_files(list(moves))
    if _runs_if_idle(workspace) != runs or History.read(workspace) != history:
        raise BusyError(f"{workspace} changed while it was being pruned. Prune it again later.")
    storage.remove_files([url for item in stale for url in item.ours], workspace)
    storage.remove_files([item.retired or item.record for item in stale], workspace)


def _runs_if_idle(workspace: str) -> list[RunRecord]:
    runs = read_runs(workspace)
    if alive := [run.id for run in runs if run.alive]:
        raise BusyError(f"Run {alive[0]} is using {workspace}. Prune it when the run has ended.")
    return runs


def _latest(runs: list[RunRecord]) -> list[RunRecord]:
    """Each pipeline's last whole run, and all of its runs since."""
    latest: dict[str, list[RunRecord]] = {}
    for run in runs:
        if run.until is None and run.outcome not in ("running", "failed"):
            latest[run.pipeline] = []
        latest.setdefault(run.pipeline, []).append(run)
    return [run for group in latest.values() for run in group]


def _wanted(results: Results, runs: list[RunRecord]) -> set[Key]:
    wanted: set[Key] = set()
    new = {Key(**key) for run in runs for key in run.results}
    while new:
        wanted |= new
        found = filter(None, results.find_all(list(new)))
        new = {Key(**key) for result in found for key in result.summary.get("keeps", ())} - wanted
    return wanted


def _folders(url: str, depth: int) -> dict[str, Sizes]:
    """The files below `url`, by the first `depth` parts of their paths."""
    folders: dict[str, Sizes] = defaultdict(dict)
    for file, size in storage.list_tree(url).items():
        folders["/".join(file.removeprefix(f"{url}/").split("/")[:depth])][file] = size
    return dict(folders)


def _stale_runs(workspace: str, runs: list[RunRecord], latest: list[RunRecord]) -> Iterator[_Stale]:
    sizes = storage.list_tree(f"{workspace}/runs") if runs[:-RUNS_KEPT] else {}
    for run in runs[:-RUNS_KEPT]:
        if run not in latest and (url := f"{workspace}/runs/{run.id}.json") in sizes:
            yield _Stale(url, {url: sizes[url]}, [], url)


def _stale_releases(workspace: str, history: History, keep: int) -> Iterator[_Stale]:
    """Rejected candidates are counted apart, so that they never push out a release to roll back to."""
    status = history.status()
    kept = {history.current, history.anchor}
    kept.update([release for release in status if status[release] != "rejected"][-keep:])
    kept.update([release for release in status if status[release] == "rejected"][-keep:])
    for before, after in zip(history.pointers, history.pointers[1:], strict=False):
        if datetime.now(UTC) - datetime.fromisoformat(after.written) < READING_TIME:
            kept.add(before.current)
    for release, present in _folders(f"{workspace}/releases", 1).items():
        folder = Releases(workspace).url(release)
        is_old = release in status and release not in kept and (url := f"{folder}/{MANIFEST}") in present
        if is_old and (manifest := read_record(url, "release")):
            yield _Stale(folder, present, recorded_files(folder, present, manifest["digests"]), url)


def _stale_results(results: Results, runs: list[RunRecord], wanted: set[Key]) -> Iterator[_Stale]:
    entries = _folders(results.url, 3)
    # Under a name that no run has used lies a user's copy.
    names = {f"{key.stage}/{key.name}" for key in wanted}
    names.update(f"{key['stage']}/{key['name']}" for run in runs for key in run.results)
    names.update(name for run in runs for work in run.stages.values() for name in work["made"])
    in_use = {f"{key.stage}/{key.name}/{key.fingerprint}" for key in wanted}
    stores = list(filter(None, results.find_all([key for key in wanted if key.stage == "ingest"])))
    for path, files in entries.items():
        if path.rpartition("/")[0] in names and path.removesuffix(".json") not in in_use:
            yield from _stale_result(results.url, path, files, entries, stores)


def _is_replaced(storm: str, summary: dict[str, Any], stores: list[Result]) -> bool:
    """A store's wrfout files may be gone, so only a store with its grid and physics can take its place."""
    return "problem" in summary or any(
        (store.key.name, store.summary.get("physics")) == (storm, summary["physics"])
        and Grid.from_json(store.summary["grid"]).matches(Grid.from_json(summary["grid"]))
        for store in stores
    )


def _stale_result(
    root: str, path: str, files: Sizes, entries: dict[str, Sizes], stores: list[Result]
) -> Iterator[_Stale]:
    """`path` is a result's marker, or its folder if pruning has begun on it, or else nothing of ours."""
    url = f"{root}/{path}"
    record = url if url in files else f"{url}/{RETIRED}"
    if record not in files or not (fields := read_record(record, "result")):
        return
    stage, name, _ = path.split("/")
    if stage == "ingest" and not _is_replaced(name, fields["summary"], stores):
        return
    inside = f"{stage}/{name}/{fields['folder']}"
    folder, present = f"{root}/{inside}", entries.get(inside, {}) | files
    marker = f"{folder.rpartition('-')[0]}.json"
    if url == marker or (url == folder and read_record(marker, "result") != fields):
        ours = recorded_files(folder, present, fields["digests"])
        yield _Stale(folder, present, ours, record, f"{folder}/{RETIRED}" if url == marker else None)


def _stale_searches(workspace: str, wanted: set[Key]) -> Iterator[_Stale]:
    for name, present in _folders(f"{workspace}/tune", 1).items():
        folder = f"{workspace}/tune/{name}"
        url = f"{folder}/search.json"
        key = Key(**search["key"]) if url in present and (search := read_record(url, "search")) else None
        if key and key not in wanted and name == f"{key.name}-{key.fingerprint}":
            yield _Stale(folder, present, tune_files(folder, present), url)
