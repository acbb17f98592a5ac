"""A catalogue of storms: the years that it stands for, and copies of its storms that keep its climate."""

import logging
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from stormscale.errors import InputError
from stormscale.geo.sphere import Field, distance_km, wrap
from stormscale.geo.vortex import KM_A_DEGREE
from stormscale.tracks.series import Mask

log = logging.getLogger(__name__)

COPIES_OF_A_HISTORY = 10
# Standard deviations of a copy's changes. Draws are cut at two of them, so no landfall moves far.
SHIFT_KM, INTENSITY, SIZE = 25.0, 0.04, 0.1
# A first or last year is partial if the days that it lacks would usually hold so many storms.
MISSED_STORMS = 5


class Circle(NamedTuple):
    lat: float
    lon: float
    radius_km: float

    @classmethod
    def around(cls, lat: Field, lon: Field) -> Self:
        middle = float(lat.mean()), float(lon[0] + wrap(lon - lon[0]).mean())
        return cls(*middle, float(distance_km(lat, lon, *middle).max()))

    def distance_km(self, track: pd.DataFrame) -> Field:
        """From its edge to each row of a track."""
        lat, lon = track[["lat", "lon"]].to_numpy(float).T
        return distance_km(lat, lon, self.lat, self.lon) - self.radius_km


@dataclass(frozen=True)
class Catalogue:
    """The storms of `years` years, each of which may stand `copies` times. Copy 0 is the storm as given.

    `events` has `name`, `year`, `copy`, and `scatter`, a standard normal draw for the error of the storm's
    peak wind. The `storm` of `fixes` is an index of `events`. `synthetic` storms have no real dates.
    """

    fixes: pd.DataFrame
    events: pd.DataFrame
    years: int
    synthetic: bool
    copies: int = 1

    @classmethod
    def of(cls, fixes: pd.DataFrame, years: int | None = None, seed: int = 0) -> Self:
        """From what `read_catalogue` gives. Without `years`, every year from the first to the last counts."""
        synthetic = years is not None or int(fixes["year"].min()) < 1000  # STORM counts from 0.
        if not synthetic:
            if fixes.groupby("storm")["member"].nunique().max() > 1:
                raise InputError(
                    "The catalogue has several members of one storm. If each is a storm of a synthetic set, "
                    "say with --years how many years they stand for."
                )
            whole = _whole_years(fixes)
            fixes, years = fixes[fixes["year"].isin(whole)], len(whole)
        tracks = fixes.groupby(["storm", "member"])
        events = tracks["year"].first().reset_index()
        span, seen = int(np.ptp(events["year"])) + 1, events["year"].nunique()
        years, random = years or span, np.random.default_rng([seed, 0])
        if seen > years:
            raise InputError(f"--years {years}: the catalogue has storms in {seen} years. Correct --years.")
        if 2 * span < years:  # Its dates do not say which storms share a year.
            events["year"] = random.integers(years, size=len(events))
        elif not synthetic and len(events) > MISSED_STORMS * seen and seen < years:
            log.warning(
                "%d of the %d years have no storm, and count as calm. If the files do not cover them, "
                "give --years.",
                *(years - seen, years),
            )
        names = (events.pop("storm") + " " + events.pop("member")).str.strip()
        events = events.assign(name=names, copy=0, scatter=random.standard_normal(len(events)))
        fixes = fixes.assign(storm=tracks.ngroup()).drop(columns=["member", "agency", "issued", "year"])
        return cls(_completed(fixes), events, years, synthetic)

    def near(self, circle: Circle, reach_km: float) -> Self:
        """The storms that may come within reach, also between two of their fixes."""
        lat, lon, storm = (self.fixes[name].to_numpy() for name in ("lat", "lon", "storm"))
        step = distance_km(lat, lon, np.roll(lat, 1), np.roll(lon, 1)) * (storm == np.roll(storm, 1))
        storms = np.unique(storm[circle.distance_km(self.fixes) < reach_km + step])
        return replace(self, fixes=self.fixes[np.isin(storm, storms)], events=self.events.loc[storms])

    def multiplied(self, copies: int | None, seed: int = 0) -> Self:
        """With each storm shifted whole, and scaled in strength and size, `copies` − 1 times.

        A storm's draws depend only on its index, so a point's result does not depend on the other points.
        """
        copies = copies or (1 if self.synthetic else COPIES_OF_A_HISTORY)
        fixes, events, storm = [self.fixes], [self.events], self.fixes["storm"].to_numpy()
        for copy in range(1, copies):
            draws = np.random.default_rng([seed, copy]).standard_normal((storm.max() + 1, 5))
            north, east, strength, size = draws[storm, :4].clip(-2, 2).T
            old, gain = self.fixes, 1 + INTENSITY * strength
            moved = old.assign(
                storm=storm + (offset := copy << 32),
                lat=(old["lat"] + north * SHIFT_KM / KM_A_DEGREE).clip(-89, 89),
                lon=wrap(old["lon"] + east * SHIFT_KM / KM_A_DEGREE / np.cos(np.radians(old["lat"]))),
                max_wind_ms=old["max_wind_ms"] * gain,
                pressure_hpa=1010 - (1010 - old["pressure_hpa"]) * gain ** (1 / 0.644),
                **{name: old[name] * (1 + SIZE * size) for name in ("radius_km", "rmw_km")},
            )
            fixes.append(moved)
            drawn = self.events.assign(copy=copy, scatter=draws[self.events.index, 4])
            events.append(drawn.set_axis(drawn.index + offset))
        return replace(self, fixes=pd.concat(fixes), events=pd.concat(events), copies=copies)

    def climate(self, circle: Circle) -> pd.DataFrame:
        """How many storms a year have a fix of some strength near the circle: as given, and in all copies."""
        distance, rows = circle.distance_km(self.fixes), []
        for within in 100, 300:
            strongest = self.fixes[distance < within].groupby("storm")["max_wind_ms"].max()
            given: Mask = self.events["copy"].loc[strongest.index].to_numpy() == 0
            for wind in 17, 25, 33, 44, 54:
                strong = strongest.to_numpy() >= wind
                rows.append((within, wind, strong[given].sum(), strong.sum() / self.copies))
        table = pd.DataFrame(rows, columns=["within_km", "wind_at_least_ms", "as_given", "with_copies"])
        return table.assign(**(table[["as_given", "with_copies"]] / self.years))


