"""The stages in order, and the record of how they went."""

import logging
import platform
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import version

from stormscale.cluster.cluster import Cluster
from stormscale.cluster.memory import return_free_memory
from stormscale.errors import BusyError, keeping_notices
from stormscale.settings.pipeline import STAGES, Pipeline
from stormscale.stages.features import stage as extraction
from stormscale.stages.ingest import stage as ingest
from stormscale.stages.inputs import stage as study
from stormscale.stages.job import Job
from stormscale.workspace.pruning import prune
from stormscale.workspace.results import Results
from stormscale.workspace.runs import RunRecord, recording

log = logging.getLogger(__name__)

LIBRARIES = ("stormscale", "ray", "dask", "torch", "numba", "numpy", "pandas", "xarray", "zarr")


def run_chain(
    pipeline: Pipeline, cluster: Cluster, record: RunRecord, hazard: Callable[[Job], None] | None = None
) -> None:
    """Run the stages and fill in the record. A stored result that proves damaged is made again.

    The stage `hazard` is passed in, because it uses a release as a user would.
    """
    trains = bool(pipeline.surrogate) and "train" in _wanted(record)
    job = Job(pipeline, Results(f"{pipeline.workspace}/results"), cluster, trains)
    record.versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    with recording(record), keeping_notices(record.notices), cluster:
        job.results.repairing(lambda: _run_stages(job, record, hazard))
        record.results = [asdict(key) for key in dict.fromkeys(job.made + job.reused)]
    if pipeline.publish.keep_releases and record.until is None:
        try:
            prune(pipeline.workspace, pipeline.publish.keep_releases)
        except BusyError as error:
            log.info("Not pruning. %s", error)


def _wanted(record: RunRecord) -> Sequence[str]:
    return STAGES[: STAGES.index(record.until or STAGES[-1]) + 1]


def _run_stages(job: Job, record: RunRecord, hazard: Callable[[Job], None] | None) -> None:
    """The later stages are imported in their turn, so that ingest does not wait for their libraries."""
    pipeline, wanted = job.pipeline, _wanted(record)
    archive = features = training = forecasts = None
    if pipeline.wrf:
        with _timed("ingest", job, record):
            storms = study.run(job)
            archive = ingest.run(job, storms)
            record.set_aside, record.waiting = dict(archive.set_aside), dict(archive.waiting)
    if archive and "features" in wanted:
        with _timed("features", job, record):
            features = extraction.run(job, storms, archive)
            record.set_aside |= features.set_aside
    if features and pipeline.surrogate and "train" in wanted:
        with _timed("train", job, record):
            from stormscale.stages.train import stage as train

            training = train.run(job, features)
    if pipeline.benchmark and "benchmark" in wanted:
        with _timed("benchmark", job, record):
            from stormscale.stages.benchmark import stage as benchmark

            forecasts = benchmark.run(job)
    if features and training and "publish" in wanted and record.candidate is None:
        with _timed("publish", job, record):
            from stormscale.stages import publish

            publish.run(job, features, training, record)
    if pipeline.hazard and hazard and "hazard" in wanted:
        with _timed("hazard", job, record):
            hazard(job)
    if "report" in wanted:
        with _timed("report", job, record):
            from stormscale.stages import report

            record.report = report.run(job, features, training, forecasts, record, archive)


@contextmanager
def _timed(stage: str, job: Job, record: RunRecord) -> Iterator[None]:
    started, made, reused = time.monotonic(), len(job.made), len(job.reused)
    work = record.stages.setdefault(stage, {"seconds": 0.0, "made": [], "reused": 0})
    try:
        yield
    finally:
        work["seconds"] = round(work["seconds"] + time.monotonic() - started, 2)
        work["made"] += [f"{key.stage}/{key.name}" for key in job.made[made:]]
        work["reused"] = len(job.reused) - reused
        return_free_memory()
