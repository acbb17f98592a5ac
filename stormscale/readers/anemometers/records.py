"""An anemometer's record, whole or line by line as its logger writes it."""

import logging
import re
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from stormscale import storage
from stormscale.errors import InputError, listing
from stormscale.readers.anemometers.samples import to_minutes
from stormscale.readers.tables import limits
from stormscale.readers.tables.clocks import Clock
from stormscale.readers.tables.files import GZIP, WORKBOOKS, file_stem, read_content
from stormscale.readers.tables.layouts import check_columns, column_key
from stormscale.readers.tables.rows import Rows, count
from stormscale.readers.tables.sensors import Columns, find_sites, wind_columns
from stormscale.readers.tables.series import describe_dropped, merge_repeats, possible_peaks, timed_rows
from stormscale.readers.tables.table import Table, read_table, to_table
from stormscale.readers.tables.times import Times
from stormscale.settings.inputs import TableLayout

COLUMNS = ("time", "date", "station", "mean", "peak", "speed", "u", "v", "flag")
SLOWEST_SAMPLING = pd.Timedelta(seconds=3)
GLIMPSE_BYTES = 1 << 18


class TooShortError(InputError):
    """The file has too few rows so far to tell its step."""


class NotLinesError(InputError):
    """The file can only be read whole."""


@dataclass(frozen=True)
class Record:
    """`frame` has `mean` and `peak` in m/s at every `step`, NaN in gaps. Its index has a zone if `utc`."""

    name: str
    frame: pd.DataFrame
    step: pd.Timedelta
    utc: bool
    height_m: float | None
    averaging_s: float | None
    dropped: dict[str, int]


@dataclass(frozen=True)
class Logger:
    """How to read more of a file whose rows begin at byte `offset`. `raw` rows are samples, not means."""

    name: str
    offset: int
    raw: bool
    step: pd.Timedelta
    newest_first: bool
    table: Table
    clock: Clock
    columns: Columns
    dropped: Counter[str] = field(default_factory=Counter)

    @property
    def utc(self) -> bool:
        return self.clock.utc

    def parse(self, lines: bytes) -> pd.DataFrame:
        """The rows among whole lines, in their order: `mean` and `peak`, perhaps at NaT, or `speed`."""
        body = lines.decode(self.table.encoding, "replace").replace("\0", "").encode()
        return self.read(replace(self.table, body=body))

    def read(self, table: Table) -> pd.DataFrame:
        rows, times, _ = timed_rows(
            table, self.clock, list(self.columns.values()), lenient=True, untimed=not self.raw
        )
        frame = _winds(rows, times, self.columns, self.raw).set_index("time")
        self.dropped.update(rows.dropped)
        return frame.tz_localize("UTC" if self.utc else None)


def read_records(url: str, layout: TableLayout | None = None) -> list[Record]:
    """Every record in a file: one for each sensor of a wide table, or for each name in a `station` column."""
    table = read_table(url, layout or TableLayout())
    sites, station = _sites(table), table.find("station")
    values = [column for columns in sites.values() for column in columns.values()]
    rows, times, clock = timed_rows(table, Clock.of(table, own=True), values, [station])
    stations, codes = rows.groups(station)
    records, stem = [], file_stem(url)
    for code, label in enumerate(stations):
        for site, columns in sites.items():
            name = "_".join(filter(None, (stem, label * (len(stations) > 1), site * (len(sites) > 1))))
            own = replace(rows.where(codes == code), dropped=rows.dropped.copy())
            records.append(_record(name, own, times[codes == code], columns, clock.utc))
    if windy := [record for record in records if record.frame.notna().any(axis=None)]:
        return windy
    raise InputError(
        f"{url} holds no valid wind in {values[0]}. {describe_dropped(records[0].dropped)}".strip()
    )


def read_record(url: str, layout: TableLayout | None = None) -> Record:
    """The one record in a file."""
    record, *others = read_records(url, layout)
    if others:
        raise _several(read_table(url, layout or TableLayout()))
    return record