def _whole_years(fixes: pd.DataFrame) -> range:
    """The years of a history, less a first or a last year of which it has only a part."""
    starts = fixes.groupby("storm").agg({"year": "first", "time": "min"})
    year = starts["year"].to_numpy()
    day = starts["time"].to_numpy() - (year - 1970).astype("datetime64[Y]")
    first, last = int(year.min()), int(year.max())
    ends = {first: day < day[year == first].min(), last: day > day[year == last].max()}
    partial = [end for end, lacking in ends.items() if lacking.sum() > MISSED_STORMS * (last - first)]
    for end in partial:
        log.warning("The catalogue holds only a part of %d, so that year is left out.", end)
    if not (years := range(first + (first in partial), last + 1 - (last in partial))):
        raise InputError("The catalogue holds no whole year. Add more years, or give --years.")
    return years


def _completed(fixes: pd.DataFrame) -> pd.DataFrame:
    """Storms with no wind or no radius at all take it from the catalogue's other storms.

    The usual estimates would make JMA's strong storms before 1977 a tenth stronger than its later ones.
    """
    for wanted, known, step in ("max_wind_ms", "pressure_hpa", 10), ("radius_km", "max_wind_ms", 5):
        pairs = fixes[[known, wanted]].dropna()
        lacking = fixes.groupby("storm")[wanted].transform("count").eq(0) & fixes[known].notna()
        lacking &= ~fixes["pressure_hpa"].ge(1000)  # Agencies give neither for a depression.
        if lacking.any() and len(pairs) > 500:
            usual = pairs.groupby(pairs[known] // step).mean()
            values = np.interp(fixes[known], usual[known], usual[wanted])
            fixes = fixes.assign(**{wanted: fixes[wanted].mask(lacking, values)})
            log.warning(
                "%d storms have no %s. They get what the catalogue's other storms have at the same %s.",
                *(fixes["storm"][lacking].nunique(), wanted, known),
            )
    return fixes
