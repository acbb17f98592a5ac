"""The agencies' own text formats, each described by the patterns of its lines."""

import logging
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stormscale.errors import listing
from stormscale.readers.tables import limits
from stormscale.readers.tables.quantities import KNOT_MS, NAUTICAL_MILE_KM
from stormscale.readers.tracks.columns import Columns, map_distinct, mean_reach, without_damaged
from stormscale.tracks.series import Mask

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TextFormat:
    """`fix` matches the line of a fix, and `title` the line that begins a storm.

    Their groups are our columns, with `date`, `hour` and `minute` for the time and `r1` to `r4` for the
    reach of gales in nautical miles. `degrees` and `wind_ms` are the units of position and wind. With
    `off_centre`, the radii are the longest and the shortest of one circle, so that a zero counts.
    Years of two digits count from `first_year`.
    """

    name: str
    fix: str
    title: str = ""
    agency: str = ""
    degrees: float = 0.1
    wind_ms: float = KNOT_MS
    off_centre: bool = False
    first_year: int = 0

    def matches(self, head: str) -> bool:
        patterns = (self.fix, self.title) if self.title else (self.fix,)
        return all(any(re.match(pattern, line) for line in head.splitlines()) for pattern in patterns)


def _cells(*names: str) -> str:
    """Optional cells between commas. Those without a name are passed by."""
    return "".join(rf"(?:,(?P<{name}>[^,]*))?" if name else "(?:,[^,]*)?" for name in names)


_RADII = ("r1", "r2", "r3", "r4")
_TIME = ("date", "hour", "minute")
_TEXTS = ("id", "name", "member", "key")

JMA = TextFormat(
    "JMA",
    r"(?P<date>\d{6})(?P<hour>\d\d) 002 . (?P<lat>[ \d]{3}) (?P<lon>[ \d]{4}) (?P<pressure_hpa>[ \d]{3}\d)"
    r"(?: {5}(?P<max_wind_ms>[ \d]{2}\d)(?:[ \d]{17}(?P<r1>[ \d]{3}\d) (?P<r2>[ \d]{3}\d).*)?)?[ #]*$",
    r"66666 (?P<id>(?P<year>\d\d)\d\d)(?:.{20}(?P<name>.{0,20}))?",
    "JMA",
    off_centre=True,
    first_year=1951,
)
CMA = TextFormat(
    "CMA",
    # A wind of 9 stands for any below 10 m/s.
    r"(?P<date>\d{8})(?P<hour>\d\d) +\d +(?P<lat>\d+) +(?P<lon>\d+) +(?P<pressure_hpa>\d{3,4})"
    r" +(?:9|(?P<max_wind_ms>\d+))(?: +\d+)? *$",
    r"66666 +\S+ +\d+ +(?P<id>\d+) +\S+ +\d +\d+ +(?P<name>.*?) *\d{8} *$",
    "CMA",
    wind_ms=1,
)
HURDAT = TextFormat(
    "HURDAT2",
    r"(?P<date>\d{8}), *(?P<hour>\d{0,2}?)(?P<minute>\d\d?),[ A-Z]*, *[A-Z]{2},"
    r" *(?P<lat>[\d.]+[NS]), *(?P<lon>-?[\d.]+[EW])"
    + _cells("max_wind_ms", "pressure_hpa", *_RADII, *[""] * 8, "rmw_km"),
    r"(?P<id>[A-Z]{2}\d\d)(?P<year>\d{4}),(?P<name>[^,]*)",
    "NHC",
    degrees=1,
)
ATCF = TextFormat(
    "ATCF",
    r" *(?P<id>[A-Z]{2}, *\d\d?), *(?P<date>\d{8})(?P<hour>\d\d),(?P<technique>[ \d]*),(?P<member>[^,]*),"
    r" *(?P<lead>-?\d+) *, *(?P<lat>\d+[NS]|0?) *, *(?P<lon>\d+[EW]|0?) *"
    + _cells("max_wind_ms", "pressure_hpa", "", "threshold", "", *_RADII, "", "", "rmw_km", *[""] * 7, "name")
    + "(?:,|$)",
)


