"""Storm tracks, whoever made them."""

import logging
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from stormscale.errors import InputError, listing, suggestion
from stormscale.geo.sphere import distance_km
from stormscale.readers.tables import limits
from stormscale.readers.tables.layouts import slug
from stormscale.readers.tables.table import Source, list_sources
from stormscale.readers.tracks.columns import COLUMNS
from stormscale.readers.tracks.formats import read_file
from stormscale.readers.tracks.overlaps import merge_repeats, one_agency_each, one_forecast_each, share_names
from stormscale.settings.inputs import TableLayout
from stormscale.tracks.series import HOUR, Mask, breaks, sort_fixes

log = logging.getLogger(__name__)


def read_tracks(
    sources: Source | Iterable[Source], layout: TableLayout | None = None, **options: Any
) -> pd.DataFrame:
    """`COLUMNS` of `read_fixes`, with a notice of fixes that cannot be joined."""
    fixes = read_fixes(sources, layout, **options)
    if gap := describe_break(fixes):
        log.warning("%s The hours between them are left out.", gap)
    return fixes[COLUMNS]


def read_fixes(
    sources: Source | Iterable[Source],
    layout: TableLayout | None = None,
    *,
    agency: str = "",
    aids: Sequence[str] = (),
) -> pd.DataFrame:
    """The fixes of every storm, sorted by storm, member and time, with their `id`, `name`, `url` and `line`.

    `begins` marks the first fix of each track.
    `agency` is the one to take where several tracked a storm, and `aids` choose among an a-deck's forecasts.
    """
    parts, synthetic_years = [], 0
    for source in list_sources(sources):
        parts.append(part := read_file(source, layout or TableLayout(), agency, aids, synthetic_years))
        if part["agency"].iloc[0] == "STORM":
            synthetic_years = int(part["year"].max()) + 1
    fixes = share_names(pd.concat(parts, ignore_index=True)) if len(parts) > 1 else parts[0]
    fixes, begins = sort_fixes(one_forecast_each(one_agency_each(fixes, agency)))
    _refuse_long_lives(fixes, begins)
    described = _has_intensity(fixes, begins)
    if described.any() and not described.all():
        tracks = (fixes["storm"] + " " + fixes["member"])[begins & ~described].str.strip()
        log.warning("Left out, for want of a wind or a pressure: %s.", listing(tracks, 5))
        fixes, begins = fixes[described], begins[described]
    return merge_repeats(fixes.assign(begins=begins), begins).reset_index(drop=True)


def describe_break(fixes: pd.DataFrame) -> str:
    """A sentence on the first two of `read_fixes` that cannot be joined, if there are any."""
    if not len(rows := np.flatnonzero(breaks(fixes, fixes["begins"].to_numpy()))):
        return ""
    before, after = fixes.iloc[rows[0] - 1], fixes.iloc[rows[0]]
    track = f"member {after['member']} of {after['storm']}" if after["member"] else after["storm"]
    return (
        f"{after['url']}, lines {before['line']} and {after['line']}: these fixes of {track} are "
        f"{(after['time'] - before['time']) / HOUR:g} hours and "
        f"{distance_km(before['lat'], before['lon'], after['lat'], after['lon']):.0f} km apart, "
        f"and cannot be joined{f', nor can {len(rows) - 1} more pairs' if len(rows) > 1 else ''}."
    )


def select_storm(tracks: pd.DataFrame, name: str | None) -> pd.DataFrame:
    """The rows of one storm. Its name or id will do if no other has it, and none if it is alone."""
    storms, wanted = tracks["storm"].unique().tolist(), slug(name or "")
    found = [wanted] if wanted in storms else storms
    if wanted and wanted not in storms:
        labels = tracks.filter(["storm", "id", "name"]).drop_duplicates().itertuples(index=False)
        found = list(dict.fromkeys(storm for storm, *others in labels if wanted in _spellings(storm, others)))
    if len(found) > 1:
        shown, called = listing(found[::-1], 8), f" called {name}" if name else ""
        raise InputError(f"The track has {len(found)} storms{called}: {shown}. Choose one with --storm.")
    if not found:
        dated = re.sub(r"^(\D+?)-?(\d{4})$", r"\2-\1", wanted)
        raise InputError(f"The track has no storm {name!r}. {nearest_storms(dated, storms)}")
    return (tracks[tracks["storm"] == found[0]] if len(storms) > 1 else tracks).reset_index(drop=True)


def nearest_storms(wanted: str, storms: list[str]) -> str:
    namesakes = [storm for storm in storms if storm.partition("-")[2] == wanted.partition("-")[2]]
    return suggestion(wanted, namesakes or storms)


def _spellings(storm: str, others: Iterable[str]) -> set[str]:
    year, _, name = storm.partition("-")
    names = {name, name.removeprefix("unnamed-"), *map(slug, others)}
    return {form.format(one, year) for one in names for form in ("{}", "{}{}", "{}-{}", "{1}-{0}")}


def _has_intensity(fixes: pd.DataFrame, begins: Mask) -> Mask:
    given = ~np.isnan(fixes["max_wind_ms"].to_numpy()) | ~np.isnan(fixes["pressure_hpa"].to_numpy())
    return np.logical_or.reduceat(given, np.flatnonzero(begins))[np.cumsum(begins) - 1]


def _refuse_long_lives(fixes: pd.DataFrame, begins: Mask) -> None:
    times = fixes["time"].to_numpy()
    first = times[begins][np.cumsum(begins) - 1]
    if (long := times - first > np.timedelta64(limits.STORM_DAYS, "D")).any():
        fix = fixes.iloc[long.argmax()]
        raise InputError(
            f"{fix['url']}, line {fix['line']}: {fix['time']} is over {limits.STORM_DAYS} days after the "
            f"first fix of {fix['storm']}, at {pd.Timestamp(first[long.argmax()])}. Is one of them mistyped?"
        )
