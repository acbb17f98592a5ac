"""The forecast benchmark: read each file, backtest each record, and put the records' tables together.

Each of the three is a result of its own, so a new or changed record costs only itself.
"""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from stormscale import storage
from stormscale.errors import InputError
from stormscale.pipeline.benchmark import Benchmark
from stormscale.pipeline.inputs import TableLayout
from stormscale.stages.job import Job, Step
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Key, Result, fingerprint

log = logging.getLogger(__name__)

VERSION = 1


@dataclass(frozen=True)
class Record:
    """A record as read: `reading` holds its wind, and `about` is what its file says of it."""

    name: str
    url: str
    reading: Result
    about: dict[str, Any]
    key: Key


def run(job: Job, files: Sequence[storage.File] | None = None) -> Result:
    """Benchmark the pipeline's records, or `files`. The tables are those of `benchmark_tables.COLUMNS`."""
    settings = job.pipeline.benchmark
    assert settings
    files = storage.list_files(settings.records) if files is None else files
    layout = TableLayout(**settings.model_dump(include=set(TableLayout.model_fields)))
    steps = [
        Step(_key("file", PurePosixPath(file.url).name, file, layout), _read, (file.url, layout))
        for file in files
    ]
    readings = dict(zip((file.url for file in files), job.make("read records", steps), strict=True))
    records = _records(readings, settings)
    unread = {
        url: reading.summary["error"] for url, reading in readings.items() if "error" in reading.summary
    }
    key = _key(
        "all", "records", [(record.name, record.url, record.about, record.key) for record in records], unread
    )
    found = {record.key: job.find(record.key) for record in records}
    if not (all(found.values()) and (result := job.find(key))):
        from stormscale.stages.benchmark_tables import combine
        from stormscale.stages.benchmark_tasks import backtest_records

        missing = {record.key: record for record in records if not found[record.key]}
        found |= backtest_records(job, list(missing.values()), settings)
        parts = [(record, found[record.key]) for record in records]
        (result,) = job.make("gather scores", [Step(key, combine, (parts, unread))])
    for notice in result.summary["notices"]:
        log.warning(notice)
    return result


def _key(kind: str, name: str, *ingredients: Any) -> Key:
    plain = re.sub(r"[^A-Za-z0-9_.]+", "-", name)[:60]
    return Key("benchmark", f"{kind}-{plain}", fingerprint(VERSION, *ingredients))


def _read(folder: Folder, url: str, layout: TableLayout) -> dict[str, Any]:
    from stormscale.readers.anemometers import read_records
    from stormscale.readers.series import describe_dropped

    try:
        records = read_records(url, layout)
    except InputError as error:
        return {"records": [], "error": str(error)}
    described = []
    for index, record in enumerate(records):
        folder.write_table(table := f"{index}.parquet", record.frame.tz_localize(None))
        about = {
            "table": table,
            "clock": "UTC" if record.utc else "own",
            "step_minutes": record.step.total_seconds() / 60,
        }
        about["dropped"] = describe_dropped(record.dropped)
        described.append(
            about | {name: getattr(record, name) for name in ("name", "height_m", "averaging_s")}
        )
    return {"records": described}


def _records(readings: dict[str, Result], settings: Benchmark) -> list[Record]:
    protocol = settings.model_dump(exclude={"records", *TableLayout.model_fields})
    held = [(url, about) for url, reading in readings.items() for about in reading.summary["records"]]
    names = distinct_names([(url, about["name"]) for url, about in held])
    records = []
    for name, (url, about) in zip(names, held, strict=True):
        key = _key("record", about["name"], readings[url].digests[about["table"]], protocol)
        records.append(Record(name, url, readings[url], about, key))
    return records


def distinct_names(records: Sequence[tuple[str, str]]) -> list[str]:
    """Each record's own name or, where some are alike, as much of its file's path as tells them apart."""

    def candidates(url: str, name: str) -> list[str]:
        path = PurePosixPath(url)
        parts = [*path.parent.parts[1:], name]
        return [
            *("/".join(parts[depth:]) for depth in reversed(range(len(parts)))),
            path.name,
            f"{url}/{name}",
        ]

    options = [candidates(url, name) for url, name in records]
    claims = Counter(option for choices in options for option in set(choices))
    return [next(option for option in choices if claims[option] == 1) for choices in options]
