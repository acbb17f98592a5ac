"""The forecast benchmark: read each file, backtest each record, and put the records' tables together.

Each of the three is a result of its own, so a new or changed record costs only itself.
"""

import logging
from collections.abc import Sequence

from stormscale import storage
from stormscale.stages.benchmark.records import find_records, key_for
from stormscale.stages.benchmark.tables import combine
from stormscale.stages.benchmark.tasks import backtest_records
from stormscale.stages.job import Job, Step
from stormscale.workspace.results import Result

log = logging.getLogger(__name__)


def run(job: Job, files: Sequence[storage.File] | None = None) -> Result:
    """Benchmark the pipeline's records, or `files`. The result's tables are those of `tables.COLUMNS`."""
    settings = job.pipeline.benchmark
    assert settings
    records, unread = find_records(job, files or storage.list_files(settings.records), settings)
    described = [(record.name, record.url, record.about, record.key) for record in records]
    key = key_for("all", "records", described, unread)
    found = {record.key: result for record in records if (result := job.find(record.key))}
    missing = {record.key: record for record in records if record.key not in found}
    if missing or not (result := job.find(key)):
        found |= backtest_records(job, list(missing.values()), settings)
        parts = [(record, found[record.key]) for record in records]
        (result,) = job.make("gather scores", [Step(key, combine, (parts, unread))])
    for notice in result.summary["notices"]:
        log.warning(notice)
    return result
