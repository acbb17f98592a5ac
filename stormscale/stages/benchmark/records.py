"""The benchmark's records: read on the driver, once for each version of a file, then named and keyed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from stormscale.errors import InputError
from stormscale.forecast.backtest.protocol import Series
from stormscale.forecast.models.registry import by_name, identity
from stormscale.readers.anemometers.records import read_records
from stormscale.readers.tables.series import describe_dropped
from stormscale.settings.benchmark import Benchmark
from stormscale.settings.inputs import TableLayout
from stormscale.stages.job import Job, Step
from stormscale.storage import File
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Key, Result, fingerprint

VERSION = 2


@dataclass(frozen=True)
class StoredRecord:
    """`reading` holds the wind, `about` is what the file says of it, and `key` is that of its backtest."""

    name: str
    url: str
    reading: Result
    about: dict[str, Any]
    key: Key


def key_for(kind: str, name: str, *ingredients: Any) -> Key:
    plain = re.sub(r"[^A-Za-z0-9_]+", "-", name)[:60]
    return Key("benchmark", f"{kind}-{plain}", fingerprint(VERSION, *ingredients))


def find_records(
    job: Job, files: Sequence[File], settings: Benchmark
) -> tuple[list[StoredRecord], dict[str, str]]:
    """The records in the files and, by URL, why a file gave none."""
    layout = TableLayout(**settings.model_dump(include=set(TableLayout.model_fields)))
    protocol = settings.model_dump(exclude={"records", "models", *TableLayout.model_fields})
    protocol["models"] = [[name, *identity(model)] for name, model in by_name(settings.models).items()]
    steps = [
        Step(key_for("file", PurePosixPath(file.url).name, file, layout), _read, (file.url, layout))
        for file in files
    ]
    readings = dict(zip((file.url for file in files), job.make("read records", steps), strict=True))
    held = [(url, about) for url, reading in readings.items() for about in reading.summary["records"]]
    names, records = distinct_names([(url, about["name"]) for url, about in held]), []
    for name, (url, about) in zip(names, held, strict=True):
        key = key_for("record", about["name"], readings[url].digests[about["table"]], protocol)
        records.append(StoredRecord(name, url, readings[url], about, key))
    return records, {
        url: error for url, reading in readings.items() if (error := reading.summary.get("error"))
    }


def split_record(frame: pd.DataFrame, step_minutes: float, settings: Benchmark) -> dict[str, Series]:
    """Each quantity that was measured, split as the settings say. `check` and `run` both ask its `flaw`."""
    measured = {name: frame[name].to_numpy(float, copy=True) for name in frame if frame[name].notna().any()}
    others = dict(zip(measured, reversed(measured.values()), strict=True)) if len(measured) > 1 else {}
    return {
        name: Series.split(values, settings.split, settings.horizons, step_minutes, others.get(name))
        for name, values in measured.items()
    }


def distinct_names(records: Sequence[tuple[str, str]]) -> list[str]:
    """For each URL and name, the name or, where some are alike, as much of the path as tells them apart."""

    def candidates(url: str, name: str) -> list[str]:
        path = PurePosixPath(url)
        parts = [*path.parent.parts[1:], name]
        endings = ("/".join(parts[-depth:]) for depth in range(1, len(parts) + 1))
        return [*endings, path.name, f"{url}/{name}".lstrip("/")]

    options = [candidates(url, name) for url, name in records]
    claims = Counter(option for choices in options for option in set(choices))
    return [next(option for option in choices if claims[option] == 1) for choices in options]


def _read(folder: Folder, url: str, layout: TableLayout) -> dict[str, Any]:
    try:
        records = read_records(url, layout)
    except InputError as error:
        # This may pass with no change to the file, so it is not kept.
        if isinstance(error.__context__, OSError):
            raise
        return {"records": [], "error": str(error)}
    described = []
    for index, record in enumerate(records):
        folder.write_table(table := f"{index}.parquet", record.frame.tz_localize(None))
        about = {
            "name": record.name,
            "table": table,
            "clock": "UTC" if record.utc else "own",
            "step_minutes": record.step.total_seconds() / 60,
            "height_m": record.height_m,
            "averaging_s": record.averaging_s,
            "dropped": describe_dropped(record.dropped),
        }
        described.append(about)
    return {"records": described}