def open_logger(url: str, layout: TableLayout | None = None) -> Logger:
    """Understand a text file from its two ends, without reading the rest."""
    head = read_content(url, 0, GLIMPSE_BYTES)
    if head.startswith((*WORKBOOKS, GZIP, b"PAR1", b"\xff\xfe", b"\xfe\xff")) or re.search(
        rb"\r[^\r\n]", head
    ):
        raise NotLinesError(f"{url} cannot be read line by line, so it cannot be followed.")
    if len(head) == GLIMPSE_BYTES:
        start = max(storage.filesystem(url).size(url) - GLIMPSE_BYTES, GLIMPSE_BYTES)
        head = head[: head.rfind(b"\n") + 1] + read_content(url, start).partition(b"\n")[2]
    if head.count(b"\n") < 3:
        raise TooShortError(f"{url} is too short: a record needs rows at two times or more.")
    logger = to_logger(to_table(head[: head.rfind(b"\n") + 1], url, layout or TableLayout()))
    return replace(logger, offset=sum(map(len, head.splitlines(True)[: logger.table.header.lines])))


def to_logger(table: Table) -> Logger:
    (columns, *others), station = _sites(table).values(), table.find("station")
    rows, times, clock = timed_rows(
        table, Clock.of(table, own=True), list(columns.values()), [station], lenient=True
    )
    if others or len(rows.groups(station)[0]) > 1:
        raise _several(table)
    step = _step(rows, times)
    raw = _is_raw(step, columns)
    _winds(rows, times, columns, raw)
    newest_first = bool(np.mean(times[1:] < times[:-1]) > 0.75)
    step = pd.Timedelta(minutes=1) if raw else step
    return Logger(file_stem(table.url), 0, raw, step, newest_first, replace(table, body=b""), clock, columns)


def _sites(table: Table) -> dict[str, Columns]:
    check_columns(table.layout.columns, COLUMNS, table.url)
    named = table.layout.columns.keys()
    sites = find_sites(table, ("mean", "peak"))
    if "" in sites:
        if "speed" in named:
            sites[""]["mean"] = table.require("speed")
        elif {"u", "v"} & named or ("mean" not in sites[""] and table.find("u") and table.find("v")):
            sites[""] = {"u": table.require("u"), "v": table.require("v")}
        elif not sites[""]:
            raise table.lacks("mean")
    used = {column for columns in sites.values() for column in columns.values()}
    unused = [column for column in wind_columns(table) if column not in used]
    if unused and not (named & {"mean", "peak", "speed"} and "peak" in sites.get("", {})):
        table.say(
            f"its other winds are not used: {listing(unused, 8)}. Choose with --mean and --peak.",
            logging.WARNING,
        )
    flag = table.find("flag")
    return {site: columns | ({"flag": flag} if flag else {}) for site, columns in sites.items()}


def _several(table: Table) -> InputError:
    if len(sites := _sites(table)) == 1:
        return InputError(f"{table.url} holds the records of several stations. Give each a file of its own.")
    means = ", ".join(next(iter(columns.values())) for columns in sites.values())
    option = "--mean" if any("mean" in columns for columns in sites.values()) else "--peak"
    return InputError(f"{table.url} holds {len(sites)} records. Choose one with {option}: {means}.")


def _is_raw(step: pd.Timedelta, columns: Columns) -> bool:
    return step <= SLOWEST_SAMPLING and "peak" not in columns


def _winds(rows: Rows, times: Times, columns: Columns, raw: bool) -> pd.DataFrame:
    if "u" in columns:
        speed = np.hypot(rows.numbers(columns["u"], "u"), rows.numbers(columns["v"], "v"))
    else:
        speed = rows.numbers(columns.get("mean"), "speed" if raw else "mean")
    flagged = rows.flags(columns.get("flag"))
    count(rows.dropped, f"{'speed' if raw else 'rows'}: flagged", flagged)
    speed[flagged] = np.nan
    if raw:
        return pd.DataFrame({"time": times, "speed": speed})
    peak = np.where(flagged, np.nan, rows.numbers(columns.get("peak"), "peak"))
    return pd.DataFrame(
        {"time": times, "mean": speed, "peak": possible_peaks(peak, speed, "peak", rows.dropped)}
    )


