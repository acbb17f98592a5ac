"""Which columns of a table hold its times, and on what clock."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stormscale.readers.tables import limits
from stormscale.readers.tables.headers import ZONE_IN_NAME
from stormscale.readers.tables.rows import Rows
from stormscale.readers.tables.table import Table
from stormscale.readers.tables.times import (
    FORMATS,
    AmbiguousDatesError,
    Times,
    outside_years,
    read_times,
    to_utc,
)

_JOINTS = {1: (), 2: (" ",), 3: (" ", ":"), 4: ("-", "-", " "), 5: ("-", "-", " ", ":")}
_ORDERS = {"dmy": "day", "mdy": "month", "ymd": "year"}


@dataclass(frozen=True)
class Clock:
    """`zone` is that of times which state none. `order` and `utc` are known once rows have been read."""

    columns: tuple[str, ...]
    zone: str | None
    order: str | None = None
    utc: bool = False

    @classmethod
    def of(cls, table: Table) -> Clock:
        columns = _time_columns(table)
        stated = ZONE_IN_NAME.search(" ".join(f"{column} {table.units[column]}" for column in columns))
        return cls(columns, (stated[0] if stated else table.layout.timezone) or table.known.timezone)

    def read(self, rows: Rows) -> tuple[Times, Clock]:
        """The times, NaT where unreadable and in UTC if their zone is known; and the clock they showed."""
        table, cells = rows.table, self._joined(rows)
        try:
            reading, order = read_times(
                cells, table.layout.date_format, self.order, unbroken=table.known.unbroken
            )
        except AmbiguousDatesError as error:
            choices = " or ".join(f'"{FORMATS[order]}"' for order in error.orders)
            parts = " or the ".join(_ORDERS[order] for order in error.orders)
            rows.fail(
                int(rows.filled(self.columns).argmax()),
                self.columns[0],
                f"and no date tells whether the {parts} comes first. Write dates as 2016-09-27, "
                f"or say which with --date-format, or date_format in the pipeline file: {choices}.",
            )
        known = ~np.isnat(reading.times)
        zoned = self.utc or bool(reading.zoned[known].any())
        # Among times with a zone, one without it has been cut short; many are on some other clock.
        adrift = known & ~reading.zoned & (zoned and not self.zone)
        if adrift.sum() > 1 and not self.utc:
            rows.refuse(adrift, self.columns[0], "without the zone that other times have. Add it.")
        times = np.where(adrift | outside_years(reading.times), np.datetime64("NaT", "ns"), reading.times)
        times = to_utc(reading._replace(times=times), self.zone) if self.zone else times
        return times, replace(self, order=order, utc=zoned or bool(self.zone))

    def refuse_unread(self, rows: Rows, unread: np.ndarray) -> None:
        rows.refuse(
            unread,
            self.columns[0],
            f"which is not a time from {limits.YEARS[0]} to {limits.YEARS[-1]} on its clock. Write it as "
            "2016-09-27T13:00Z, or give its form with --date-format, or date_format in the pipeline file.",
        )

    def _joined(self, rows: Rows) -> pa.Array:
        if len(self.columns) == 1:
            return rows.cells[self.columns[0]].combine_chunks()
        joined, *others = (pc.utf8_trim_whitespace(rows.text(column)) for column in self.columns)
        if len(others) <= 2:  # A workbook's date comes with a midnight of its own.
            joined = pc.replace_substring_regex(joined, r"[ T]00:00:00(\.0+)?$", "")
        for joint, part in zip(_JOINTS[len(self.columns)], others, strict=True):
            joined = pc.binary_join_element_wise(joined, pc.utf8_lpad(part, 2, "0"), joint)
        return joined


def _time_columns(table: Table) -> tuple[str, ...]:
    if table.known.time and "time" not in table.layout.columns:
        return tuple(name for name in table.known.time if name in table.names)
    time, day = table.find("time"), table.find("date")
    if time and day and not _has_dates(table, time):
        return day, time
    if time:
        return (time,)
    parts = [table.find(part) for part in (("date", "hour") if day else ("year", "month", "day", "hour"))]
    if all(parts):
        # Anywhere but after the hour, "min" is a minimum.
        after = dict(pairwise(table.names)).get(parts[-1] or "", "")
        minute = after if after.casefold() in ("min", "mm") else table.find("minute")
        return tuple(filter(None, (*parts, minute)))
    unnamed = (name for name in table.names if re.fullmatch(r"column \d+", name) and _has_dates(table, name))
    if only := day or next(unnamed, None):
        return (only,)
    raise table.lacks("time")


def _has_dates(table: Table, column: str) -> bool:
    head = replace(table, body=table.body[:20_000])
    cells = Rows.of(head, [column], lenient=True).text(column)
    return bool(pc.any(pc.match_substring_regex(cells, r"\d[-/. ]\w+[-/., ]+\d|\d{8}|\d{5}\.|年")).as_py())
