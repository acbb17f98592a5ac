"""Which hours of a track to predict, and the drivers of its members for them."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.errors import InputError, listing
from stormscale.features.cases import Domain, Drivers
from stormscale.features.drivers import hourly_reports
from stormscale.surrogate.model import Model, Wind
from stormscale.surrogate.prediction.envelope import Envelope
from stormscale.surrogate.prediction.reports import faulty_stations
from stormscale.tracks.hourly import hourly_tracks

log = logging.getLogger(__name__)

Moment = str | datetime | np.datetime64 | None

# Reports from this long before the first hour still tell a model how the stations and the track compare.
LEAD_IN = pd.Timedelta(hours=24)
# Reports are checked against so many members.
CHECKED_MEMBERS = 10


@dataclass(frozen=True)
class Scenario:
    """One storm: the hours to predict, the members that cover any of them, and which hours are unfamiliar.

    `track` has every hour of those members, with their numbers in the column `track` and whether the storm is
    `near`. `observed` is as in `Drivers`, for each hour of `life`.
    """

    storm: str
    times: pd.DatetimeIndex
    members: list[str]
    track: pd.DataFrame
    outside: NDArray[np.bool_]
    life: pd.DatetimeIndex
    observed: NDArray[np.float32]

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
        storm, middle = str(fixes["storm"].iloc[0]), tuple(size // 2 for size in domain.lon.shape)
        track = hourly_tracks(fixes, float(domain.lon[middle])).set_index("time")
        if track.empty:
            raise InputError(f"The track of {storm} covers no whole hour.")
        beyond, life = envelope.outside(track, domain), track.index.unique().sort_values()
        if start is None and end is None:
            times = _near_hours(storm, life, track.index[~beyond["distance_km"]])
        else:
            times = _asked_hours(storm, life, _to_utc("start", start), _to_utc("end", end))
        wanted = track.index.isin(times)
        outside = _unfamiliar(storm, beyond[wanted].groupby(level=0).any())
        _tell_of_estimates(storm, track[wanted])
        numbers, members = track["member"].factorize()
        covered = np.bincount(numbers, wanted)
        if len(short := members[covered < len(times)]):
            log.warning(
                "%d of %d members do not cover all of %s (%s). Each counts only in the hours that it covers.",
                *(len(short), len(members), _span(times), listing(short, 8)),
            )
        track = track.assign(
            track=np.cumsum(covered > 0)[numbers] - 1, near=~beyond["distance_km"].to_numpy()
        )
        observed = hourly_reports(reports, life, pd.Index(domain.stations["station"]))
        return cls(
            storm, times, list(members[covered > 0]), track[covered[numbers] > 0], outside, life, observed
        )

    def checked(self, model: Model, domain: Domain) -> Self:
        """Without the reports that `model` finds to be in a wrong unit or on a wrong clock."""
        track = self.track[self.track["track"] < CHECKED_MEMBERS]
        if not np.isfinite((drivers := self._drivers(track, track["near"].to_numpy())).observed).any():
            return self
        faulty = domain.stations["station"].isin(faulty_stations(model, domain, drivers)).to_numpy()
        return replace(self, observed=np.where(faulty[:, None], np.nan, self.observed))

    def batches(self, members: int) -> Iterator[Drivers]:
        """Some members at a time. Reports of the `LEAD_IN` add their hours."""
        reported = self.life[np.isfinite(self.observed).any(axis=(1, 2))]
        hours = self.times.union(reported[(reported < self.times[0]) & (reported >= self.times[0] - LEAD_IN)])
        edges = self.track["track"].searchsorted(range(0, len(self.members) + members, members))
        for first, last in pairwise(edges):
            track = self.track.iloc[first:last]
            yield self._drivers(track, track.index.isin(hours))

    def arrange(self, drivers: Drivers, wind: Wind) -> Wind:
        """A batch's wind on (member, time, place), with NaN where a member has ended."""
        members, hours = (
            drivers.track["track"].to_numpy()[drivers.rows],
            self.times.get_indexer(drivers.times),
        )
        shape, asked = (members[-1] - members[0] + 1, len(self.times), wind.speed.shape[1]), hours >= 0
        if asked.all() and len(hours) == shape[0] * shape[1]:
            return Wind(*(values.reshape(shape) for values in vars(wind).values()))
        arranged = np.full((len(vars(wind)), *shape), np.nan, np.float32)
        arranged[:, members[asked] - members[0], hours[asked]] = list(vars(wind[asked]).values())
        return Wind(*arranged)

    def centres(self, coordinate: str) -> NDArray[np.float64]:
        """The storm's `lat` or `lon` on (member, time), which is NaN where a member has ended."""
        hours, centres = (
            self.times.get_indexer(self.track.index),
            np.full((len(self.members), len(self.times)), np.nan),
        )
        centres[self.track["track"].to_numpy()[hours >= 0], hours[hours >= 0]] = self.track[
            coordinate
        ].to_numpy()[hours >= 0]
        return centres

    @property
    def reporting(self) -> NDArray[np.bool_]:
        """For each station, whether it reports in any of the hours."""
        return np.isfinite(self.observed[self.life.get_indexer(self.times)]).any(axis=(0, 2))

    def _drivers(self, track: pd.DataFrame, selected: NDArray[np.bool_]) -> Drivers:
        times = track.index[selected]
        return Drivers(self.storm, times, track, self.observed[self.life.get_indexer(times)], selected)


def _unfamiliar(storm: str, beyond: pd.DataFrame) -> NDArray[np.bool_]:
    outside = beyond.any(axis=1).to_numpy()
    if beyond["distance_km"].all():
        log.warning("%s stays farther off than any training storm, so the wind is an extrapolation.", storm)
    elif outside.any():
        log.warning(
            "%d of %d hours are marked outside_training: %s lies beyond the training storms in %s.",
            *(outside.sum(), len(outside), storm, ", ".join(beyond.columns[beyond.any()])),
        )
    return outside


def _tell_of_estimates(storm: str, hours: pd.DataFrame) -> None:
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


def _near_hours(storm: str, life: pd.DatetimeIndex, near: pd.DatetimeIndex) -> pd.DatetimeIndex:
    times = life[life.slice_indexer(near.min(), near.max())] if len(near) else life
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
