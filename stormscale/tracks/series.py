"""Many tracks end to end in one array, so that all of them are worked on at once."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.geo.sphere import distance_km

type Numbers = NDArray[np.float64]
type Mask = NDArray[np.bool_]

HOUR = np.timedelta64(1, "h")

# Forecasts step by up to two days. A centre may be placed anew some way off, but no storm outruns this speed.
LONGEST_STEP_HOURS = 48
FARTHEST_SHIFT_KM = 400
FASTEST_KMH = 150


def sort_fixes(fixes: pd.DataFrame) -> tuple[pd.DataFrame, Mask]:
    """The fixes by storm, member and time, and which of them begin a track."""
    track = np.zeros(len(fixes), np.int64)
    for label in "storm", "member":
        if label in fixes:
            codes, names = pd.factorize(fixes[label], sort=True, use_na_sentinel=False)
            track = track * len(names) + codes
    times = fixes["time"].to_numpy()
    steps = np.diff(track)
    if ((steps < 0) | ((steps == 0) & (times[1:] < times[:-1]))).any():
        order = np.lexsort((times, track))
        fixes, track = fixes.take(order), track[order]
    return fixes, np.diff(track, prepend=-1) != 0


def breaks(fixes: pd.DataFrame, begins: Mask) -> Mask:
    """The sorted fixes that are too long after the one before, or too far from it, to be joined to it."""
    times = fixes["time"].to_numpy("datetime64[us]")  # In nanoseconds, a difference ends at 292 years.
    lat, lon = fixes["lat"].to_numpy(float), fixes["lon"].to_numpy(float)
    hours = (times - np.roll(times, 1)) / HOUR
    reach = FARTHEST_SHIFT_KM + FASTEST_KMH * hours
    # No degree is longer than 112 km, which spares most fixes the great circle.
    far = ~begins & (112 * (abs(lat - np.roll(lat, 1)) + abs(lon - np.roll(lon, 1))) > reach)
    rows = np.flatnonzero(far)
    far[rows] = distance_km(lat[rows], lon[rows], lat[rows - 1], lon[rows - 1]) > reach[rows]
    return ~begins & (far | (hours > LONGEST_STEP_HOURS))


@dataclass(frozen=True)
class Timeline:
    """For each fix: the rows of its track's `first` and `last` fix, and its `hours` on one rising axis.

    A whole hour in UTC is a whole number on that axis.
    """

    first: NDArray[np.intp]
    last: NDArray[np.intp]
    hours: Numbers

    @classmethod
    def of(cls, times: NDArray[Any], begins: Mask) -> Self:
        starts, track = np.flatnonzero(begins), np.cumsum(begins) - 1
        ends = np.append(starts, len(times))[1:] - 1
        hours = (times - times[starts].astype("datetime64[h]")[track]) / HOUR
        spans = np.ceil(hours[ends]) + 1
        return cls(starts[track], ends[track], hours + (np.cumsum(spans) - spans)[track])

    def reported(self, values: Numbers) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows of the latest and of the next value in each fix's own track, or -1 where there is none."""
        rows, given = np.arange(len(values)), ~np.isnan(values)
        before = np.maximum.accumulate(np.where(given, rows, -1))
        after = np.minimum.accumulate(np.where(given, rows, len(rows))[::-1])[::-1]
        return np.where(before >= self.first, before, -1), np.where(after <= self.last, after, -1)

    def neighbours(self, values: Numbers) -> tuple[Numbers, Numbers]:
        """The latest and the next value in each fix's own track."""
        before, after = self.reported(values)
        padded = np.append(values, np.nan)
        return padded[before], padded[after]

    def bridge(self, values: Numbers, longest_hours: float = np.inf) -> Numbers:
        """Fill the gaps between values, linearly in time."""
        given = ~np.isnan(values)
        if given.all() or not given.any():
            return values
        before, after = self.neighbours(np.where(given, self.hours, np.nan))
        filled = np.interp(self.hours, self.hours[given], values[given])
        return np.where(after - before <= longest_hours, filled, np.nan)

    def complete(self, values: Numbers) -> Numbers:
        """Bridge every gap, and hold the first and the last value to the ends of the track."""
        missing = np.isnan(values)
        if missing.all() or not missing.any():
            return values
        return np.fmax(*self.neighbours(self.bridge(values)))
