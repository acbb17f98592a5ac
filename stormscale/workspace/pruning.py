"""Deleting what no run or reader needs any more."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from stormscale import storage
from stormscale.errors import BusyError
from stormscale.workspace.history import History
from stormscale.workspace.releases import Releases
from stormscale.workspace.results import Key, Results
from stormscale.workspace.runs import RunRecord, read_runs

# A reader may still be loading a release that has just stopped being current.
READING_TIME = timedelta(hours=1)

RUNS_KEPT = 400


def prune(workspace: str, keep: int, *, dry_run: bool = False) -> list[str]:
    """Delete old releases, results and run records, and return their URLs.

    Markers go first, and folders only if no run has begun meanwhile: a run that found a marker had saved
    its record before, and a later one cannot find the folder.
    """
    runs = _runs_if_idle(workspace)
    releases = Releases(workspace)
    history = releases.history()
    markers, folders = _stale_results(Results(f"{workspace}/results"), runs)
    folders += [releases.url(release) for release in _stale_releases(releases.ids(), history, keep)]
    folders += [f"{workspace}/scratch/{name}" for name in storage.list_names(f"{workspace}/scratch")]
    folders += [f"{workspace}/runs/{run.id}.json" for run in runs[:-RUNS_KEPT] if run not in _latest(runs)]
    if not dry_run:
        for url in markers:
            storage.remove(url)
        if _runs_if_idle(workspace) != runs or releases.history() != history:
            raise BusyError(f"{workspace} changed while it was being pruned. Prune it again later.")
        for url in folders:
            storage.remove(url)
    return folders


def _runs_if_idle(workspace: str) -> list[RunRecord]:
    runs = read_runs(workspace)
    if alive := [run.id for run in runs if run.alive]:
        raise BusyError(f"Run {alive[0]} is using {workspace}. Prune it when the run has ended.")
    return runs


def _stale_releases(stored: list[str], history: History, keep: int) -> list[str]:
    """Rejected candidates are counted apart, so that they never push out a release to roll back to."""
    status = history.status()
    kept = {history.current, history.anchor}
    kept.update([release for release in status if status[release] != "rejected"][-keep:])
    kept.update([release for release in status if status[release] == "rejected"][-keep:])
    for before, after in zip(history.pointers, history.pointers[1:], strict=False):
        if datetime.now(UTC) - datetime.fromisoformat(after.written) < READING_TIME:
            kept.add(before.current)
    return [release for release in stored if release in status and release not in kept]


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


def _stale_results(results: Results, runs: list[RunRecord]) -> tuple[list[str], list[str]]:
    """Markers and folders to delete. What an unfinished run made is kept for the run that resumes it."""
    latest = _latest(runs)
    if not latest or any(run.outcome in ("running", "failed") for run in latest):
        return [], []
    wanted = _wanted(results, latest)
    ingested = {key.name for key in wanted if key.stage == "ingest"}
    markers, folders = [], []
    for stage, name, entries in _listing(results):
        # A storm that no run uses now may have no wrfout files left to be made from again.
        if stage == "ingest" and name not in ingested:
            continue
        keys = [key for key in wanted if (key.stage, key.name) == (stage, name)]
        kept = {f"{key.fingerprint}.json" for key in keys}
        kept |= {result.url.rpartition("/")[2] for result in results.find_all(keys) if result}
        stale = [f"{results.url}/{stage}/{name}/{entry}" for entry in entries if entry not in kept]
        markers += [url for url in stale if url.endswith(".json")]
        folders += [url for url in stale if not url.endswith(".json")]
    return markers, folders


def _listing(results: Results) -> Iterator[tuple[str, str, list[str]]]:
    for stage in storage.list_names(results.url):
        for name in results.names(stage):
            yield stage, name, storage.list_names(f"{results.url}/{stage}/{name}")
