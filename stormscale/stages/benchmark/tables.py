"""The benchmark's tables: their columns, how they are put together from the records', and their export."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from stormscale.errors import InputError, listing
from stormscale.forecast.backtest.skill import mean_against_peak, ranking
from stormscale.stages.benchmark.records import Record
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


def combine(
    folder: Folder, parts: Sequence[tuple[Record, Result]], unread: Mapping[str, str]
) -> dict[str, Any]:
    """Build the stage's result. `unread` says, by URL, why a file gave no record."""
    skipped = [(url, "", error) for url, error in unread.items()]
    for record, result in parts:
        skipped += [(record.name, quantity, why) for quantity, why in result.summary["flaws"].items()]
    reasons = [f"{name}, {quantity} wind: {why}." if quantity else why for name, quantity, why in skipped]
    tables = _gather(parts)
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
        table = tables.get(name, pd.DataFrame()).reindex(columns=columns.split())
        folder.write_table(f"{name}.parquet", table.reset_index(drop=True))
    notices = [f"Left out of the benchmark: {reason}" for reason in reasons]
    notices += _notices([record for record, _ in parts], tables["records"])
    return {"records": tables["records"].record.nunique(), "notices": notices}


def _gather(parts: Sequence[tuple[Record, Result]]) -> dict[str, pd.DataFrame]:
    found = defaultdict(list)
    for record, result in parts:
        for file in result.digests:
            table, name = result.read_table(file).assign(record=record.name), file.removesuffix(".parquet")
            if name == "records":
                about = {
                    key: record.about[key] for key in ("clock", "step_minutes", "height_m", "averaging_s")
                }
                table = table.assign(file=record.url, **about).astype(
                    {"height_m": float, "averaging_s": float}
                )
            found[name].append(table)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in found.items()}


def _notices(records: Sequence[Record], described: pd.DataFrame) -> Iterator[str]:
    yield from (
        f"{record.name}: dropped {record.about['dropped']}." for record in records if record.about["dropped"]
    )
    if own := listing(described.record[described.clock == "own"].unique(), 3):
        yield f"The times of {own} have no zone, so they keep their own clock, written without Z."
    if missed := listing(described.record[~described.peak_in_test].unique(), 3):
        yield f"The test span misses the strongest wind of {missed}. A longer one (3:1:6) may hold it."


def load_tables(result: Result) -> dict[str, pd.DataFrame]:
    """All tables, with times in UTC where the zone is known. Where records differ in that, times are text."""
    tables = {name: result.read_table(f"{name}.parquet") for name in COLUMNS}
    records = tables["records"]
    in_utc = set(records.record[records.clock == "UTC"])
    for table in tables.values():
        for column in table.select_dtypes("datetime"):
            if (records.clock == "UTC").all():
                table[column] = table[column].dt.tz_localize("UTC")
            elif in_utc:
                zone = table.record.isin(in_utc).map({True: "Z", False: ""})
                table[column] = table[column].dt.strftime("%Y-%m-%dT%H:%M:%S") + zone
    return tables
