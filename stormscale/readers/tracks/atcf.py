"""ATCF decks: a best track, and one forecast out of all the aids and hours that an a-deck holds."""

import logging
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from stormscale.errors import InputError, listing
from stormscale.readers.tracks.best_tracks import ATCF, parse_text
from stormscale.readers.tracks.columns import american_agency, map_distinct
from stormscale.readers.tracks.storms import is_nameless, lives

log = logging.getLogger(__name__)

OFFICIAL = "OFCL|JTWC"
NUMBERED = r"[A-Z]{2}\d\d|[A-Z]\d{3}"
# Climatology and extrapolation, which only serve to measure the skill of others; and aids that are numbered
# like members, but are a consensus or the scenario of a rapid intensification.
BASELINES = r"CLIP|CLP5|CLIM|XTRP|TCLP|OCD5|BCD5|SHF[R5]|ST5D|C120|HPAC|CARQ|WRNG|[IT]V\d\d|RI\d\d"


def parse_atcf(text: str, url: str, aids: Sequence[str]) -> pd.DataFrame:
    """`aids` are names or patterns, such as `AP*`, that overrule the choice of a forecast."""
    fixes = parse_text(text, url, ATCF)
    fixes["id"] = map_distinct(fixes["id"], lambda cell: cell[:2] + cell[3:].strip().zfill(2))
    fixes["key"] = lives(fixes["id"], fixes["time"])
    names = fixes["name"].mask(map_distinct(fixes["name"], is_nameless, bool))
    fixes = fixes.assign(
        name=names[fixes["time"].sort_values(kind="stable").index].groupby(fixes["key"]).transform("last"),
        year=fixes.groupby("key")["time"].transform("min").dt.year,
        agency=np.where(fixes["member"] == "RJTD", "JMA", map_distinct(fixes["id"], american_agency)),
        radius_km=fixes["radius_km"].where(fixes["threshold"].isin([34, 35])),
    ).fillna({"name": ""})
    # An aid that forecasts intensity alone has no position, and a time has a line for each wind radius.
    fixes = _timed(fixes[(fixes["lat"].abs() > 0) | (fixes["lon"].abs() > 0)])
    fixes = fixes.sort_values("radius_km", kind="stable").drop_duplicates(["key", "member", "issued", "time"])
    if fixes["issued"].isna().all() and not aids:
        return fixes
    chosen = pd.concat(_choose(storm, url, aids) for _, storm in fixes.groupby("key"))
    if chosen.empty:
        wanted = f"forecast by {listing(aids)}" if aids else "best track, official forecast or ensemble"
        raise InputError(
            f"{url} has no {wanted}. "
            f"Choose with --aid from: {listing(sorted(set(fixes['member'].replace('', 'BEST'))))}."
        )
    return chosen


def _timed(fixes: pd.DataFrame) -> pd.DataFrame:
    """A date is the start of a forecast, unless it advances with the lead, as in ADCIRC's files."""
    dates, leads = fixes["time"], pd.to_timedelta(fixes["lead"], "h")
    tracks, best = [fixes["key"], fixes["member"]], fixes["member"] == "BEST"
    in_step = (dates - leads == dates.groupby(tracks).transform("min")).groupby(tracks).transform("all")
    dated = (dates.groupby(tracks).transform("nunique") > 1) & (best | in_step)
    minutes = pd.to_timedelta(fixes["technique"].where(best & (fixes["technique"] < 60), 0), "min")
    return fixes.assign(
        time=dates.where(dated, dates + leads) + minutes,
        issued=dates.mask(best | dated),
        member=fixes["member"].mask(best | dated, ""),
    )


def _choose(storm: pd.DataFrame, url: str, aids: Sequence[str]) -> pd.DataFrame:
    best = storm[storm["issued"].isna()]
    runs = storm.groupby(["member", "issued"])[["lead", "max_wind_ms", "pressure_hpa"]].transform("max")
    forecasts = storm[(runs["lead"] > 0) & (runs[["max_wind_ms", "pressure_hpa"]] > 0).any(axis=1)]
    if aids:
        wanted = map_distinct(forecasts["member"], lambda aid: _is_among(aid, aids), bool)
        forecast = _latest(forecasts[wanted])
        if len(forecast) or not _is_among("BEST", aids):
            best = best[best["time"] <= forecast["issued"].max()]
    else:
        forecast = _default(forecasts)
    if len(best) and not forecast["time"].max() > best["time"].max():
        forecast = forecast[:0]
    if len(best) + len(forecast) and len(storm) > len(best):
        _tell(storm, best, forecast, url)
    return pd.concat([best, forecast])


def _is_among(aid: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(aid, pattern.upper()) for pattern in patterns)


def _latest(forecasts: pd.DataFrame) -> pd.DataFrame:
    return forecasts[forecasts["issued"] == forecasts["issued"].max()]


def _default(forecasts: pd.DataFrame) -> pd.DataFrame:
    """The official forecast, else the numbered ensemble, else the only model."""
    forecasts = forecasts[~forecasts["member"].str.fullmatch(BASELINES)]
    official = _latest(forecasts[forecasts["member"].str.fullmatch(OFFICIAL)])
    if len(official):
        return official[official["member"] == official["member"].max()]
    numbered = forecasts[forecasts["member"].str.fullmatch(NUMBERED)]
    if len(ensemble := numbered[numbered.groupby("issued")["member"].transform("nunique") > 1]):
        return _latest(ensemble)
    return _latest(forecasts) if forecasts["member"].nunique() == 1 else forecasts[:0]


def _tell(storm: pd.DataFrame, best: pd.DataFrame, forecast: pd.DataFrame, url: str) -> None:
    members = sorted(set(forecast["member"]))
    taken = ["the best track"] * bool(len(best))
    if members:
        taken.append(
            f"the forecast of {forecast['issued'].max():%Y-%m-%d %H:%M} UTC by {listing(members, 4)}"
        )
    others = sorted(set(storm["member"].unique()) - {"", *members})
    others += ["forecasts from other hours"] * (storm["issued"].nunique() > 1)
    log.log(
        logging.WARNING if others else logging.INFO,
        "%s, %s: taking %s.%s",
        *(url, storm["id"].iloc[0], " and ".join(taken)),
        f" Left out: {listing(others, 12)}. Choose other aids with --aid." if others else "",
    )
