"""The benchmark's tables: their columns, how they are put together from the records', and read again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import pandas as pd
import pyarrow as pa

from stormscale.errors import InputError, listing
from stormscale.forecast.backtest.skill import mean_against_peak, ranking
from stormscale.report.records import drawn_forecasts, drawn_series
from stormscale.stages.benchmark.records import StoredRecord, distinct_names
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Result

CELL = "record quantity model horizon"

# Each is stored as NAME.parquet, even if empty, with times that have no zone: see `records.clock`.
COLUMNS = {
    "forecasts": f"{CELL} time observed forecast lower upper",
    "scores": f"{CELL} n mae mrpe rmse r2",
    "skill": f"{CELL} skill skill_lower skill_upper",
    "ranking": "model horizon series mae_over_persistence mae_over_arima better worse",
    "coverage": f"{CELL} n coverage coverage_windiest width",
    "peaks": f"{CELL} time observed forecast error record_peak",
    "mean_against_peak": (
        "record model horizon mae_gain_percent mrpe_gain_percent rmse_gain_percent r2_gain_percent"
    ),
    "seeds": f"{CELL} seeds mae_lowest mae_mean mae_highest",
    "warnings": (
        "record quantity model threshold episodes hits misses warnings false_alarms lead_minutes "
        "brier brier_persistence brier_climatology n"
    ),
    "records": (
        "record quantity file clock step_minutes height_m averaging_s start validation_start test_start end "
        "measured missing peak peak_time peak_in_test"
    ),
    "skipped": "record quantity reason",
    "series": "record quantity time span observed",
    "stationarity": "record quantity differences statistic critical_value p_value stationary",
    "correlations": "record quantity of lag acf pacf band",
    "residuals": "record quantity time residual",
    "residual_checks": "record quantity p d q n mean std ljung_box_p jarque_bera_p",
}

# These grow with a record's length, so they are stored in NAME.parts/, and the report gets an excerpt.
LONG = {"forecasts": drawn_forecasts, "series": drawn_series}
MOST_PLAIN_ROWS = 1_000_000


def combine(
    folder: Folder, parts: Sequence[tuple[StoredRecord, Result]], unread: Mapping[str, str]
) -> dict[str, Any]:
    """Build the stage's result. `unread` says, by URL, why a file gave no record."""
    urls = list(dict.fromkeys([*unread, *(record.url for record, _ in parts)]))
    files = dict(zip(urls, distinct_names([(url, PurePosixPath(url).name) for url in urls]), strict=True))
    skipped = [(files[url], "", error.replace(url, files[url])) for url, error in unread.items()]
    for record, result in parts:
        skipped += [(record.name, quantity, why) for quantity, why in result.summary["flaws"].items()]
    reasons = [f"{name}, {quantity} wind: {why}." if quantity else why for name, quantity, why in skipped]
    tables = _gather(folder, parts, files)
    if not tables:
        raise InputError("\n".join(dict.fromkeys(reasons)))
    summary = tables.pop("summary")
    tables |= dict.fromkeys(("scores", "skill", "coverage", "peaks"), summary) | {
        "seeds": summary[summary.seeds > 1],
        "ranking": ranking(summary),
        "mean_against_peak": mean_against_peak(summary),
        "skipped": pd.DataFrame(skipped, columns=COLUMNS["skipped"].split()),
    }
    for name, columns in COLUMNS.items():
        if name in LONG:
            folder.write_table(f"drawn_{name}.parquet", tables[name])
        else:
            table = tables.get(name, pd.DataFrame()).reindex(columns=columns.split())
            folder.write_table(f"{name}.parquet", table.reset_index(drop=True))
    notices = [f"Left out of the benchmark: {reason}" for reason in reasons]
    notices += _notices([record for record, _ in parts], tables["records"])
    return {"records": tables["records"].record.nunique(), "notices": notices}


def _gather(
    folder: Folder, parts: Sequence[tuple[StoredRecord, Result]], files: Mapping[str, str]
) -> dict[str, pd.DataFrame]:
    """Store the long tables part by part, and return their excerpts and the other tables."""
    found: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for record, result in parts:
        for file in result.digests:
            table, name = result.read_table(file).assign(record=record.name), file.partition(".")[0]
            if name == "records":
                table = table.assign(file=files[record.url], **record.about)
                table = table.astype({"height_m": float, "averaging_s": float})
            if name in LONG:
                table = table[COLUMNS[name].split()].astype({"horizon": int} if "horizon" in table else {})
                folder.write_table(f"{name}.parts/{len(found[name]):05}", table)
                table = LONG[name](table)
            found[name].append(table)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in found.items()}


def _notices(records: Sequence[StoredRecord], described: pd.DataFrame) -> Iterator[str]:
    yield from (
        f"{record.name}: dropped {record.about['dropped']}." for record in records if record.about["dropped"]
    )
    if own := listing(described.record[described.clock == "own"].unique(), 3):
        yield f"The times of {own} have no zone, so they keep their own clock, written without Z."
    if missed := listing(described.record[~described.peak_in_test].unique(), 3):
        yield f"The test span misses the strongest wind of {missed}. A longer one (3:1:6) may hold it."


def read_parts(result: Result, name: str) -> Iterator[pd.DataFrame]:
    """A table, with times in UTC where the zone is known. Where records differ in that, times are text."""
    records = result.read_table("records.parquet")
    in_utc = set(records.record[records.clock == "UTC"])
    for table in (result.read_table(file) for file in result.digests if file.partition(".")[0] == name):
        for column in table.select_dtypes("datetime"):
            if (records.clock == "UTC").all():
                table[column] = table[column].dt.tz_localize("UTC")
            elif in_utc:
                zone = table.record.isin(in_utc).map({True: "Z", False: ""})
                table[column] = table[column].dt.strftime("%Y-%m-%dT%H:%M:%S") + zone
        yield table


def load_tables(result: Result, names: Iterable[str] = COLUMNS) -> dict[str, pd.DataFrame]:
    return {name: _whole(result, name) for name in names}


def _whole(result: Result, name: str) -> pd.DataFrame:
    """Very many forecasts get categorical labels, and are filled in place: joining would hold them twice."""
    parts = read_parts(result, name)
    if name != "forecasts" or (scores := result.read_table("scores.parquet")).n.sum() <= MOST_PLAIN_ROWS:
        return pd.concat(parts, ignore_index=True)
    labels = {key: pd.CategoricalDtype(sorted(set(scores[key]))) for key in ("record", "quantity", "model")}
    start, whole = 0, pd.DataFrame()
    for part in (part.astype(labels | {"horizon": "int16"}) for part in parts):
        if not start:
            whole = pd.DataFrame(
                {key: part[key].array[:1].repeat(scores.n.sum()) for key in part}, copy=False
            )
        for index, column in enumerate(part):
            whole.iloc[start : start + len(part), index] = part[column].array
        start += len(part)
        pa.default_memory_pool().release_unused()
    return whole
