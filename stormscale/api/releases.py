"""Listing, restoring and pruning a workspace's releases."""

import pandas as pd

from stormscale import storage
from stormscale.errors import InputError
from stormscale.workspace import pruning
from stormscale.workspace.releases import Releases
from stormscale.workspace.runs import read_runs

COLUMNS = ["release", "status", "decided", "rmse", "parametric_rmse", "coverage", "reason"]


def releases(workspace: storage.Location) -> pd.DataFrame:
    """The stored releases, latest decision last, with their scores at the gate (RMSE in m/s).

    `status` is current, superseded, rolled back or rejected.
    """
    store = Releases(_existing(workspace))
    history, stored = store.history(), store.ids()
    rows = []
    for release, status in history.status().items():
        pointers = history.about(release)
        scores = {name: value for pointer in pointers for name, value in pointer.scores.items()}
        decided = pd.Timestamp(pointers[-1].written).floor("s")
        if release in stored:
            rows.append(
                {"release": release, "status": status, "decided": decided, "reason": pointers[-1].reason}
                | scores
            )
    return pd.DataFrame(rows, columns=COLUMNS)


def rollback(workspace: storage.Location, release: str | None = None) -> pd.Series:
    """Make `release` current, or the one before the current one, and return its row of `releases`.

    No run makes the release that was left current again; a later candidate still goes through the gate.
    """
    pointer = Releases(_existing(workspace)).restore(release)
    return releases(workspace).set_index("release", drop=False).loc[pointer.release]


def prune(workspace: storage.Location, *, keep: int = 5, dry_run: bool = False) -> pd.Series:
    """Delete all but the newest `keep` releases, and results that the last run did not need.

    Only files that stormscale can prove it wrote are deleted. Returns their URLs, or the URL of their folder
    where nothing of it is left.
    """
    if keep < 1:
        raise InputError(f"keep = {keep}: at least one release must be kept.")
    return pd.Series(pruning.prune(_existing(workspace), keep, dry_run=dry_run), name="deleted", dtype=str)


def _existing(workspace: storage.Location) -> str:
    url = storage.to_url(workspace)
    storage.check_access(url)
    if not (Releases(url).history().pointers or read_runs(url)):
        raise InputError(f"{url} is not a workspace. Give the folder that `stormscale run` wrote to.")
    return url
