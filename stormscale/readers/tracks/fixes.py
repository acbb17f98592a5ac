"""Storm tracks, whoever made them."""

import logging
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from stormscale.errors import InputError, suggestion
from stormscale.readers.tables import limits
from stormscale.readers.tables.files import read_content, to_utf8
from stormscale.readers.tables.layouts import slug
from stormscale.readers.tables.table import Source, list_sources, read_table, to_table
from stormscale.readers.tables.units import QUANTITIES
from stormscale.readers.tracks.best_tracks import FORMATS
from stormscale.readers.tracks.track_tables import MEASURES, parse_table
from stormscale.settings.inputs import TableLayout

log = logging.getLogger(__name__)

KEYS = ["storm", "agency", "member", "time"]
NAMELESS = frozenset({"", "nameless", "unnamed", "noname", "no-name", "not-named"})


def read_tracks(sources: Source | Iterable[Source], layout: TableLayout | None = None) -> pd.DataFrame:
    """The fixes in JMA, CMA, ATCF, HURDAT2, IBTrACS or plain files, sorted by storm, member and time.

    Times are UTC, without a zone. What a file does not give is NaN, or "" for `member` and `agency`.
    `radius_km` is the mean reach of gale-force wind. A storm that several agencies tracked is taken from
    the one that has the most storms.
    """
    fixes = pd.concat(
        [_read(source, layout or TableLayout()) for source in list_sources(sources)], ignore_index=True
    )
    fixes = _merge_repeats(_one_agency_each(fixes).sort_values(KEYS, kind="stable"))
    lives = fixes.groupby("storm", sort=False)["time"]
    if (long := fixes["time"] - lives.transform("min") > pd.Timedelta(days=limits.STORM_DAYS)).any():
        fix = fixes[long].iloc[0]
        raise InputError(
            f"{fix['url']}, line {fix['line']}: {fix['time']} is over {limits.STORM_DAYS} days after the "
            f"first fix of {fix['storm']}, at {lives.min()[fix['storm']]}. Is one of them mistyped?"
        )
    return fixes[["storm", "member", "time", *MEASURES, "agency"]].reset_index(drop=True)


def select_storm(tracks: pd.DataFrame, name: str | None) -> pd.DataFrame:
    """The rows of one storm. Its name will do if only one year has it, and none if it is alone."""
    storms = list(tracks["storm"].unique())
    wanted = slug(name or "")
    if swapped := re.fullmatch(r"(.+?)-?(\d{4})", wanted if wanted not in storms else ""):
        wanted = f"{swapped[2]}-{swapped[1]}"
    found = [storm for storm in storms if wanted in ("", storm, storm.partition("-")[2])]
    if len(found) > 1:
        shown, called = ", ".join(found[-8:]), f" called {name}" if name else ""
        raise InputError(
            f"The track has {len(found)} storms{called}, such as {shown}. Choose one with --storm."
        )
    if not found:
        raise InputError(f"The track has no storm {name!r}. {nearest_storms(wanted, storms)}")
    return tracks[tracks["storm"] == found[0]].reset_index(drop=True)


def nearest_storms(wanted: str, storms: list[str]) -> str:
    namesakes = [storm for storm in storms if storm.partition("-")[2] == wanted.partition("-")[2]]
    return suggestion(wanted, namesakes or storms)


def _parse(source: Source, layout: TableLayout) -> pd.DataFrame:
    if not isinstance(source, str):
        return parse_table(read_table(source, layout))
    content = read_content(source)
    head = content[:400].decode("ascii", "ignore").replace("\0", "").lstrip()
    if parse := next((parse for start, parse in FORMATS if start.match(head)), None):
        return parse(to_utf8(content, source, layout.encoding)[0].decode().splitlines(), source)
    return parse_table(to_table(content, source, layout))


def _read(source: Source, layout: TableLayout) -> pd.DataFrame:
    fixes, url = _parse(source, layout), source if isinstance(source, str) else "table"
    if fixes.empty:
        raise InputError(f"{url} holds no fix of any storm.")
    for ours in MEASURES:
        values, quantity = fixes[ours].astype(float), QUANTITIES[ours]
        fixes[ours] = values = values if ours in ("lat", "lon") else values.where(values > 0)
        # HURDAT2 counts longitude westward past 180.
        if (bad := (values < quantity.low - 180 * (ours == "lon")) | (values > quantity.high)).any():
            raise InputError(
                f"{url}, line {fixes['line'][bad].iloc[0]}: {ours} cannot be {values[bad].iloc[0]:g}."
            )
    return fixes.assign(
        storm=_storm_names(fixes),
        member=fixes.get("member", ""),
        time=fixes["time"].astype("datetime64[ns]"),
        lon=((fixes["lon"] + 180) % 360 - 180).round(8),
        url=url,
    )[[*KEYS, *MEASURES, "url", "line"]]


def _storm_names(fixes: pd.DataFrame) -> np.ndarray:
    """`<year>-<name>`, with the agency's number for a storm that has no name, or the second with its name."""
    groups = fixes.groupby(["year", "id", "name"], observed=True, sort=False)
    names: dict[str, None] = {}
    for year, number, name in groups.size().index:
        storm = f"{year}-{'unnamed' if slug(name) in NAMELESS else slug(name)}"
        if storm in names or slug(name) in NAMELESS:
            storm = f"{storm}-{slug(number)}"
        names[f"{storm}-{len(names)}" if storm in names else storm] = None
    return np.array(list(names), object)[groups.ngroup()]


def _one_agency_each(fixes: pd.DataFrame) -> pd.DataFrame:
    if fixes["agency"].nunique() == 1:
        return fixes
    rank = fixes["agency"].map(fixes.groupby("agency")["storm"].nunique().rank(method="first"))
    chosen = rank == rank.groupby(fixes["storm"]).transform("max")
    for agency, storms in fixes[~chosen].groupby("agency")["storm"].unique().items():
        whose = f"{agency}'s tracks" if agency else "Tracks with no agency"
        log.warning(
            "%s of %d storms (%s first) are left out for another agency's.", whose, len(storms), storms[0]
        )
    return fixes[chosen]


def _merge_repeats(fixes: pd.DataFrame) -> pd.DataFrame:
    """One row for each time, from rows that repeat or complete one another."""
    if not fixes.duplicated(KEYS).any():
        return fixes
    groups = fixes.groupby(KEYS, sort=False)
    differs = (fixes[MEASURES] - groups[MEASURES].transform("first")).abs() > 1e-6
    if differs.any(axis=None):
        fix = fixes[differs.any(axis=1)].iloc[0]
        raise InputError(
            f"{fix['url']}, line {fix['line']}: {fix['storm']} already has a different fix at {fix['time']}. "
            "Remove one, or tell the tracks apart with a `member` column."
        )
    return groups.first().reset_index()
