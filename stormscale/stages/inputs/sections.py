"""A pipeline's sections as tables, the same for `run` and for `check`."""

from collections.abc import Iterable

import pandas as pd

from stormscale import storage
from stormscale.errors import InputError, listing, suggestion
from stormscale.geo.grid import Grid
from stormscale.readers.stations.lists import STATION_COLUMNS, read_stations, read_storms
from stormscale.readers.stations.observations import Reports
from stormscale.readers.tables.series import describe_dropped
from stormscale.readers.tracks.fixes import nearest_storms, read_tracks
from stormscale.settings.inputs import Observations, Stations, Storms, TableLayout
from stormscale.tracks.agencies import convert

NO_REPORTS = (
    "No report of a station in the domain falls within a WRF run. Are the places, dates and time zone right?"
)


def study_tracks(settings: Storms) -> pd.DataFrame:
    """One track for each storm, all as one agency would have given them."""
    tracks = read_tracks(settings.tracks, settings)
    if tracks["member"].nunique() > 1 and (several := tracks.groupby("storm")["member"].nunique() > 1).any():
        raise InputError(
            f"{settings.tracks[0]}: {several.idxmax()} has an ensemble of tracks. Train on its best track."
        )
    stated = tracks["agency"][tracks["agency"] != ""]
    agency = (settings.agency or "").upper() or "".join(stated.mode()[:1])
    return convert(
        tracks.assign(agency=tracks["agency"].replace("", agency)) if settings.agency else tracks, agency
    )


def listed_storms(settings: Storms, tracks: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The storms of the list, or without one all that have a track; and notices."""
    tracked = list(tracks["storm"].unique())
    if not settings.file:
        return pd.DataFrame({"storm": tracked, "first_day": pd.NaT, "last_day": pd.NaT}), []
    storms = read_storms(settings.file)
    unknown = storms["storm"][~storms["storm"].isin(tracked)]
    notices = [
        f"{settings.file}: {storm} has no track. {nearest_storms(storm, tracked)}" for storm in unknown
    ]
    if len(unknown) == len(storms):
        raise InputError("\n".join(notices[:5]))
    return storms, notices


def to_candidates(tracks: pd.DataFrame, storms: pd.DataFrame) -> pd.DataFrame:
    """The fixes that runs are matched to. Storms that are not `listed` are there to claim their own runs."""
    fixes = tracks[["storm", "time", "lat", "lon"]].merge(storms, how="left", on="storm")
    return fixes.assign(listed=fixes["storm"].isin(storms["storm"]))


def study_stations(settings: Stations | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """All the stations of the file, and those to use."""
    if settings is None:
        kinds = {column: str if column in ("station", "name") else float for column in STATION_COLUMNS}
        return (none := pd.DataFrame(columns=STATION_COLUMNS).astype(kinds)), none
    known = read_stations(settings.file, TableLayout(columns=settings.columns, encoding=settings.encoding))
    if settings.use is None:
        return known, known
    ids, names = known["station"].str.casefold(), known["name"].str.casefold()
    if unknown := [name for name in settings.use if name.casefold() not in {*ids, *names}]:
        options = [*known["station"], *known["name"]]
        raise InputError(
            "\n".join(
                f"stations.use: {settings.file} has no {name}. {suggestion(name, options)}"
                for name in unknown
            )
        )
    wanted = [name.casefold() for name in settings.use]
    return known, known[ids.isin(wanted) | names.isin(wanted)].reset_index(drop=True)


def observation_files(sections: Iterable[Observations]) -> list[tuple[str, Observations]]:
    return [(file.url, section) for section in sections for file in storage.list_files(section.files)]


def report_notices(reports: Reports) -> list[str]:
    notices = []
    if reports.strangers:
        notices.append(
            f"Not in the stations file, so their reports are left out: {listing(reports.strangers)}."
        )
    if reports.dropped:
        notices.append(f"Left out of the stations' reports: {describe_dropped(reports.dropped)}.")
    return notices


def locate_stations(stations: pd.DataFrame, grid: Grid) -> tuple[pd.DataFrame, list[str]]:
    """The stations inside the grid, by id and with `x` and `y`; and a notice of the others."""
    x, y = grid.locate(stations["lat"], stations["lon"])
    inside = grid.contains(stations["lat"], stations["lon"])
    outside = stations["name"][~inside]
    notices = [f"Outside the domain, and left out: {listing(outside)}."] if len(outside) else []
    return stations.assign(x=x, y=y)[inside].sort_values("station", ignore_index=True), notices
