"""The agencies' own track formats. Each parser returns fixes in our units, with `id`, `year` and `name`."""

import logging
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.errors import InputError
from stormscale.readers.tables.units import KNOT_MS, NAUTICAL_MILE_KM

log = logging.getLogger(__name__)

Fix = dict[str, Any]

# JMA's columns. Its gale area is a circle, off centre, given by its longest and shortest reach.
_JMA = {"stamp": (0, 8), "lat": (15, 18), "lon": (19, 23), "pressure": (24, 28), "wind": (33, 36)}
_JMA |= {"longest": (53, 57), "shortest": (58, 62)}


def parse_jma(lines: list[str], url: str) -> pd.DataFrame:
    numbers = np.array([number for number, line in enumerate(lines, 1) if line.strip()])
    grid = np.array([lines[number - 1] for number in numbers], "U72").view(np.uint32).reshape(-1, 72)
    heads = (grid[:, :5] == ord("6")).all(axis=1)
    titles = [lines[number - 1] for number in numbers[heads]]
    storm, fixes = np.cumsum(heads)[~heads] - 1, grid[~heads]
    values = {name: _digits(fixes[:, start:end]) for name, (start, end) in _JMA.items()}
    stamp = values["stamp"]
    stamp += np.where(stamp < 51e6, 2000e6, 1900e6)
    times = _from_stamps(stamp)
    whole = (fixes[:, [8, 9, 10, 11, 12, 18, 23]] == list(map(ord, " 002   "))).all(axis=1) & (
        fixes[:, 27] > 32
    )
    if (bad := ~whole | np.isnat(times) | np.isnan(list(values.values())).any(axis=0)).any():
        raise InputError(f"{url}, line {numbers[~heads][bad.argmax()]}: this is not a fix in JMA's format.")
    years = [int(title[6:8]) + (2000 if title[6:8] < "51" else 1900) for title in titles]
    return pd.DataFrame(
        {
            "id": pd.Categorical([title[6:10] for title in titles])[storm],
            "year": np.array(years)[storm],
            "name": pd.Categorical([title[30:50].strip() for title in titles])[storm],
            "time": times,
            "lat": values["lat"] / 10,
            "lon": values["lon"] / 10,
            "pressure_hpa": values["pressure"],
            "max_wind_ms": values["wind"] * KNOT_MS,
            "radius_km": (values["longest"] + values["shortest"]) / 2 * NAUTICAL_MILE_KM,
            "agency": "JMA",
            "line": numbers[~heads],
        }
    )


def _digits(characters: NDArray[np.uint32]) -> NDArray[np.float64]:
    """Right-aligned whole numbers: 0 where blank, NaN where not a number."""
    digits = np.where(characters <= ord(" "), 0, characters.astype(np.int64) - ord("0"))
    number = digits @ 10 ** np.arange(digits.shape[1])[::-1]
    return np.where(((digits < 0) | (digits > 9)).any(axis=1), np.nan, number)


def _from_stamps(stamps: NDArray[np.float64]) -> NDArray[np.datetime64]:
    """Times from yyyymmddhh; NaT where there is no such time."""
    year, month, day, hour = np.nan_to_num(stamps).astype(np.int64) // [[10**6], [10**4], [100], [1]]
    months = ((year - 1970) * 12 + month % 100 - 1).astype("datetime64[M]")
    times = months.astype("datetime64[h]") + (day % 100 - 1) * 24 + hour % 100
    real = (times.astype("datetime64[M]") == months) & (hour % 100 < 24) & np.isin(month % 100, range(1, 13))
    return np.where(real, times, np.datetime64("NaT", "ns")).astype("datetime64[us]")


def _by_line(lines: list[str], url: str, form: str, parse: Callable[[str, Fix], Fix | None]) -> pd.DataFrame:
    """`parse` turns a line into a fix, or notes in its second argument what holds for the next ones."""

    def fixes() -> Iterator[Fix]:
        storm: Fix = {}
        for number, line in enumerate(lines, 1):
            try:
                if line.strip() and (fix := parse(line, storm)):
                    yield storm | fix | {"line": number}
            except ValueError, IndexError, KeyError:
                raise InputError(f"{url}, line {number}: this is not a fix in {form}'s format.") from None

    return pd.DataFrame(fixes())


def _time(stamp: str) -> np.datetime64:
    return np.datetime64(f"{stamp[:4]}-{stamp[4:6]}-{stamp[6:8]}T{stamp[8:10]}:{stamp[10:12] or '00'}", "us")


def _degrees(text: str, hemispheres: str) -> float:
    return float(text[:-1]) * (1, -1)[hemispheres.index(text[-1])]


def _mean_radius_km(quadrants_nmi: list[float]) -> float:
    """The mean reach over the quadrants that have gales at all."""
    reached = [radius for radius in quadrants_nmi if radius > 0]
    return sum(reached) / len(reached) * NAUTICAL_MILE_KM if reached else np.nan


