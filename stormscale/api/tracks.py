"""`read_tracks`, and tracks as `predict` and `hazard` take them."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from stormscale.errors import InputError, listing
from stormscale.readers.tables.table import Source
from stormscale.readers.tracks import fixes as reader
from stormscale.readers.tracks.columns import COLUMNS
from stormscale.settings.inputs import TableLayout
from stormscale.settings.pipeline import parse
from stormscale.tracks.agencies import agency_name, check_intensity, convert, in_northwest_pacific
from stormscale.tracks.hourly import keeps_radius
from stormscale.tracks.series import Timeline

log = logging.getLogger(__name__)

type Aids = str | Sequence[str] | None


def read_tracks(
    file: Source | Iterable[Source], *, agency: str | None = None, aids: Aids = None, **layout: Any
) -> pd.DataFrame:
    """The fixes of every storm and member in a track file of any format, which `predict` takes back.

    The columns are `storm`, `member`, `time` (UTC), `lat`, `lon`, `pressure_hpa`, `max_wind_ms`, `radius_km`
    (of gales), `agency`, `rmw_km`, `circle_km`, `issued` and `year`. What a file lacks is NaN, NaT or "", and
    winds stay on their agency's scale. `agency` is that of tracks which name none, and the one to take where
    a file has several. `aids` choose among an a-deck's forecasts, as in `"AP*"`. `layout` describes a plain
    table, with `columns`, `units`, `timezone`, `date_format` and `encoding`.
    """
    settings, agency = parse(TableLayout, layout, place="read_tracks"), agency_name(agency or "")
    return _with_agency(reader.read_tracks(file, settings, agency=agency, aids=_listed(aids)), agency)


def read_storm(
    source: Source,
    layout: TableLayout | None = None,
    *,
    scale: str | None,
    storm: str | None = None,
    agency: str | None = None,
    aids: Aids = None,
    partial: bool = False,
) -> pd.DataFrame:
    """The checked fixes of one storm's members, as the agency `scale` would have given them.

    `scale` is a release's agency, or None without a release. A single track whose fixes cannot all be joined
    is refused, unless only a `partial` span of it is wanted.
    """
    agency = agency_name(agency or "")
    fixes = reader.select_storm(reader.read_fixes(source, layout, agency=agency, aids=_listed(aids)), storm)
    begins = fixes["begins"].to_numpy()
    if gap := reader.describe_break(fixes):
        if begins.sum() == 1 and not partial:
            raise InputError(
                f"{gap} Correct them, add fixes between them, or choose one side with --start and --end."
            )
        log.warning("%s The hours between them are left out.", gap)
    fixes = _with_agency(fixes[COLUMNS], agency)
    check_intensity(fixes, fixes["agency"].iloc[-1] or scale or "")
    fixes = convert(fixes, _scale(fixes, scale))
    if (keeps_radius(fixes, Timeline.of(fixes["time"].to_numpy(), begins)) & fixes["radius_km"].isna()).any():
        log.info("%s keeps its last radius_km in the later fixes, which give none.", fixes["storm"].iloc[0])
    return fixes


def read_catalogue(
    sources: Source | Iterable[Source],
    layout: TableLayout | None = None,
    *,
    scale: str | None,
    agency: str | None = None,
) -> pd.DataFrame:
    """The fixes of every storm, as the agency `scale` would have given them. See `read_storm`."""
    agency = agency_name(agency or "")
    fixes = _with_agency(reader.read_tracks(sources, layout, agency=agency), agency)
    return convert(fixes, _scale(fixes, scale))


def _listed(aids: Aids) -> list[str]:
    return [
        aid.strip() for text in ([aids] if isinstance(aids, str) else aids or ()) for aid in text.split(",")
    ]


def _scale(fixes: pd.DataFrame, scale: str | None) -> str:
    """Without a release, winds are 10-minute means: JMA's in its own basin, and plain ones elsewhere."""
    return scale if scale is not None else "JMA" if in_northwest_pacific(fixes) else "WMO"


def _with_agency(fixes: pd.DataFrame, agency: str) -> pd.DataFrame:
    if not agency:
        return fixes
    if others := sorted(set(fixes["agency"].unique()) - {"", agency}):
        log.warning(
            "--agency %s is not used for tracks that name their own agency, and this file names %s.",
            *(agency, listing(others)),
        )
    return fixes.assign(agency=fixes["agency"].mask(fixes["agency"] == "", agency))
