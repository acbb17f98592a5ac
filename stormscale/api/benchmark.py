"""Backtest forecast models on anemometer records."""

import os
from collections.abc import Mapping, Sequence
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from stormscale import storage
from stormscale.cluster.cluster import Cluster
from stormscale.errors import InputError, suggestion
from stormscale.settings.benchmark import Benchmark
from stormscale.settings.pipeline import Pipeline, parse
from stormscale.stages.benchmark import stage
from stormscale.stages.benchmark.output import export, output_folder
from stormscale.stages.benchmark.tables import COLUMNS, load_tables
from stormscale.stages.job import Job
from stormscale.storage import Location
from stormscale.workspace.outputs import KEPT


def benchmark(
    records: Location | Sequence[Location],
    output: Location | None = None,
    *,
    horizons: int | None = None,
    models: str | Sequence[Any] | None = None,
    split: str | Sequence[float] | None = None,
    arima_order: str | Sequence[int] | None = None,
    seeds: int | None = None,
    thresholds: Sequence[float] | None = None,
    columns: Mapping[str, str] | None = None,
    units: str | None = None,
    timezone: str | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    ray: str | None = None,
    tables: Sequence[str] = tuple(COLUMNS),
) -> dict[str, pd.DataFrame]:
    """Forecast the end of each record from its past with every model, and return the tables by name.

    `records` are files, folders or globs, and the options are those of a pipeline file's [benchmark]. The
    folder `output` gets each table as CSV and report.html. It also keeps each record's result, so that a
    later call computes only what is new. `ray` is the address of a cluster. `models` may hold scikit-learn
    regressors, and `tables` names the tables to return.
    """
    options = {
        name: value
        for name, value in locals().items()
        if name in Benchmark.model_fields and value is not None
    }
    sources = [records] if isinstance(records, str | os.PathLike) else records
    options["records"] = [os.fspath(source) for source in sources]
    settings = parse(Benchmark, options, place="benchmark")
    if unknown := [name for name in tables if name not in COLUMNS]:
        raise InputError(f'There is no table "{unknown[0]}". {suggestion(unknown[0], COLUMNS)}')
    with TemporaryDirectory() as scratch:
        folder = output_folder(storage.to_url(scratch if output is None else output))
        listed, results, earlier = storage.list_files(sources), folder.results, folder.replaceable()
        files = [file for file in listed if file.url not in earlier and f"/{KEPT}/" not in file.url]
        if not files:
            raise InputError(f"{listed[0].url} is a benchmark's output, not a record.")

        def work() -> dict[str, pd.DataFrame]:
            with Cluster(ray) as cluster:
                result = stage.run(
                    Job(Pipeline(workspace=folder.url, benchmark=settings), results, cluster), files
                )
            if output is not None:
                export(result, folder)
            return load_tables(result, tables)

        return results.repairing(work)
