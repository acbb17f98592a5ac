"""IBTrACS, which has the columns of every agency side by side."""

import logging

import numpy as np
import pandas as pd

from stormscale.errors import InputError, listing
from stormscale.readers.tables.table import Table
from stormscale.readers.tables.vendors import Vendor
from stormscale.readers.tracks.columns import american_agency, map_distinct, mean_reach
from stormscale.readers.tracks.track_tables import timed, with_vendor
from stormscale.tracks.agencies import agency_name

log = logging.getLogger(__name__)

# A storm takes the columns of the first source here that gives it a wind, or else a pressure.
_QUADRANTS = ("R34_NE", "R34_SE", "R34_SW", "R34_NW")
_CIRCLE = ("R30_LONG", "R30_SHORT")
_SOURCES = {"TOKYO": _CIRCLE, "USA": _QUADRANTS, "CMA": (), "HKO": (), "KMA": _CIRCLE, "REUNION": _QUADRANTS}
_SOURCES |= {"BOM": _QUADRANTS, "NEWDELHI": (), "NADI": (), "WELLINGTON": (), "WMO": ()}
_PARTS = {"WIND": "max_wind_ms", "PRES": "pressure_hpa", "RMW": "rmw_km"}
_UNITS = {
    f"{source}_{part}": {"WIND": "knots", "PRES": "hPa"}.get(part, "nmile")
    for source, radii in _SOURCES.items()
    for part in (*_PARTS, *radii)
}
USED = {"SID", "SEASON", "NAME", "ISO_TIME", "LAT", "LON", "BASIN", "TRACK_TYPE", "WMO_AGENCY", *_UNITS}


def is_ibtracs(names: list[str]) -> bool:
    upper = set(map(str.upper, names))
    return {"SID", "ISO_TIME"} <= upper and not upper.isdisjoint(_UNITS)


def parse_ibtracs(table: Table, agency: str) -> pd.DataFrame:
    """`agency` is the one to prefer."""
    named = {name.upper(): name for name in table.names if name.upper() in USED}
    table = with_vendor(
        table, Vendor("IBTrACS", units={named[name]: _UNITS[name] for name in named.keys() & _UNITS})
    )
    place = [table.named("LAT"), table.named("LON")]
    rows, _, times = timed(table, [name for name in named.values() if name != named["ISO_TIME"]], place)

    def labels(name: str) -> pd.Series:
        return pd.Series(rows.labels(named.get(name)), dtype="str")

    def numbers(name: str, ours: str = "number") -> np.ndarray:
        """A copy without JMA's own columns still has its values in WMO's."""
        if name not in named and name in ("TOKYO_WIND", "TOKYO_PRES"):
            return np.where(labels("WMO_AGENCY") == "tokyo", numbers(f"WMO_{name[-4:]}", ours), np.nan)
        return rows.numbers(named.get(name), ours)

    fixes = pd.DataFrame(
        {"id": labels("SID"), "name": labels("NAME"), "year": numbers("SEASON"), "time": times}
    )
    fixes = fixes.assign(
        key=fixes["id"], lat=numbers("LAT", "lat"), lon=numbers("LON", "lon"), line=rows.lines, agency=""
    )
    storm, measures = pd.factorize(fixes["id"])[0], ["max_wind_ms", "pressure_hpa", "radius_km", "rmw_km"]
    agencies = {
        "USA": pd.Series(map_distinct(labels("BASIN").groupby(storm).transform("first"), american_agency)),
        "WMO": labels("WMO_AGENCY"),
    }
    values, taken = np.full((len(fixes), len(measures)), np.nan), np.zeros(len(fixes), bool)
    sources = sorted(_SOURCES, key=lambda source: agency_name(source) != agency.replace("NHC", "JTWC"))
    for part in "WIND", "PRES":
        for source in sources:
            if (take := ~taken & np.isin(storm, storm[numbers(f"{source}_{part}", _PARTS[part]) > 0])).any():
                radii = [numbers(f"{source}_{side}", "radius_km") for side in _SOURCES[source] or ("",)]
                wind, pressure, rmw = (numbers(f"{source}_{end}", kind) for end, kind in _PARTS.items())
                values[take] = np.c_[wind, pressure, mean_reach(radii), rmw][take]
                fixes.loc[take, "agency"] = agencies.get(source, source)
                taken |= take
    fixes[measures] = values
    kept = ~labels("TRACK_TYPE").str.contains("spur", case=False) & np.isfinite(values[:, :2]).any(axis=1)
    if len(fixes) and not kept.any():
        raise InputError(
            f"{table.url} gives no wind or pressure in {listing(sorted(named.keys() & _UNITS))}."
        )
    if len(lost := fixes["id"][~np.isin(storm, storm[kept])].unique()):
        log.warning(
            "%s: left out, as spurs or for want of a wind or pressure: %s.", table.url, listing(lost, 3)
        )
    return fixes[kept]
