"""Times as people write them, read without a guess."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stormscale.readers.tables import limits
from stormscale.settings.inputs import to_zone

Times = NDArray[np.datetime64]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTHS = {name: number for number, name in enumerate(_MONTHS, 1)}
ZONES = {"z": "UTC", "hkt": "+08:00", "jst": "+09:00", "kst": "+09:00"}
FORMATS = {"dmy": "%d/%m/%Y %H:%M", "mdy": "%m/%d/%Y %H:%M", "ymd": "%y/%m/%d %H:%M"}

_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_UP_TO_HOUR = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}([-/., 年]+){_PART}[-/., 月]+(\d{{1,4}})日?"
    r"(?:(?:[t ,_-]+|(?<=日))(?:at )?(上午|下午)? ?(\d\d?)(?:[.h]?(\d\d))?(z)?)?"
)
_COMPACT = re.compile(r"(\d{4})()(\d\d)(\d\d)()(?:[t _]?(\d\d)(\d\d(?:\d\d)?)?(z)?)?")
_PAST_HOUR = re.compile(r"([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([ap])\.?(?:m\.?)?)? ?(\S*)")
_PLAIN_NUMBER = r"^[0-9]+([.,][0-9]+)?([eE]\+?[0-9]+)?$"
_EPOCH_DAY = date(1970, 1, 1).toordinal()

# Plain numbers that are times: their range, the seconds in their unit, their zero and whether they are UTC.
_COUNTS = ((2e4, 8e4, 86400, -25569 * 86400, False), (1e8, 5e9, 1, 0, True), (1e11, 5e12, 1e-3, 0, True))


class Reading(NamedTuple):
    """Times, NaT where unreadable. Those marked `zoned` stated their zone, and are now in UTC."""

    times: Times
    zoned: NDArray[np.bool_]


@dataclass(frozen=True)
class AmbiguousDatesError(Exception):
    """The dates make sense in each of `orders`."""

    orders: tuple[str, ...]


def read_times(
    cells: pa.Array, date_format: str | None = None, order: str | None = None, *, unbroken: bool = False
) -> tuple[Reading, str | None]:
    """The times, and the order of day, month and year that they proved to have, if that was in question.

    Pass that `order` to read further cells of the same file alike.
    """
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return _typed(cells), None
    cells = cells.cast(pa.string()).fill_null("")
    if date_format:
        return _formatted(pc.utf8_trim_whitespace(cells), date_format), None
    for kind in pa.timestamp("us", "UTC"), pa.timestamp("us"):
        if _is_a(cells[:1], kind) and (typed := _is_a(cells, kind)):
            return _typed(typed), None
    if counted := _counted(cells):
        return counted, None
    spelled = _Spelled.of(cells)
    order = order or spelled.order(unbroken)
    return spelled.read(order or "ymd"), order


def to_utc(reading: Reading, zone: str) -> Times:
    """UTC for times on the clock of `zone`; NaT for those that a change of the clocks repeats or skips."""
    if reading.zoned.all():
        return reading.times
    local = pd.DatetimeIndex(reading.times).tz_localize(to_zone(zone), ambiguous="NaT", nonexistent="NaT")
    return np.where(reading.zoned, reading.times, local.tz_convert(None).to_numpy())


def _is_a(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        blank = pc.equal(cells, "")
        return (pc.if_else(blank, None, cells) if blank.true_count else cells).cast(kind)
    except pa.ArrowInvalid:
        return None


def _typed(cells: pa.Array) -> Reading:
    zoned = bool(getattr(cells.type, "tz", None))
    times = cells.cast(pa.timestamp("us", "UTC" if zoned else None), safe=False).to_numpy(
        zero_copy_only=False
    )
    return Reading(times, np.full(len(times), zoned))


def from_seconds(seconds: NDArray[np.float64]) -> Times:
    known = np.isfinite(seconds)
    times = np.rint(np.where(known, seconds, 0) * 1e3).astype("int64").astype("datetime64[ms]")
    return np.where(known, times, np.datetime64("NaT", "us")).astype("datetime64[us]")


def _counted(cells: pa.Array) -> Reading | None:
    """Unix times and spreadsheets' day numbers. 2016092212 would pass for one, but is also a date."""
    numbers = [text for text in map(str.strip, cells[:200].to_pylist()) if re.fullmatch(_PLAIN_NUMBER, text)]
    if not numbers or not np.isnat(_Spelled.of(pa.array(numbers)).read("ymd").times).any():
        return None
    cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), ",", ".")
    values = pc.if_else(pc.match_substring_regex(cells, _PLAIN_NUMBER), cells, None).cast(pa.float64())
    values = values.to_numpy(zero_copy_only=False)
    if np.isnan(values).mean() > 0.5:
        return None
    for low, high, unit, zero, zoned in _COUNTS:
        if low < np.nanmedian(values) < high:
            seconds = np.where((low < values) & (values < high), values * unit + zero, np.nan)
            return Reading(
                from_seconds(seconds.round() if unit > 1 else seconds), np.full(len(values), zoned)
            )
    return None


def _formatted(cells: pa.Array, date_format: str) -> Reading:
    """By a strptime format. Where that does not fit, it still gives the order of day, month and year."""
    zoned = "%z" in date_format.lower() or date_format.endswith("Z")
    index = pd.to_datetime(
        cells.to_numpy(zero_copy_only=False), format=date_format, errors="coerce", utc=True
    )
    times = index.tz_convert(None).as_unit("us").to_numpy()
    order = "".join(re.findall("%([dmby])", date_format.lower())).replace("b", "m")[:3]
    if not np.isnat(times).any() or order not in FORMATS:
        return Reading(times, np.full(len(times), zoned))
    loose, _ = read_times(cells, order=order)
    return Reading(
        np.where(np.isnat(times), loose.times, times), np.where(np.isnat(times), loose.zoned, zoned)
    )


