"""Backtest forecast models on anemometer records."""

import os
from collections.abc import Mapping, Sequence
from tempfile import TemporaryDirectory

import pandas as pd

from stormscale import storage
from stormscale.cluster.cluster import Cluster
from stormscale.errors import InputError
from stormscale.settings.benchmark import Benchmark
from stormscale.settings.pipeline import Pipeline, parse
from stormscale.stages.benchmark import stage
from stormscale.stages.benchmark.tables import COLUMNS, load_tables
from stormscale.stages.job import Job
from stormscale.stages.report import benchmark_page
from stormscale.storage import File, Location
from stormscale.workspace.exports import write_csv
from stormscale.workspace.results import Results

KEPT = ".results"
EXPECTED = ("forecasts.csv", "scores.csv", "report.html")  # Whoever names the output expects to lose these.


def benchmark(
    records: Location | Sequence[Location],
    output: Location | None = None,
    *,
    horizons: int | None = None,
    models: str | Sequence[str] | None = None,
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
) -> dict[str, pd.DataFrame]:
    """Forecast the end of each record from its past with every model, and return the tables by name.

    `records` are files, folders or globs, and the options are those of a pipeline file's [benchmark]. The
    folder `output` gets each table as CSV and report.html. It also keeps each record's result, so that a
    later call computes only what is new. `ray` is the address of a cluster.
    """
    options = {
        name: value
        for name, value in locals().items()
        if name in Benchmark.model_fields and value is not None
    }
    sources = [records] if isinstance(records, str | os.PathLike) else records
    options["records"] = [os.fspath(source) for source in sources]
    settings = parse(Benchmark, options, place="benchmark")
    with TemporaryDirectory() as scratch, Cluster(ray) as cluster:
        folder = storage.to_url(scratch if output is None else output)
        files = _records(storage.list_files(sources), folder)
        job = Job(Pipeline(workspace=folder, benchmark=settings), Results(f"{folder}/{KEPT}"), cluster)
        result, tables = job.results.repairing(lambda: (made := stage.run(job, files), load_tables(made)))
        if output is not None:
            for name, table in tables.items():
                write_csv(table, f"{folder}/{name}.csv")
            storage.write_bytes(f"{folder}/report.html", benchmark_page(result))
    return tables


def _records(files: Sequence[File], folder: str) -> list[File]:
    """The files but for an earlier benchmark's output. Refuses a folder where a user's file would be lost."""
    storage.check_access(folder)
    if storage.filesystem(folder).isfile(folder):
        raise InputError(f"{folder} is a file. The output is a folder.")
    outputs = {f"{folder}/{name}" for name in ("report.html", *(f"{table}.csv" for table in COLUMNS))}
    given = {file.url for file in files}
    if not storage.exists(f"{folder}/{KEPT}"):
        present = {f"{folder}/{name}" for name in storage.list_names(folder) if name not in EXPECTED}
        if lost := sorted(outputs & (present | given)):
            raise InputError(f"{lost[0]} would be written over. Choose another output folder.")
    records = [file for file in files if file.url not in outputs and f"/{KEPT}/" not in file.url]
    if not records:
        raise InputError(f"{files[0].url} is a benchmark's output, not a record.")
    return records
