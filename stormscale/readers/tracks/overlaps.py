"""One fix for each storm, member and time, where agencies, forecasts or rows describe the same hours."""

import logging

import numpy as np
import pandas as pd

from stormscale.errors import InputError
from stormscale.readers.tracks.columns import MEASURES
from stormscale.tracks.series import Mask

log = logging.getLogger(__name__)

KEYS = ["storm", "member", "time"]


def share_names(fixes: pd.DataFrame) -> pd.DataFrame:
    """A storm that has no name in one file, as in most a-decks, takes the name that its id has in another."""
    if not (nameless := fixes["name"].str.startswith("unnamed-")).any():
        return fixes
    keys = [fixes[key] for key in ("agency", "year", "id")]
    named = fixes[["storm", "name"]].mask(nameless, axis=0)
    return fixes.assign(
        **named.fillna(named.groupby(keys).transform("first")).fillna(fixes[["storm", "name"]])
    )


def one_agency_each(fixes: pd.DataFrame, preferred: str) -> pd.DataFrame:
    """Of agencies that tracked a storm at once, take the `preferred`, or else the one with most storms."""
    if (fixes["agency"] == fixes["agency"].iloc[0]).all():
        return fixes
    parts = [fixes["storm"], fixes["issued"].isna()]
    times = fixes.groupby([*parts, "agency"])["time"]
    first, last = times.transform("min").groupby(parts), times.transform("max").groupby(parts)
    counts = fixes.groupby("agency")["storm"].nunique().rank(method="first")
    rank = fixes["agency"].map(counts.mask((counts.index == preferred) & bool(preferred), np.inf))
    chosen = (rank == rank.groupby(parts).transform("max")) | (first.transform("max") > last.transform("min"))
    for agency, storms in fixes[~chosen].groupby("agency")["storm"].unique().items():
        whose = f"{agency}'s tracks" if agency else "Tracks with no agency"
        log.warning(
            "%s of %d storms (%s first) are left out for another agency's.", whose, len(storms), storms[0]
        )
    return fixes[chosen]


def one_forecast_each(fixes: pd.DataFrame) -> pd.DataFrame:
    """Each storm's latest forecast, whose members all continue the storm's best track."""
    issued = fixes["issued"].to_numpy().view(np.int64)
    if (issued == issued[0]).all():
        return fixes
    latest = fixes.groupby("storm")["issued"].transform("max")
    for storm, start in latest[fixes["issued"] < latest].groupby(fixes["storm"]).first().items():
        log.warning("%s: taking the forecast of %s UTC, and leaving out earlier ones.", storm, start)
    is_best = fixes["issued"].isna() & latest.notna()
    best_until = fixes["time"].where(is_best).groupby(fixes["storm"]).transform("max")
    forecasts = fixes[(fixes["issued"] == latest) & ~(fixes["time"] < best_until)]
    members = forecasts[["storm", "member", "issued"]].drop_duplicates()
    past = fixes[is_best].drop(columns="issued").rename(columns={"member": "own"})
    past = past.merge(members, "left", "storm")
    past = past[(past["own"] == "") | (past["own"] == past["member"]) | past["member"].isna()]
    past["member"] = past["member"].fillna(past.pop("own"))
    # At the hour that both have, the best track gives what the forecast lacks.
    both = pd.concat([forecasts, past], ignore_index=True)
    shared = both.groupby(KEYS)["time"].transform("size") > 1
    shared &= both["time"] == past.groupby("storm")["time"].max().reindex(both["storm"]).to_numpy()
    joints = both[shared].groupby(KEYS, as_index=False).first()
    return pd.concat([fixes[latest.isna()], both[~shared], joints], ignore_index=True)


def merge_repeats(fixes: pd.DataFrame, begins: Mask) -> pd.DataFrame:
    """One row for each time, from sorted rows that repeat or complete one another."""
    times = fixes["time"].to_numpy()
    if (new := begins | (times != np.roll(times, 1))).all():
        return fixes
    groups = fixes.groupby(np.cumsum(new))
    differs = (fixes[MEASURES] - groups[MEASURES].transform("first")).abs() > 1e-6
    if differs.any(axis=None):
        fix = fixes[differs.any(axis=1)].iloc[0]
        raise InputError(
            f"{fix['url']}, line {fix['line']}: {fix['storm']} already has a different fix at {fix['time']}. "
            "Remove one, or tell the tracks apart with a `storm_id` or a `member` column."
        )
    return groups.first()
