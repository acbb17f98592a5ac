"""The process that predicts for `Outlook`. It reads a request, and gives its notices on standard error."""

import logging
import os
import pickle
import sys
from typing import Any

import pandas as pd

from stormscale.api.surrogate import Surrogate, load_surrogate
from stormscale.api.tracks import read_storm
from stormscale.errors import DamagedError, InputError
from stormscale.readers.stations.lists import read_points
from stormscale.settings.prediction import Question
from stormscale.site.model import GUST, REPORTED
from stormscale.storage import Location

log = logging.getLogger(__name__)

type Gusts = list[tuple[str, dict[pd.Timestamp, float]]]


def predict_hours(
    *,
    track: str,
    written: pd.Timestamp,
    points: Location,
    workspace: Location | None,
    hour: pd.Timestamp,
    on: str,
    thresholds: list[float],
    gusts: Gusts,
) -> dict[str, Any]:
    """From `hour` on. A track with no time of issue is a forecast from when it was `written`."""
    surrogate = load_surrogate(workspace)
    fixes = read_storm(track, scale=surrogate.agency)
    first, last = fixes["time"].agg(["min", "max"])
    if last < hour + pd.Timedelta(hours=1):
        raise InputError(f"{track} ends at {last} UTC, and it is {hour} or later. Give a newer track.")
    found = surrogate.assess(
        track,
        points=points,
        observations=_reports(surrogate, points, gusts),
        on=on,
        start=max(hour, first),
        issued=max(min(written, hour), first) if fixes["issued"].isna().all() else None,
        threshold=thresholds or Question.model_fields["threshold"].default,
    )
    name, about = found.odds.attrs["variable"], found.dataset.attrs
    names = {name: "forecast", f"{name}_lower": "lower", f"{name}_upper": "upper"}
    hours = found.table[["point", "time", *names]].rename(columns=names).drop_duplicates(["point", "time"])
    summary = found.summary.loc[:, :"latest_end"].dropna(subset="peak")
    return {
        "track": track,
        "storm": about["storm"],
        "wind": on,
        "stations": [station for station in about["stations"].split(", ") if station],
        "summary": summary.astype(object).where(summary.notna(), None).to_dict("records"),
        "hours": hours.dropna().to_dict("records"),
    }


def _reports(surrogate: Surrogate, points: Location, gusts: Gusts) -> pd.DataFrame | None:
    """A record stands at the point of its name, or at the only point if it is the only record."""
    local, rows = surrogate.at(listed := read_points(points)), []
    for point, number in zip(pd.DataFrame(local.points)["point"], local.sites.stations, strict=True):
        for record, hours in gusts if number >= 0 else []:
            if record.casefold() == point.casefold() or len(gusts) == len(listed) == 1:
                rows += [
                    (hour, local.sites.model.stations[number].station, gust) for hour, gust in hours.items()
                ]
                if not hours:
                    log.warning(
                        "%s has no whole hour of gusts with a time zone, so it corrects nothing.", record
                    )
    return pd.DataFrame(rows, columns=["time", "station", REPORTED[GUST]]) if rows else None


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        pickle.dump(predict_hours(**pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    except (InputError, DamagedError, OSError) as error:
        sys.exit(" ".join(str(error).splitlines()))
