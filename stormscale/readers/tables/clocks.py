"""Which columns of a table hold its times, and on what clock."""

import logging
import re
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stormscale.errors import InputError
from stormscale.readers.tables import limits
from stormscale.readers.tables.files import file_stem
from stormscale.readers.tables.rows import Rows
from stormscale.readers.tables.table import Table
from stormscale.readers.tables.times import (
    FORMATS,
    AmbiguousDatesError,
    Times,
    from_seconds,
    outside_years,
    read_times,
    to_utc,
)
from stormscale.readers.tables.titles import local_clock, named_zone, title_zone
from stormscale.readers.tables.units import conversion

_ORDERS = {"dmy": "day", "mdy": "month", "ymd": "year"}
# Short names that say what they are only by standing in this order, as MM does.
_PARTS_IN_ORDER = re.compile(
    r"^(.*\b(?:yyyy|yy|yr|year))\n(mm|mo|mon|month)\n(dd|dy|day)\n(hh24|hh|hr|hour)$"
    r"(?:\n((?:mi|mm|mn|min|minute)\b.*)(?:\n(ss|sec|second)$)?)?",
    re.IGNORECASE | re.MULTILINE,
)
_DATE = re.compile(r"\d[-/. ]\w+[-/., ]+\d|\d{8}|\d{5}[.,]|年")
_LABELS = ("station", "name", "storm", "storm_id", "member")
_HALF = re.compile(r"[ap]\.?m\.?", re.IGNORECASE)
_DATE_AND_TIME = re.compile(r"\d+[-/.]\w+[-/.]\d+[ T]+\d\d?:\d\d")
_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_]?)(\d\d)\2(\d\d)(?!\d)")