@dataclass(frozen=True)
class _Spelled:
    """Cells cut at their first colon. Each half has few distinct values, and each of those is parsed once."""

    hours: list[re.Match[str] | None]
    hour_of_cell: NDArray[np.int32]
    clocks: NDArray[np.float64]

    @classmethod
    def of(cls, cells: pa.Array) -> _Spelled:
        halves = pc.split_pattern(pc.binary_join_element_wise(cells, "", ":"), ":", max_splits=1)
        hours, hour_of_cell = _distinct(pc.list_element(halves, 0), _match_hour)
        clocks, clock_of_cell = _distinct(pc.list_element(halves, 1), _read_clock)
        return cls(hours, hour_of_cell, np.array(clocks, np.float64).reshape(-1, 3)[clock_of_cell])

    def read(self, order: str) -> Reading:
        hours = np.array([_read_hour(match, order) for match in self.hours], np.float64).reshape(-1, 3)
        start, hour, zulu = hours[self.hour_of_cell].T
        seconds, afternoon, offset = self.clocks.T
        hour = np.where(np.isnan(afternoon), hour, np.where(hour > 12, np.nan, hour % 12 + 12 * afternoon))
        times = from_seconds(start + 3600 * hour + seconds - np.nan_to_num(offset))
        return Reading(times, np.isfinite(offset) | (zulu == 1))

    def order(self, unbroken: bool) -> str | None:
        if all(_evident_order(match) for match in self.hours if match):
            return None
        readings = {order: self.read(order).times for order in FORMATS}
        counts = {order: int((~np.isnat(times)).sum()) for order, times in readings.items()}
        first, *others = orders = [order for order in FORMATS if counts[order] == max(counts.values())]
        if all(np.array_equal(readings[first], readings[order], equal_nan=True) for order in others):
            return first
        spans = {
            order: np.ptp(times[~np.isnat(times)].view(np.int64))
            for order, times in readings.items()
            if order in orders
        }
        shortest, runner_up, *_ = sorted(orders, key=spans.__getitem__)
        if unbroken and spans[runner_up] > 2 * spans[shortest]:
            return shortest
        raise AmbiguousDatesError(tuple(orders))


def _distinct(cells: pa.Array, parse: Callable[[str], Any]) -> tuple[list[Any], NDArray[np.int32]]:
    coded = cells.dictionary_encode()
    texts = (
        " ".join(unicodedata.normalize("NFKC", text[:60]).lower().split())
        for text in coded.dictionary.to_pylist()
    )
    return list(map(parse, texts)), coded.indices.to_numpy()


def _match_hour(text: str) -> re.Match[str] | None:
    return _COMPACT.fullmatch(text.removesuffix(".0")) or _UP_TO_HOUR.fullmatch(text)


def _evident_order(match: re.Match[str]) -> str | None:
    """The order that a date shows by itself. Nobody writes the month first with points."""
    first, mark, second = match.groups()[:3]
    if first.isalpha():
        return "mdy"
    if len(first) == 4:
        return "ymd"
    return "dmy" if second.isalpha() or (mark.strip() == "." and len(match[4]) == 4) else None


def _read_hour(match: re.Match[str] | None, order: str) -> tuple[float, float, float]:
    """Unix seconds but for the hour, the hour, and whether the zone is Z. Hour 24 is the next midnight."""
    if match is None:
        return np.nan, np.nan, 0
    first, _, second, third, half, hour, rest, zulu = match.groups("")
    parts = dict(zip(_evident_order(match) or order, (first, second, third), strict=True))
    try:
        year = int(parts["y"]) + {2: 2000 if parts["y"] < "69" else 1900, 4: 0}[len(parts["y"])]
        day = date(year, MONTHS.get(parts["m"][:3]) or int(parts["m"]), int(parts["d"]))
    except ValueError, KeyError:
        return np.nan, np.nan, 0
    hours = int(hour or 0) % 12 + 12 * (half == "下午") if half else int(hour or 0)
    minutes, seconds = int(rest[:2] or 0), int(rest[2:] or 0)
    start = (day.toordinal() - _EPOCH_DAY) * 86400 + 60 * minutes + seconds
    return start, hours if hours <= 24 and max(minutes, seconds) < 60 else np.nan, bool(zulu)


def _read_clock(text: str) -> tuple[float, float, float]:
    """Seconds past the hour, 0 for a.m. or 1 for p.m., and the zone's offset in seconds; NaN where unsaid."""
    if not text:
        return 0, np.nan, np.nan
    if not (match := _PAST_HOUR.fullmatch(text.removesuffix(":").strip())):
        return np.nan, np.nan, np.nan
    minutes, seconds, half, zone = match.groups("")
    try:
        # The offset of a place's zone depends on the date, which is not at hand, and comes out as None.
        offset = to_zone(ZONES.get(zone, zone)).utcoffset(None) if zone else None
    except ValueError:
        offset = None
    if zone and offset is None:
        return np.nan, np.nan, np.nan
    return (
        60 * int(minutes) + float(seconds.replace(",", ".") or 0),
        "ap".index(half) if half else np.nan,
        np.nan if offset is None else offset.total_seconds(),
    )


def outside_years(times: Times) -> NDArray[np.bool_]:
    first, last = np.datetime64(str(limits.YEARS.start)), np.datetime64(str(limits.YEARS.stop))
    return (times < first) | (times >= last)
