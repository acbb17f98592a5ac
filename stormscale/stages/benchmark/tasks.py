"""The benchmark's fan-out over record, quantity and model. The horizons share a fit, and so a task.

Series and their tables travel with the tasks. So a cluster needs to see neither the records
nor the workspace, and the driver stores each record as soon as its last task returns.
"""

import shelve
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from stormscale.cluster.tasks import Task, device
from stormscale.forecast.backtest.protocol import Series
from stormscale.forecast.backtest.replay import Tables, backtest
from stormscale.forecast.models.registry import Options, by_name, find_model
from stormscale.settings.benchmark import Benchmark
from stormscale.stages.benchmark.records import StoredRecord, split_record
from stormscale.stages.job import Job, in_turn
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Key, Result

SERIES_IN_A_STACK, STEPS_IN_A_STACK = 48, 200_000
ROWS_IN_A_FILE = 200_000
MANY_STEPS = 50_000  # Beside this much data, a worker has no room for the libraries of earlier tasks.
GPU_SHARE = 0.25
FEW_ORIGINS = 2000  # These take less time than Ray needs to start.
DIAGNOSTICS = "diagnostics"


@dataclass(frozen=True)
class RecordSeries:
    """One quantity of one record."""

    record: StoredRecord
    quantity: str
    times: pd.DatetimeIndex
    series: Series
    flaw: str | None


def backtest_records(job: Job, records: Sequence[StoredRecord], settings: Benchmark) -> dict[Key, Result]:
    """Make and store each record's result. Until a record is complete, its tables wait on disk."""
    with TemporaryDirectory() as scratch, shelve.open(f"{scratch}/tables") as waiting:
        return _backtest_records(job, records, settings, waiting)


def _backtest_records(
    job: Job, records: Sequence[StoredRecord], settings: Benchmark, waiting: shelve.Shelf[Tables]
) -> dict[Key, Result]:
    subjects = {record.key: list(_subjects(record, settings)) for record in records}
    sound = [subject for both in subjects.values() for subject in both if not subject.flaw]
    models = by_name(settings.models)
    plan = list(_plan(sound, {name: find_model(model).stacked for name, model in models.items()}))
    awaited = Counter(subject.record.key for _, batch in plan for subject in batch)
    results: dict[Key, Result] = {}

    def store(key: Key) -> None:
        def take(quantity: str, work: str) -> Tables:
            return waiting.pop(f"{key} {quantity} {work}")

        results[key] = job.results.make(key, _write, subjects[key], take, list(models))
        job.made.append(key)

    def received(index: int, outcomes: list[Tables]) -> None:
        work, batch = plan[index]
        for subject, tables in zip(batch, outcomes, strict=True):
            key = subject.record.key
            waiting[f"{key} {subject.quantity} {work}"] = tables
            awaited[key] -= 1
            if not awaited[key]:
                store(key)

    for key in subjects.keys() - awaited.keys():
        store(key)
    order = None if settings.arima_order == "auto" else settings.arima_order
    options = Options(order, settings.seeds, settings.thresholds)
    tasks = [_task(work, models.get(work), batch, options) for work, batch in plan]
    origins = sum(len(subject.series.origins) for subject in sound)
    if origins > FEW_ORIGINS or job.cluster.address or job.cluster.started:
        job.cluster.map("backtest", tasks, received=received)
    else:
        in_turn("backtest", tasks, received)
    return results


def _subjects(record: StoredRecord, settings: Benchmark) -> Iterator[RecordSeries]:
    frame = record.reading.read_table(record.about["table"])
    for quantity, series in split_record(frame, record.about["step_minutes"], settings).items():
        yield RecordSeries(record, quantity, frame.index, series, series.flaw())


