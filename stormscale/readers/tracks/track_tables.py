"""Tracks that come as tables: IBTrACS, and plain ones with our columns."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from stormscale.errors import InputError
from stormscale.readers.tables.clocks import Clock
from stormscale.readers.tables.layouts import check_columns, slug
from stormscale.readers.tables.rows import Rows
from stormscale.readers.tables.table import Table
from stormscale.readers.tables.units import KNOT_MS, NAUTICAL_MILE_KM

DATED = r"^((?:18|19|20|21)\d\d)-(.+)"
MEASURES = ["lat", "lon", "pressure_hpa", "max_wind_ms", "radius_km"]

LABELS = ("storm", "name", "year", "member", "agency")

_LOCAL = re.compile(r"local|asia/|(?<![a-z])(?:[a-z]st|lt|hkt|pht)(?![a-z])", re.IGNORECASE)

# Whose columns of IBTrACS a storm takes: those of the first agency here that gives it a wind.
_QUADRANTS = ("R34_NE", "R34_SE", "R34_SW", "R34_NW")
_IBTRACS = {
    "TOKYO": ("JMA", ("R30_LONG", "R30_SHORT")),
    "USA": ("JTWC", _QUADRANTS),
    "CMA": ("CMA", ()),
    "HKO": ("HKO", ()),
    "REUNION": ("REUNION", _QUADRANTS),
    "BOM": ("BOM", _QUADRANTS),
    "NEWDELHI": ("IMD", ()),
    "NADI": ("FMS", ()),
}


def parse_table(table: Table) -> pd.DataFrame:
    return (
        _parse_ibtracs(table)
        if {"SID", "ISO_TIME"} <= set(map(str.upper, table.names))
        else _parse_plain(table)
    )


def _timed(table: Table, columns: list[str | None], place: list[str]) -> tuple[Rows, np.ndarray]:
    """The rows that are fixes, and their times. Tracks are in UTC unless their header says otherwise."""
    clock = Clock.of(table)
    rows = Rows.of(table, columns, clock.columns)
    rows = rows.without(~(rows.filled(clock.columns) & rows.filled(place)), "a time or a place")
    local = next((name for name in clock.columns if _LOCAL.search(f"{name} {table.units[name]}")), None)
    times, clock = (clock if local or clock.zone else replace(clock, zone="UTC")).read(rows)
    clock.refuse_unread(rows, np.isnat(times))
    if not clock.utc:
        raise InputError(
            f'{table.url}: {local} is on a local clock. Give its offset in the header, as in "time (UTC+8)", '
            "or set timezone under [storms] in the pipeline file."
        )
    return rows, times


def _parse_plain(table: Table) -> pd.DataFrame:
    check_columns(table.layout.columns, ("time", "date", *MEASURES, *LABELS), table.url)
    place = [table.require("lat"), table.require("lon")]
    table.require("max_wind_ms", "pressure_hpa")
    columns = {ours: table.find(ours) for ours in (*MEASURES, *LABELS)}
    rows, times = _timed(table, list(columns.values()), place)
    fixes = pd.DataFrame(
        {ours: rows.numbers(columns[ours], ours, strict=True) for ours in (*MEASURES, "year")}
    )
    for ours, column in zip(("lat", "lon"), place, strict=True):
        rows.refuse(fixes[ours].isna().to_numpy(), column, "but a fix needs its place.")
    label = columns["storm"] or columns["name"]
    if columns["name"] and not re.match(DATED, "".join(map(slug, rows.labels(label)[:1]))):
        label = columns["name"]
    names = pd.Series(rows.labels(label) if label else PurePosixPath(table.url).stem, fixes.index, object)
    names = names.map({name: slug(name) for name in names.unique()}).astype(object)
    if label:
        rows.refuse((names == "").to_numpy(), label, "but each fix must name its storm.")
    fixes = fixes.assign(name=names, time=times, member=rows.labels(columns["member"]), line=rows.lines)
    fixes["agency"] = pd.Series(rows.labels(columns["agency"]), dtype=object).str.upper()
    return _with_years(fixes, table.url)


def _with_years(fixes: pd.DataFrame, url: str) -> pd.DataFrame:
    """Tell apart the storms that share a name, by the weeks between them."""
    fixes = fixes.sort_values(["name", "time"], kind="stable")
    fixes["id"] = (
        (fixes["name"] != fixes["name"].shift()) | (fixes["time"].diff() > pd.Timedelta(days=20))
    ).cumsum()
    lives = fixes.groupby("id")["time"]
    stray = (lives.transform("size") == 1) & fixes["name"].duplicated(keep=False)
    if stray.any():
        fix = fixes[stray].iloc[0]
        raise InputError(
            f"{url}, line {fix['line']}: {fix['time']} is far from {fix['name']}'s other fixes. A typo?"
        )
    stated = fixes["name"].str.extract(DATED)
    year = stated[0].astype(float).fillna(fixes.groupby("id")["year"].transform("min"))
    return fixes.assign(
        id=fixes["id"].astype(str),
        year=year.fillna(lives.transform("min").dt.year).astype(int),
        name=stated[1].fillna(fixes["name"]),
    )


def _parse_ibtracs(table: Table) -> pd.DataFrame:
    named = {name.upper(): name for name in table.names}
    wanted = [
        f"{source}_{part}" for source, (_, radii) in _IBTRACS.items() for part in ("WIND", "PRES", *radii)
    ]
    basics = [table.named(name) for name in ("SID", "SEASON", "NAME", "LAT", "LON")]
    rows, times = _timed(table, [*basics, *map(named.get, ["BASIN", "TRACK_TYPE", *wanted])], basics[3:])

    def numbers(name: str) -> pd.Series:
        return pd.Series(rows.numbers(named.get(name), "number"))

    fixes = pd.DataFrame({ours: rows.labels(named[name]) for ours, name in (("id", "SID"), ("name", "NAME"))})
    fixes = fixes.assign(year=numbers("SEASON").fillna(0).astype(int), time=times, line=rows.lines, agency="")
    fixes = fixes.assign(lat=numbers("LAT"), lon=numbers("LON"), **dict.fromkeys(MEASURES[2:], np.nan))
    for source, (agency, radii) in _IBTRACS.items():
        wind = numbers(f"{source}_WIND")
        take = (fixes["agency"] == "") & (wind > 0).groupby(fixes["id"]).transform("any")
        reach = pd.DataFrame({part: numbers(f"{source}_{part}") for part in radii}, fixes.index, dtype=float)
        radius = reach.where(reach > 0).mean(axis=1) * NAUTICAL_MILE_KM
        fixes.loc[take, MEASURES[2:]] = np.c_[numbers(f"{source}_PRES"), wind * KNOT_MS, radius][take]
        fixes.loc[take, "agency"] = agency
    basin = pd.Series(rows.labels(named.get("BASIN"))).groupby(fixes["id"]).transform("first")
    fixes.loc[(fixes["agency"] == "JTWC") & basin.isin(["NA", "EP"]), "agency"] = "NHC"
    spur = pd.Series(rows.labels(named.get("TRACK_TYPE")), dtype=object).str.contains("spur", case=False)
    return fixes[~spur & fixes[["pressure_hpa", "max_wind_ms"]].notna().any(axis=1)]
