"""Which hours of a storm to predict, and its members' wind in them."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.errors import InputError, listing
from stormscale.features.cases import STATION_ATTRIBUTES
from stormscale.features.drivers import hourly_reports, hourly_values
from stormscale.geo.sphere import Field, distance_km
from stormscale.settings.prediction import Question
from stormscale.site.model import GUST, MEAN, REPORTED
from stormscale.surrogate.model import Wind
from stormscale.surrogate.prediction.winds import LocalWind
from stormscale.tracks.series import Mask

log = logging.getLogger(__name__)

# Reports from this long before the first hour still tell a model how the stations and the track compare.
LEAD_IN = pd.Timedelta(hours=24)
# A storm has passed once it is this much farther away than it has been.
PASSED_KM = 300
# So far beyond the domain, a sampled storm's wind changes slowly, and is interpolated over so many hours.
FAR_KM, FAR_STEP_HOURS = 150, 6


@dataclass(frozen=True)
class Scenario:
    """One storm: the hours to predict, the members that cover any of them, and which hours are unfamiliar.

    `track` has every hour of those members, with their numbers in the column `track` and whether the storm is
    `near` or `far`. A member is `finished` unless it ends early, before its storm has passed. `observed` is
    as in `Drivers` and `gusts` is on (time, station), for each hour of `life`.
    """

    times: pd.DatetimeIndex
    members: list[str]
    track: pd.DataFrame
    finished: Mask
    outside: Mask
    life: pd.DatetimeIndex
    observed: NDArray[np.float32]
    gusts: Field

    @classmethod
    def of(
        cls,
        track: pd.DataFrame,
        reports: pd.DataFrame | None,
        local: LocalWind,
        asked: Question,
        sampled: bool,
    ) -> Self:
        """Without a start and an end, take the hours in which the storm is near.

        Some `sampled` member always strays, so there it takes several to be near, and most to be unfamiliar.
        """
        storm, track = str(track["storm"].iloc[0]), track.assign(near=local.near(track))
        near = track.groupby("time")["near"].mean() > 0.05 * sampled
        life = pd.DatetimeIndex(near.index)
        if asked.start is None and asked.end is None:
            times = _near_hours(storm, life, life[near])
        else:
            times = _asked_hours(storm, life, asked.start, asked.end)
        wanted, outside = track["time"].isin(times).to_numpy(), np.zeros(len(times), bool)
        if local.envelope:
            beyond = local.envelope.outside(track[wanted], local.domain)
            outside = _unfamiliar(storm, beyond.groupby(track["time"]).mean() > 0.5 * sampled)
        numbers, members = track["member"].factorize()
        covered = np.bincount(numbers, wanted)
        if len(short := members[covered < len(times)]):
            log.warning(
                "%d of %d members do not cover all of %s (%s). Each counts only in the hours that it covers.",
                *(len(short), len(members), _span(times), listing(short, 8)),
            )
        track = track.assign(track=np.cumsum(covered > 0)[numbers] - 1)[covered[numbers] > 0]
        stations = pd.Index(local.domain.stations["station"])
        observed = hourly_reports(reports, life, stations)
        gusts = np.full(observed.shape[:2], np.nan)
        if reports is not None and local.sites.model.stations:
            gusts = hourly_values(reports, life, stations, REPORTED[GUST])
        middle = local.middle.lat, local.middle.lon
        track["km"] = distance_km(track["lat"].to_numpy(), track["lon"].to_numpy(), *middle)
        reach = distance_km(local.domain.lat, local.domain.lon, *middle).max() + FAR_KM
        track["far"] = (track["km"] > reach) & (sampled and local.envelope is not None)
        finished = _finished(track, times[-1])
        return cls(times, list(members[covered > 0]), track, finished, outside, life, observed, gusts)

    @cached_property
    def hours(self) -> pd.DatetimeIndex:
        """`times`, after the hours of the `LEAD_IN` from its first report on."""
        earlier = (self.life < self.times[0]) & (self.life >= self.times[0] - LEAD_IN)
        return self.times.union(self.life[earlier & (np.cumsum(earlier & self._reported.any(axis=1)) > 0)])

    def wind(self, local: LocalWind, *, alone: bool = False) -> Wind:
        """On (member, hour, place), with NaN where a member has ended. `alone` leaves out the reports."""
        hour, member = self.hours.get_indexer(self.track["time"]), self.track["track"].to_numpy()
        observed = self.observed[self.life.get_indexer(self.hours)]
        reported = np.isfinite(observed).any(axis=(1, 2)) & (not alone)
        between = (hour > 0) & (hour < len(self.hours) - 1) & (hour % FAR_STEP_HOURS > 0) & ~reported[hour]
        selected = (hour >= 0) & ~(skipped := between & self.track["far"].to_numpy())
        fields = np.full((5, len(self.members), len(self.hours), len(local)), np.nan, np.float32)
        for rows, wind in local.batches(
            self.track, selected, observed[hour[selected]] if reported.any() else None
        ):
            for field, values in zip(fields, vars(wind).values(), strict=True):
                field[member[rows], hour[rows]] = values
        _interpolate(fields, member[skipped] * len(self.hours) + hour[skipped])
        return Wind(*fields)

    def anemometers(self, hours: pd.DatetimeIndex) -> dict[str, Field]:
        """The reported mean and gust, on (hour, station)."""
        rows = self.life.get_indexer(hours)
        return {MEAN: self.observed[rows, :, STATION_ATTRIBUTES.index("wind_speed")], GUST: self.gusts[rows]}

    def centres(self, coordinate: str) -> NDArray[np.float64]:
        """The storm's `lat` or `lon` on (member, time), which is NaN where a member has ended."""
        return self.track.pivot(index="track", columns="time", values=coordinate)[self.times].to_numpy()

    @property
    def notices(self) -> Iterator[str]:
        """What the track leaves in doubt."""
        storm, hours = self.track["storm"].iloc[0], self.track[self.track["time"].isin(self.times)]
        if not (hours["near"].any() or self.outside.any()):
            yield f"{storm} is far away in all these hours. Check the places, the storm and the times."
        for mark, missing in ("wind_estimated", "highest wind"), ("radius_estimated", "gale radius"):
            if share := hours[mark].mean():
                yield f"{storm} has no {missing} in {share:.0%} of these hours, so it is estimated."

    @property
    def reporting(self) -> Mask:
        """For each station, whether it reports in any of the `hours`."""
        return self._reported[self.life.get_indexer(self.hours)].any(axis=0)

    @property
    def _reported(self) -> Mask:
        return np.isfinite(self.observed).any(axis=2) | np.isfinite(self.gusts)


def _interpolate(fields: Field, missing: NDArray[np.intp]) -> None:
    """Fill in some rows of (field, member, hour, place), which are numbered member by member."""
    flat = fields.reshape(len(fields), -1, fields.shape[-1])
    rows = np.delete(np.arange(flat.shape[1]), missing)
    before, after = (rows[rows.searchsorted(missing) - back] for back in (1, 0))
    share = ((missing - before) / (after - before)).astype(np.float32)[:, None]
    flat[:, missing] = flat[:, before] * (1 - share) + flat[:, after] * share


def _finished(track: pd.DataFrame, last: pd.Timestamp) -> Mask:
    members = track.groupby("track")
    has_passed = members["km"].last() > members["km"].min() + PASSED_KM
    return (has_passed | (members["time"].last() >= last)).to_numpy()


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
