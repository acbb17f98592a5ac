"""Which hours of a track to predict, and each member's drivers for them."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.errors import InputError, listing
from stormscale.features.cases import Domain, Drivers
from stormscale.features.drivers import make_drivers
from stormscale.progress import progress
from stormscale.surrogate.envelope import Envelope
from stormscale.surrogate.model import Model, Wind

log = logging.getLogger(__name__)

Moment = str | datetime | np.datetime64 | None

# Reports from this long before the first hour still tell a model how the stations and the track compare.
LEAD_IN = pd.Timedelta(hours=24)


@dataclass(frozen=True)
class Scenario:
    """One storm: the hours to predict, the members that cover any of them, and which hours are unfamiliar."""

    times: pd.DatetimeIndex
    members: dict[str, Drivers]
    outside: NDArray[np.bool_]

    @classmethod
    def of(
        cls,
        fixes: pd.DataFrame,
        reports: pd.DataFrame | None,
        domain: Domain,
        envelope: Envelope,
        start: Moment,
        end: Moment,
    ) -> Self:
        """Without `start` and `end`, take the hours in which the storm is as near as training storms were."""
        storm = fixes["storm"].iloc[0]
        lives = {str(name): make_drivers(rows, reports, domain) for name, rows in fixes.groupby("member")}
        beyond = pd.concat(envelope.outside(life.track, domain) for life in lives.values()).sort_index()
        if start is None and end is None:
            times = _near_hours(storm, beyond)
        else:
            times = _asked_hours(storm, beyond.index.unique(), _to_utc("start", start), _to_utc("end", end))
        beyond = beyond.loc[times].groupby(level=0).any()
        outside = beyond.any(axis=1).to_numpy()
        if beyond["distance_km"].all():
            log.warning(
                "%s stays farther off than any training storm, so the wind is an extrapolation.", storm
            )
        elif outside.any():
            log.warning(
                "%d of %d hours are marked outside_training: %s lies beyond the training storms in %s.",
                *(outside.sum(), len(times), storm, ", ".join(beyond.columns[beyond.any()])),
            )
        _tell_of_estimates(storm, lives, times)
        return cls(times, _covering(lives, times), outside)

    def winds(self, model: Model) -> Iterator[tuple[NDArray[np.intp], Wind]]:
        """For each member in turn, the positions in `times` of the hours that it covers, and its wind."""
        count = len(self.members)
        with progress("Members", count) if count > 1 else nullcontext(lambda: None) as advance:
            for drivers in self.members.values():
                positions = self.times.get_indexer(drivers.times)
                lead_in = int((positions < 0).sum())
                wind = model.predict(drivers)
                yield positions[lead_in:], Wind(*(values[lead_in:] for values in vars(wind).values()))
                advance()

    def centres(self, coordinate: str) -> NDArray[np.float64]:
        """The storm's `lat` or `lon` on (member, time), which is NaN where a member has ended."""
        return np.stack([drivers.track[coordinate].reindex(self.times) for drivers in self.members.values()])

    @property
    def reporting(self) -> NDArray[np.bool_]:
        """For each station, whether it reports in any of the hours."""
        reports = [drivers.observed[drivers.times >= self.times[0]] for drivers in self.members.values()]
        return np.isfinite(np.concatenate(reports)).any(axis=(0, 2))


def _tell_of_estimates(storm: str, lives: Mapping[str, Drivers], times: pd.DatetimeIndex) -> None:
    hours = pd.concat(life.track[life.times.isin(times)] for life in lives.values())
    for mark, column in ("wind_estimated", "max_wind_ms"), ("radius_estimated", "radius_km"):
        if share := hours[mark].mean():
            log.warning(
                "%s has no %s in %.0f%% of these hours, so it is estimated.", storm, column, 100 * share
            )


def _to_utc(name: str, moment: Moment) -> pd.Timestamp | None:
    if moment is None:
        return None
    try:
        time = pd.Timestamp(
            datetime.fromisoformat(moment.strip().upper()) if isinstance(moment, str) else moment
        )
    except ValueError:
        raise InputError(
            f"--{name} {moment} is not a time. Write it as 2016-09-27T06:00, which is UTC, or add a zone."
        ) from None
    return time.tz_convert(None) if time.tz else time


def _span(times: pd.DatetimeIndex) -> str:
    return f"{times[0]:%Y-%m-%d %H:%M} to {times[-1]:%Y-%m-%d %H:%M} UTC"


def _near_hours(storm: str, beyond: pd.DataFrame) -> pd.DatetimeIndex:
    life, near = beyond.index.unique(), beyond.index[~beyond["distance_km"]]
    times = life[life.slice_indexer(near[0], near[-1])] if len(near) else life
    if len(times) < len(life):
        log.info(
            "Predicting %s, while %s is near. Its track runs from %s; --start and --end choose other hours.",
            *(_span(times), storm, _span(life)),
        )
    return times


def _asked_hours(
    storm: str, life: pd.DatetimeIndex, start: pd.Timestamp | None, end: pd.Timestamp | None
) -> pd.DatetimeIndex:
    for name, time in ("start", start), ("end", end):
        if (
            time is not None
            and not life[0] <= time.ceil("h") <= life[-1]
            and not life[0] <= time.floor("h") <= life[-1]
        ):
            raise InputError(
                f"--{name} {time} UTC is outside the track of {storm}, which runs from {_span(life)}."
            )
    times = life[(life >= (start or life[0])) & (life <= (end or life[-1]))]
    if times.empty:
        raise InputError(
            f"No whole hour lies between --start {start or life[0]} and --end {end or life[-1]} UTC."
        )
    return times


def _covering(lives: Mapping[str, Drivers], times: pd.DatetimeIndex) -> dict[str, Drivers]:
    """Cut each member's life to `times`, and to the reports of the `LEAD_IN` before them."""
    members = {}
    for name, life in lives.items():
        wanted = life.times.isin(times)
        if wanted.any():
            reported = np.isfinite(life.observed).any(axis=(1, 2))
            kept = wanted | (reported & (life.times < times[0]) & (life.times >= times[0] - LEAD_IN))
            members[name] = replace(life, times=life.times[kept], observed=life.observed[kept])
    if short := [name for name, life in lives.items() if not times.isin(life.times).all()]:
        log.warning(
            "%d of %d members do not cover all of %s (%s). Each counts only in the hours that it covers.",
            *(len(short), len(lives), _span(times), listing(short, 8)),
        )
    return members
