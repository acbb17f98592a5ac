"""The benchmark's fan-out over record, quantity and model. The horizons share a fit, and so a task.

Series and their tables are small, and travel with the tasks. So a cluster needs to see neither the records
nor the workspace, and the driver stores each record as soon as its last task returns.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from stormscale.cluster.tasks import Task, device
from stormscale.forecast.backtest.protocol import Series
from stormscale.forecast.backtest.replay import Tables, backtest
from stormscale.forecast.models.registry import MODELS, Options, arima_order
from stormscale.progress import progress
from stormscale.settings.benchmark import Benchmark
from stormscale.stages.benchmark.records import Record
from stormscale.stages.job import Job
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Key, Result

RECORDS_IN_A_STACK = 24
GPU_SHARE = 0.25
FEW_ORIGINS = 2000  # These take less time than Ray needs to start.
DIAGNOSTICS = "diagnostics"


@dataclass(frozen=True)
class Subject:
    """One quantity of one record."""

    record: Record
    quantity: str
    times: pd.DatetimeIndex
    series: Series
    flaw: str | None


def backtest_records(job: Job, records: Sequence[Record], settings: Benchmark) -> dict[Key, Result]:
    """Make and store each record's result."""
    subjects = {record.key: list(_subjects(record, settings)) for record in records}
    sound = [[subject for subject in both if not subject.flaw] for both in subjects.values()]
    plan = list(_plan(sound, settings.models))
    awaited = Counter(subject.record.key for _, batch in plan for subject in batch)
    arrived: dict[Key, dict[tuple[str, str], Tables]] = defaultdict(dict)
    results: dict[Key, Result] = {}

    def store(key: Key) -> None:
        results[key] = job.results.make(key, _write, subjects[key], arrived.pop(key, {}), settings.models)
        job.made.append(key)

    def received(index: int, outcomes: list[Tables]) -> None:
        work, batch = plan[index]
        for subject, tables in zip(batch, outcomes, strict=True):
            key = subject.record.key
            arrived[key][subject.quantity, work] = tables
            if len(arrived[key]) == awaited[key]:
                store(key)

    for key in subjects.keys() - awaited.keys():
        store(key)
    order = None if settings.arima_order == "auto" else settings.arima_order
    tasks = [_task(work, batch, Options(order, settings.seeds, settings.thresholds)) for work, batch in plan]
    origins = sum(len(subject.series.origins) for both in sound for subject in both)
    if origins > FEW_ORIGINS or job.cluster.address or job.cluster.started:
        job.cluster.map("backtest", tasks, received=received)
    elif tasks:
        with progress("backtest", len(tasks)) as advance:
            for index, task in enumerate(tasks):
                received(index, task())
                advance()
    return results


def _subjects(record: Record, settings: Benchmark) -> Iterator[Subject]:
    frame = record.reading.read_table(record.about["table"])
    measured = {name: frame[name].to_numpy(float, copy=True) for name in frame if frame[name].notna().any()}
    for quantity, values in measured.items():
        other = next((measured[name] for name in measured if name != quantity), None)
        series = Series.split(values, settings.split, settings.horizons, record.about["step_minutes"], other)
        yield Subject(record, quantity, frame.index, series, series.flaw())


def _plan(records: Sequence[list[Subject]], models: Sequence[str]) -> Iterator[tuple[str, list[Subject]]]:
    """Work that spans records comes first, so that they then finish one after another."""
    for start in range(0, len(records), RECORDS_IN_A_STACK):
        if stack := [subject for both in records[start : start + RECORDS_IN_A_STACK] for subject in both]:
            yield from ((model, stack) for model in models if MODELS[model].stacked)
            yield DIAGNOSTICS, stack
            yield from ((model, [one]) for one in stack for model in models if not MODELS[model].stacked)


def _task(work: str, batch: list[Subject], options: Options) -> Task[list[Tables]]:
    first, series = batch[0], [subject.series for subject in batch]
    name = f"benchmark {work} {first.record.name} {first.quantity}"
    name += f" and {len(batch) - 1} more" if len(batch) > 1 else ""
    if work == DIAGNOSTICS:
        return Task(name, _diagnose, (series, options))
    return Task(name, _backtest, (work, series, options), GPU_SHARE * MODELS[work].stacked)


def _backtest(model: str, batch: list[Series], options: Options) -> list[Tables]:
    return backtest(model, batch, replace(options, device=device()) if MODELS[model].stacked else options)


def _diagnose(batch: list[Series], options: Options) -> list[Tables]:
    from stormscale.forecast.backtest.diagnostics import diagnose
    from stormscale.forecast.models.arima import Order

    return [diagnose(series.setup, Order(*arima_order(series.setup, options))) for series in batch]


def _write(
    folder: Folder, subjects: list[Subject], outcomes: dict[tuple[str, str], Tables], models: Sequence[str]
) -> dict[str, Any]:
    """One record's tables, in an order that does not depend on which task ended first."""
    parts = defaultdict(list)
    for subject in (subject for subject in subjects if not subject.flaw):
        described = _describe(subject) | outcomes[subject.quantity, DIAGNOSTICS]
        for name, table in described.items():
            parts[name].append(table.assign(quantity=subject.quantity))
        for model in models:
            for name, table in outcomes[subject.quantity, model].items():
                parts[name].append(table.assign(quantity=subject.quantity, model=model))
    for name, tables in parts.items():
        table = pd.concat(tables, ignore_index=True)
        if "step" in table:
            table["time"] = subjects[0].times[table.pop("step")]
        folder.write_table(f"{name}.parquet", table)
    return {"flaws": {subject.quantity: subject.flaw for subject in subjects if subject.flaw}}


def _describe(subject: Subject) -> Tables:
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