def _plan(
    subjects: Sequence[RecordSeries], stacked: dict[str, bool]
) -> Iterator[tuple[str, list[RecordSeries]]]:
    """Work that spans records comes first, so that they then finish one after another."""
    stacks: list[list[RecordSeries]] = []
    for subject in subjects:
        steps = [len(one.times) for one in (*stacks[-1], subject)] if stacks else []
        if not 0 < len(steps) <= SERIES_IN_A_STACK or sum(steps) > STEPS_IN_A_STACK:
            stacks.append([])
        stacks[-1].append(subject)
    for stack in stacks:
        yield from ((model, stack) for model in stacked if stacked[model])
        yield DIAGNOSTICS, stack
        yield from ((model, [one]) for one in stack for model in stacked if not stacked[model])


def _task(work: str, model: Any, batch: list[RecordSeries], options: Options) -> Task[list[Tables]]:
    first, series = batch[0], [subject.series for subject in batch]
    name = f"benchmark {work} {first.record.name} {first.quantity}"
    name += f" and {len(batch) - 1} more" if len(batch) > 1 else ""
    is_long = sum(len(one.values) for one in series) > MANY_STEPS
    if work == DIAGNOSTICS:
        return Task(
            name,
            _diagnose,
            (series, options),
            memory=sum(4 * one.values.nbytes for one in series),
            end_worker=is_long,
        )
    stacked = find_model(model).stacked
    # Inputs span the series; each seed's forecasts, the bounds and the tables span its tail.
    memory = sum(2 * one.observed.nbytes + (options.seeds + 8) * one.tail.observed.nbytes for one in series)
    return Task(
        name, _backtest, (model, series, options), gpu=GPU_SHARE * stacked, memory=memory, end_worker=is_long
    )


def _backtest(model: Any, batch: list[Series], options: Options) -> list[Tables]:
    return backtest(model, batch, replace(options, device=device()) if find_model(model).stacked else options)


def _diagnose(batch: list[Series], options: Options) -> list[Tables]:
    from stormscale.forecast.backtest.diagnostics import diagnose
    from stormscale.forecast.models.arima.model import choose_order

    return [diagnose(series.setup, choose_order(series.setup, options)) for series in batch]


def _write(
    folder: Folder, subjects: list[RecordSeries], take: Callable[[str, str], Tables], models: Sequence[str]
) -> dict[str, Any]:
    """One record's tables, in an order that does not depend on which task ended first."""
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)

    def flush(name: str) -> None:
        table = pd.concat(parts.pop(name), ignore_index=True)
        if "step" in table:
            table["time"] = subjects[0].times[table.pop("step")]
        folder.write_table(f"{name}.{len(folder.digests):05}.parquet", table)

    def add(tables: Tables, **labels: str) -> None:
        for name, table in tables.items():
            parts[name].append(table.assign(**labels))
            if sum(map(len, parts[name])) > ROWS_IN_A_FILE:
                flush(name)

    for subject in (subject for subject in subjects if not subject.flaw):
        add(_describe(subject) | take(subject.quantity, DIAGNOSTICS), quantity=subject.quantity)
        for model in models:
            add(take(subject.quantity, model), quantity=subject.quantity, model=model)
    for name in list(parts):
        flush(name)
    return {"flaws": {subject.quantity: subject.flaw for subject in subjects if subject.flaw}}


def _describe(subject: RecordSeries) -> Tables:
    series, times, peak = subject.series, subject.times, np.nanargmax(subject.series.values)
    steps = np.arange(len(times))
    spans = np.array(["training", "validation", "test"])[np.digitize(steps, [series.validation, series.test])]
    marks = {"start": 0, "validation_start": series.validation, "test_start": series.test, "end": -1}
    record = {name: times[step] for name, step in marks.items()} | {
        "measured": np.isfinite(series.values).sum(),
        "missing": np.isnan(series.values).sum(),
        "peak": series.values[peak],
        "peak_time": times[peak],
        "peak_in_test": (series.values[series.test :] == series.values[peak]).any(),
    }
    return {
        "records": pd.DataFrame([record]),
        "series": pd.DataFrame({"step": steps, "span": spans, "observed": series.values}),
    }