def _record(name: str, rows: Rows, times: Times, columns: Columns, utc: bool) -> Record:
    step = _step(rows, times)
    raw = _is_raw(step, columns)
    _check_span(rows, times, pd.Timedelta(minutes=1) if raw else step)
    frame = _winds(rows, times, columns, raw)
    if raw:
        frame, step = to_minutes(frame.set_index("time").sort_index(kind="stable")), pd.Timedelta(minutes=1)
    else:
        frame = _on_steps(frame, step, rows)
    height = re.search(r"(?<![\d.])(\d+(?:\.\d+)?) ?m(?![a-z/])", columns.get("mean", "").replace("_", " "))
    averaged = raw or "avg" in column_key(columns.get("mean", "")) or rows.table.vendor.unbroken
    averaging_s = step.total_seconds() if averaged else rows.table.vendor.averaging_s
    frame = frame.tz_localize("UTC" if utc else None)
    return Record(name, frame, step, utc, height and float(height[1]), averaging_s, dict(rows.dropped))


def _step(rows: Rows, times: Times) -> pd.Timedelta:
    """The usual time between rows, rounded to whole minutes or seconds where a clock's jitter blurs it."""
    gaps = np.diff(np.sort(times)) / np.timedelta64(1, "s")
    if not (gaps > 0).any():
        raise TooShortError(f"{rows.table.url} is too short: a record needs rows at two times or more.")
    gaps = gaps[gaps > 0]
    short = np.quantile(gaps, 0.25, method="lower")
    seconds = float(np.median(gaps[(gaps >= 0.67 * short) & (gaps < 1.5 * short)]))
    whole = next(
        (unit for unit in (60, 1) if abs(seconds - round(seconds / unit) * unit) < 0.05 * seconds), 1e-3
    )
    return pd.Timedelta(seconds=max(round(seconds / whole), 1) * whole)


def _check_span(rows: Rows, times: Times, step: pd.Timedelta) -> None:
    order = np.argsort(times, kind="stable")
    gaps = np.diff(times[order])
    widest = int(gaps.argmax())
    if (days := gaps[widest] / np.timedelta64(1, "D")) > limits.RECORD_GAP_DAYS:
        stray = order[widest + (2 * widest >= len(gaps))]
        raise InputError(
            f"{rows.table.url}, line {rows.lines[stray]}: {pd.Timestamp(times[stray])} lies {days:,.0f} "
            f"days from the rest, and the limit is {limits.RECORD_GAP_DAYS}. Correct it, or split the file."
        )
    limits.check(rows.table.url, gaps.sum() / step.to_timedelta64(), limits.RECORD_STEPS, "time steps")


def _on_steps(frame: pd.DataFrame, step: pd.Timedelta, rows: Rows) -> pd.DataFrame:
    """Each row at its nearest step, and the steps between them empty. Rows far from any step are dropped."""
    stamps, size = (
        frame["time"].to_numpy("datetime64[us]").astype(np.int64),
        step // pd.Timedelta(microseconds=1),
    )
    phases = (stamps + size // 2) % size - size // 2
    usual = pd.Series(phases[:: len(phases) // 10_000 + 1]).value_counts(normalize=True)
    phase = usual.index[0] if usual.iloc[0] > 0.5 or np.median(abs(phases)) > size / 4 else 0
    slots = (stamps - phase + size // 2) // size
    error = abs(stamps - phase - slots * size)
    near = error == 0
    near[~near] = (error[~near] <= size / 4) & ~np.isin(slots[~near], slots[near])
    if near.mean() < 0.6:
        raise InputError(
            f"{rows.table.url}: many rows fall between its steps of {step.total_seconds():g} s. "
            "Resample it, or split it where its step changes."
        )
    rows.dropped.update(+Counter({"rows: between two steps": int((~near).sum())}))
    merged = merge_repeats(frame.drop(columns="time").set_axis(slots)[near], rows.dropped)
    first, last = merged.index[[0, -1]]
    start = pd.Timestamp(first * size + phase, unit="us")
    index = pd.date_range(start, periods=last - first + 1, freq=step, name="time", unit="ns")
    return merged.reindex(pd.RangeIndex(first, last + 1)).set_axis(index)