def parse_cma(lines: list[str], url: str) -> pd.DataFrame:
    def parse(line: str, storm: Fix) -> Fix | None:
        cells = line.split()
        if cells[0] == "66666":
            storm.update(
                id=f"{cells[3]}{'b' * ('(-)' in line)}", name=" ".join(cells[7:-1]), agency="CMA", year=None
            )
            return None
        storm["year"] = storm["year"] or int(cells[0][:4])
        lat, lon, pressure, wind = map(float, cells[2:6])
        # 9 stands for any wind below 10 m/s.
        fix = {"lat": lat / 10, "lon": lon / 10, "pressure_hpa": pressure, "max_wind_ms": wind * (wind != 9)}
        return fix | {"time": _time(cells[0]), "radius_km": np.nan}

    return _by_line(lines, url, "CMA", parse)


def parse_hurdat(lines: list[str], url: str) -> pd.DataFrame:
    def parse(line: str, storm: Fix) -> Fix | None:
        cells = [cell.strip() for cell in line.split(",")]
        if cells[0][:2].isalpha():
            storm.update(id=cells[0][:4], year=int(cells[0][4:]), name=cells[1], agency="NHC")
            return None
        return {
            "time": _time(cells[0] + cells[1].zfill(4)),
            "lat": _degrees(cells[4], "NS"),
            "lon": _degrees(cells[5], "EW"),
            "max_wind_ms": float(cells[6]) * KNOT_MS,
            "pressure_hpa": float(cells[7]),
            "radius_km": _mean_radius_km([float(cell) for cell in cells[8:12]]),
        }

    return _by_line(lines, url, "HURDAT2", parse)


def _atcf_fix(line: str, storm: Fix) -> Fix | None:
    cells = [cell.strip() for cell in line.split(",")]
    basin, number, stamp, minutes, aid, lead, lat, lon = cells[:8]
    wind, pressure, _, threshold, _, *quadrants = [*cells[8:], *[""] * 9][:9]
    if not float(lat.rstrip("NS") or 0) and not float(lon.rstrip("EW") or 0):
        return None  # An aid that forecasts intensity alone.
    start = _time(stamp + (minutes.zfill(2) if aid == "BEST" else ""))
    return {
        "id": f"{basin}{number}",
        "name": "".join(cells[27:28]),
        "member": "" if aid == "BEST" else aid,
        "start": start,
        "time": start + np.timedelta64(int(lead), "h"),
        "lat": _degrees(lat, "NS") / 10,
        "lon": _degrees(lon, "EW") / 10,
        "max_wind_ms": float(wind or 0) * KNOT_MS,
        "pressure_hpa": float(pressure or 0),
        "radius_km": _mean_radius_km([float(q or 0) for q in quadrants])
        if threshold in ("34", "35")
        else np.nan,
        "agency": "NHC" if basin in ("AL", "EP", "CP") else "JTWC",
    }


def parse_atcf(lines: list[str], url: str) -> pd.DataFrame:
    """A b-deck's best track, or the latest forecast of an a-deck with its aids as members."""
    fixes = _by_line(lines, url, "ATCF", _atcf_fix)
    if fixes.empty:
        return fixes
    # Numbers come back each year, and a storm is INVEST or TWENTY before it is named.
    fixes = fixes.sort_values(["id", "start"], kind="stable")
    # A time has a line for each wind radius, of which the gale's is the first.
    fixes = fixes.drop_duplicates(["id", "member", "start", "time"])
    lives = ((fixes["id"] != fixes["id"].shift()) | (fixes["start"].diff() > pd.Timedelta(days=30))).cumsum()
    storms = []
    for _, storm in fixes.groupby(lives):
        names = storm["name"][~storm["name"].isin(["", "INVEST"])]
        named = storm.assign(name=names.iloc[-1] if len(names) else "", year=storm["start"].iloc[0].year)
        best = named[named["member"] == ""]
        storms.append(best if len(best) else _latest_forecast(named, url))
    return pd.concat(storms).drop(columns="start")


def _latest_forecast(fixes: pd.DataFrame, url: str) -> pd.DataFrame:
    forecasts = fixes[fixes.groupby(["member", "start"])["time"].transform("max") > fixes["start"]]
    forecasts = forecasts[forecasts.groupby(["member", "start"])["max_wind_ms"].transform("max") > 0]
    if forecasts.empty:
        raise InputError(f"{url} holds neither a best track nor a forecast of position and wind.")
    numbered = forecasts[forecasts["member"].str.fullmatch(r"[A-Z][CEPN]\d\d")]
    chosen = numbered if numbered["member"].nunique() > 1 else forecasts
    latest = chosen[chosen["start"] == chosen["start"].max()]
    if len(latest) < len(fixes):
        members = ", ".join(sorted(set(latest["member"])))
        log.warning("%s: taking the forecast of %s UTC by %s.", url, latest["start"].iloc[0], members)
    return latest


# How a file begins, and its parser.
FORMATS = (
    (re.compile(r"66666 .*\s+\d{8} 002 "), parse_jma),
    (re.compile(r"66666 .*\s+\d{10} "), parse_cma),
    (re.compile(r"[A-Z]{2}\d{6},.*\s+\d{8},"), parse_hurdat),
    (re.compile(r"[A-Z]{2}, *\d\d?, *\d{10},"), parse_atcf),
)