def parse_text(text: str, url: str, form: TextFormat) -> pd.DataFrame:
    """The fixes, with any other groups of the format as numbers."""
    log.debug(
        "%s: it is read in %s's format, which fixes its columns and units, and is in UTC.", url, form.name
    )
    lines = pa.array(text.splitlines(), pa.large_string())
    columns, sound = _extract(lines, form.fix)
    is_title = np.zeros(len(lines), bool)
    if form.title:
        # The fixes below a damaged title are not those of the storm before it.
        heading = _matching(lines, r"^(66666|[A-Z]{2} *\d)")
        titles, is_title[heading] = _extract(lines.filter(heading), f"(?P<key>{form.title})")
        above = np.maximum(np.cumsum(heading) - 1, 0)
        columns |= {name: values.take(above) for name, values in titles.items()}
        sound &= is_title[heading][above] & np.logical_or.accumulate(heading)
    written, begun = _matching(lines, r"^[\s,]*[^\s,#\x1a]"), np.logical_or.accumulate(sound | is_title)
    if len(notes := np.flatnonzero(written & ~begun)):
        log.warning("%s, line %s: left out, as text above the track.", url, listing(notes + 1, 10))
    fixes = pd.DataFrame(_in_our_units(columns, form) | {"line": np.arange(len(lines)) + 1}, copy=False)
    rows, bad = written & begun & ~is_title, ~sound | np.isnat(fixes["time"].to_numpy())
    return without_damaged(fixes[rows], bad[rows], url, f"it is not in {form.name}'s format")


def _matching(lines: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(lines, pattern))


def _extract(lines: pa.Array, pattern: str) -> tuple[Columns, Mask]:
    """The pattern's groups, and the lines that match it with numbers where they belong."""
    groups = pc.extract_regex(lines, f"^{pattern}")
    columns, sound = {}, np.array(groups.is_valid())
    for field, cells in zip(groups.type, map(pc.ascii_trim_whitespace, groups.flatten()), strict=True):
        if field.name in _TEXTS:
            columns[field.name] = pd.array(cells.fill_null(""), "str")
            continue
        try:
            numbers = np.asarray(pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.float64()))
        except pa.ArrowInvalid:
            numbers = map_distinct(cells.fill_null("").to_pandas(), _number, float).to_numpy()
        sound &= ~np.isinf(numbers)
        columns[field.name] = np.where(np.isinf(numbers), np.nan, numbers)
    return columns, sound


def _number(cell: str) -> float:
    """Negative to the south and west, NaN where blank, and infinite where it is no number."""
    try:
        return float(cell.rstrip("NSEW") or "nan") * (-1 if cell.endswith(("S", "W")) else 1)
    except ValueError:
        return np.inf


def _in_our_units(columns: Columns, form: TextFormat) -> Columns:
    absent = np.full(len(columns["lat"]), np.nan)
    radii = np.array([columns.pop(name, absent) for name in _RADII])
    date, hour, minute = np.nan_to_num([columns.pop(name, absent) for name in _TIME]).astype(np.int64)
    if first := form.first_year:
        date = 10_000 * (first + (date // 10_000 - first) % 100) + date % 10_000
        columns["year"] = first + (columns["year"] - first) % 100
    return columns | {
        "time": _times(date, hour, minute),
        "lat": (columns["lat"] * form.degrees).round(6),
        "lon": (columns["lon"] * form.degrees).round(6),
        "max_wind_ms": columns["max_wind_ms"] * form.wind_ms,
        "radius_km": (radii[:2].mean(axis=0) if form.off_centre else mean_reach(radii)) * NAUTICAL_MILE_KM,
        "rmw_km": columns.get("rmw_km", absent) * NAUTICAL_MILE_KM,
        "agency": form.agency,
    }


def _times(
    date: NDArray[np.int64], hour: NDArray[np.int64], minute: NDArray[np.int64]
) -> NDArray[np.datetime64]:
    """Times from a date as yyyymmdd; NaT where there is no such time."""
    year, month = date // 10_000, date // 100 % 100
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    times = months.astype("datetime64[m]") + (((date % 100 - 1) * 24 + hour) * 60 + minute).astype("m8[m]")
    real = (times.astype("datetime64[M]") == months) & (hour < 24) & (minute < 60)
    real &= (month >= 1) & (month <= 12) & np.isin(year, limits.YEARS)
    return np.where(real, times, np.datetime64("NaT", "m")).astype("datetime64[ns]")
