"""Running a pipeline file."""

import os
from collections.abc import Callable

from stormscale import storage
from stormscale.cluster.cluster import Cluster
from stormscale.errors import InputError, suggestion
from stormscale.settings.pipeline import STAGES, load_pipeline
from stormscale.stages.chain import run_chain
from stormscale.stages.job import Job
from stormscale.stages.monitoring import push_outcome
from stormscale.workspace.runs import RunRecord


def run(
    pipeline: str | os.PathLike[str],
    *,
    workspace: str | os.PathLike[str] | None = None,
    until: str | None = None,
    ray: str | None = None,
    dask: str | None = None,
    workers: int | None = None,
    dashboard: bool = False,
    pushgateway: str | None = None,
    on_end: Callable[[RunRecord], None] | None = None,
) -> RunRecord:
    """Do the stages of a pipeline file, up to `until`, skipping what is up to date.

    `ray` is a cluster's address; without it everything runs on this machine, `workers` tasks at a time.
    Dask's graphs go to the scheduler at the address `dask`, else to Ray's cluster, else to the active
    `distributed.Client` if there is one. A rejected surrogate is the record's `outcome`, not an exception.
    `on_end` gets the record of a failed run too.
    """
    settings = load_pipeline(pipeline)
    if until is not None and until not in STAGES:
        raise InputError(f"There is no stage {until!r}. {suggestion(until, STAGES)}")
    url = storage.to_url(settings.workspace if workspace is None else workspace)
    record = RunRecord(
        pipeline=storage.to_url(pipeline), workspace=url, until=None if until == STAGES[-1] else until
    )
    cluster = Cluster(ray, dask=dask, workers=workers, dashboard=dashboard)
    try:
        run_chain(settings.model_copy(update={"workspace": url}), cluster, record, _hazard)
    finally:
        if pushgateway:
            push_outcome(record, pushgateway)
        if on_end:
            on_end(record)
    return record


def _hazard(job: Job) -> None:
    from stormscale.api.hazard import hazard_stage  # Only a pipeline with [hazard] waits for its libraries.

    hazard_stage(job)