@dataclass(frozen=True)
class Clock:
    """A time is spelt by `columns`, each with its mark of `joints` before it.

    `zone` is that of times which state none, and `local` the words that say that they are not UTC. `order`,
    `utc` and `shift`, from the start of an interval to its end, are known once rows have been read.
    """

    columns: tuple[str, ...]
    zone: str | None
    order: str | None = None
    utc: bool = False
    joints: tuple[str, ...] = ("",)
    local: str = ""
    shift: np.timedelta64 | None = None

    @classmethod
    def of(cls, table: Table, *, own: bool = False) -> Clock:
        """A record that may keep its `own` clock is not moved to UTC by a title."""
        parts = _time_columns(table)
        after = dict(pairwise(table.names)).get([*parts][-1])
        if after and _HALF.fullmatch("".join(table.header.sample[after][:1])):
            parts[after] = " "
        names = " ".join(f"{column} {table.units[column]}" for column in parts)
        cells = (
            " ".join(set(table.header.sample[column])).strip() if (column := table.find("timezone")) else ""
        )
        # A column of offsets, such as 8 or -05:00.
        cells = re.sub(r"^(?:\+|(-)|(?=\d))(?=[\d:.]+\s*$)", lambda sign: f"UTC{sign[1] or '+'}", cells)
        titled = title_zone(table.title)
        zone = named_zone(names) or named_zone(cells) or table.layout.timezone
        if own and titled and not zone:
            table.say(
                f"its title names the zone {titled}. Give --timezone {titled} for times in UTC.",
                logging.WARNING,
            )
        zone = zone or (None if own else titled) or table.vendor.timezone
        local = local_clock(names) or local_clock(table.title, title=True) or cells
        return cls(tuple(parts), zone, joints=tuple(parts.values()), local=local)

    def read(self, rows: Rows) -> tuple[Times, Clock]:
        """The times, NaT where unreadable and in UTC if their zone is known; and the clock they showed."""
        table, cells = rows.table, self._joined(rows)
        try:
            reading, order = read_times(
                cells, table.layout.date_format, self.order, unbroken=table.vendor.unbroken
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
        if self.joints[0].strip():
            back = np.r_[False, np.diff(reading.times) < -np.timedelta64(12, "h")][: len(rows)]
            rows.refuse(
                back, self.columns[0], "on another day than the file's name gives. Add a column of dates."
            )
        zoned = self.utc or bool(reading.zoned[known].any())
        # Among times with a zone, one without it has been cut short; many are on some other clock.
        adrift = known & ~reading.zoned & (zoned and not self.zone)
        if adrift.sum() > 1 and not self.utc:
            rows.refuse(adrift, self.columns[0], "without the zone that other times have. Add it.")
        times = np.where(adrift | outside_years(reading.times), np.datetime64("NaT", "us"), reading.times)
        times = to_utc(reading._replace(times=times), self.zone) if self.zone else times
        clock = replace(self, order=order, utc=zoned or bool(self.zone))
        if table.vendor.stamps_start and self.shift is None and len(ticks := np.unique(times[known])) > 1:
            clock = replace(clock, shift=np.sort(np.diff(ticks))[(len(ticks) - 2) // 2])
        zone = "the zone that they state" if reading.zoned.any() else self.zone or "the file's own clock"
        moved = ", and moved to the end of their intervals" * (clock.shift is not None)
        table.say(f"times are read from {', '.join(self.columns)}, in {zone}{moved}.")
        return times if clock.shift is None else times + clock.shift, clock

    def refuse_unread(self, rows: Rows, unread: np.ndarray) -> None:
        rows.refuse(
            unread,
            self.columns[0],
            f"which is not a time from {limits.YEARS[0]} to {limits.YEARS[-1]} on its clock. Write it as "
            "2016-09-27T13:00Z, or give its form with --date-format, or date_format in the pipeline file.",
        )

    def _joined(self, rows: Rows) -> pa.Array:
        unit = rows.table.units[self.columns[0]]
        if " since " in unit and len(rows) and ":" not in rows.text(self.columns[0])[0].as_py():
            if not (seconds := conversion(unit, "seconds since 1970-01-01")):
                rows.fail(
                    0, self.columns[0], f"in {unit!r}, which is not known. Write it as 2016-09-27T13:00Z."
                )
            times = from_seconds(rows.numbers(self.columns[0], "number") * seconds.scale + seconds.offset)
            return pa.array(times, pa.timestamp("us", None if seconds.offset else "UTC"))
        if self.joints == ("",):
            return rows.cells[self.columns[0]].combine_chunks()
        pieces = []
        for joint, column in zip(self.joints, self.columns, strict=True):
            # A workbook's date comes with a midnight of its own, and a whole number may come with decimals.
            part = pc.utf8_trim_whitespace(rows.text(column))
            part = pc.replace_substring_regex(part, r"[ T]00:00:00(\.0+)?$|[.,]0$", "")
            hhmm = joint.endswith(" ") and pc.match_substring_regex(part, r"^\d{3,4}$").true_count
            pieces += [joint, pc.if_else(pc.equal(part, ""), "?", pc.utf8_lpad(part, 4 if hhmm else 2, "0"))]
        return pc.binary_join_element_wise(*pieces, "")


def _time_columns(table: Table) -> dict[str, str]:
    """The columns that spell a time, and what stands before each."""
    time, day = table.find("time"), table.find("date")
    if time and (_has_dates(table, time) or " since " in table.units[time]):
        return {time: ""}
    bare = "\n".join(re.sub(r" \[\d+\]$|\n", "", name) for name in table.names)
    if not time and (runs := list(_PARTS_IN_ORDER.finditer(bare))):
        run = table.names[bare.count("\n", 0, runs[-1].start()) :][: runs[-1].lastindex]
        return dict(zip(run, ["", *"-- ::"], strict=False))
    calendar = [day] if day else [table.find(part) for part in ("year", "month", "day")]
    hours = {time: " "} if time else _hour_columns(table)
    if all(calendar) and hours:
        return dict(zip(filter(None, calendar), ["", "-", "-"], strict=False)) | hours
    # A name such as FORMATTED DATE_TIME will do, if no other such column holds dates with times.
    hinted = [name for name in table.free if re.search("(?i)time|date|[時时]", name)]
    stamped = [name for name in hinted if _DATE_AND_TIME.match("".join(table.header.sample[name][:1]))]
    if len(stamped) == 1 and not (day or hours):
        return {stamped[0]: ""}
    unnamed = (name for name in table.names if re.fullmatch(r"column \d+", name) and _has_dates(table, name))
    if (only := day or next(unnamed, None)) and (time or not _lacks_hours(table, only)):
        return {only: ""} | (hours if time else {})
    if not only and (first := next(iter(hours), None)):
        return hours | {first: _day_of_file(table, first)}
    raise table.lacks("time")


def _hour_columns(table: Table) -> dict[str, str]:
    if not (hour := table.find("hour")):
        return {}
    # Anywhere but after the hour, "min" is a minimum.
    after = dict(pairwise(table.names)).get(hour, "")
    minute = after if after.casefold() in ("min", "mm") else table.find("minute")
    return dict(zip(filter(None, (hour, minute, minute and table.find("second"))), " ::", strict=False))


def _day_of_file(table: Table, column: str) -> str:
    """The date in the name of a file whose rows have only the time of day. Other times stand as they are."""
    cells = [cell for cell in table.header.sample[column] if re.search(r"\d", cell)]
    if not cells or not all(re.fullmatch(r"\d\d?(:\d\d){0,2} ?([ap]m)?", cell.lower()) for cell in cells):
        return ""
    if len(days := _DATE_IN_NAME.findall(file_stem(table.url))) != 1:
        raise InputError(
            f"{table.url}: {column} holds times of day ({cells[0]!r}), and no column holds the date. "
            "Add a column called date, or put the day in the file's name, as in 466920-2016-09-27.csv."
        )
    year, _, month, day = days[0]
    table.say(f"its day, {year}-{month}-{day}, is taken from its name.")
    return f"{year}-{month}-{day} "


def _lacks_hours(table: Table, column: str) -> bool:
    """Whether it holds days alone, though one place has many rows a day."""
    days = [cell for cell in table.header.sample[column] if re.fullmatch(r"\d{8}|\d+[-/.]\w+[-/.]\d+", cell)]
    return len(days) > 2 * len(set(days)) and not any(map(table.find, _LABELS))


def _has_dates(table: Table, column: str) -> bool:
    return any(map(_DATE.search, table.header.sample[column]))
