"""Running a pipeline file."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from stormscale.errors import InputError, suggestion
from stormscale.settings.pipeline import STAGES, load_pipeline

if TYPE_CHECKING:
    from stormscale.workspace.runs import RunRecord


def run(
    pipeline: str | os.PathLike[str],
    *,
    workspace: str | os.PathLike[str] | None = None,
    until: str | None = None,
    ray: str | None = None,
    dashboard: bool = False,
    pushgateway: str | None = None,
    on_end: Callable[[RunRecord], None] | None = None,
) -> RunRecord:
    """Do the stages of a pipeline file, up to `until`, skipping what is up to date.

    `ray` is a cluster's address; without it everything runs on this machine. A rejected surrogate is the
    record's `outcome`, not an exception. `on_end` gets the record of a failed run too.
    """
    settings = load_pipeline(pipeline)
    if until is not None and until not in STAGES:
        raise InputError(f"There is no stage {until!r}. {suggestion(until, STAGES)}")

    # Imported only now, so that a mistake in the file is reported at once.
    from stormscale import storage
    from stormscale.cluster.cluster import Cluster
    from stormscale.stages.chain import run_chain
    from stormscale.stages.monitoring import push_outcome
    from stormscale.workspace.runs import RunRecord

    url = storage.to_url(settings.workspace if workspace is None else workspace)
    record = RunRecord(
        pipeline=storage.to_url(pipeline), workspace=url, until=None if until == STAGES[-1] else until
    )
    cluster = Cluster(ray, dashboard=dashboard, scratch=f"{url}/scratch")
    try:
        run_chain(settings.model_copy(update={"workspace": url}), cluster, record)
    finally:
        if pushgateway:
            push_outcome(record, pushgateway)
        if on_end:
            on_end(record)
    return record
