"""A run's own storm as a track table, on the scale of its best track's agency."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from stormscale.errors import InputError
from stormscale.geo.sphere import Field
from stormscale.tracks.agencies import PRACTICES
from stormscale.tracks.hourly import hourly_tracks
from stormscale.tracks.own.cells import frames_at, read_cells, to_degrees
from stormscale.tracks.own.cyclone import SPREAD, Cyclone, Offsets
from stormscale.tracks.own.fit import fit_offsets

# The surrogate looks back at earlier hours, and takes the motion from both sides of each.
BEFORE, AFTER = pd.Timedelta(hours=12), pd.Timedelta(hours=6)
DECIMALS = {"lat": 4, "lon": 4, "pressure_hpa": 2, "max_wind_ms": 2, "radius_km": 1, "rmw_km": 1}

# A frame locates the centre if its standard error is less than this.
LOCATED_KM = 20.0

# Unless this share of its frames do so, a run must depart from the best track by so much of SPREAD.
MOSTLY, LEAST_DEPARTURE = 0.75, 0.5


class OwnStorm(NamedTuple):
    """`track` has a row for each hour. It is the best track if the run shows no clear departure from that.

    `error_km` is the standard error of the centre from each frame alone, by time. It nears 141 km, that of
    the best track, where the frame says nothing.
    """

    track: pd.DataFrame
    error_km: pd.Series
    is_best_track: bool

    @property
    def located(self) -> float:
        """The share of the run's hours in which it shows where the centre is."""
        return float((self.error_km < LOCATED_KM).mean())


def own_storm(run: xr.Dataset, fixes: pd.DataFrame, parents: Sequence[xr.Dataset] = ()) -> OwnStorm:
    """Follow the storm whose best track is `fixes` through a run, and through its `parents`, inner first.

    The wind and the radius are measured as the agency defines them, taking WRF's wind as a 10-minute mean.
    Beyond the run, the track keeps its first and last offsets from the best track.
    """
    storm, agency, times = fixes["storm"].iloc[0], fixes["agency"].iloc[0], run.indexes["time"]
    best = hourly_tracks(fixes).set_index("time")[times[0].floor("h") - BEFORE : times[-1].ceil("h") + AFTER]
    frames = frames_at(run, best.index)
    if not (seen := frames >= 0).any():
        raise InputError(
            f"The run, from {times[0]} to {times[-1]} UTC, has no frame on a whole hour of the track of "
            f"{storm}, which lasts from {fixes['time'].min()} to {fixes['time'].max()}."
        )
    practice = PRACTICES.get(agency, PRACTICES["JMA"])
    gale_ms = (practice.gale_knots or 30) * 1852 / 3600 * practice.to_ten_minutes
    prior = Cyclone.of(best.assign(max_wind_ms=best["max_wind_ms"] * practice.to_ten_minutes), gale_ms)
    hours = ((best.index - best.index[0]) / pd.Timedelta(hours=1)).to_numpy()
    cycles = run["cycle"].values[frames[seen]] if "cycle" in run else np.zeros(seen.sum())
    cells, restarts = read_cells([run, *parents], best[seen]), cycles != np.roll(cycles, 1)
    offsets, errors = fit_offsets(cells, Cyclone._make(one[seen] for one in prior), hours[seen], restarts)

    error_km = pd.Series(np.hypot(errors.x, errors.y), best.index[seen])
    follows = (error_km < LOCATED_KM).mean() < MOSTLY and _departure(offsets, errors) < LEAST_DEPARTURE
    track = best[list(DECIMALS)]
    if not follows:
        hourly = (
            Offsets._make(np.interp(hours[:, None], hours[seen], one) for one in both)
            for both in (offsets, errors)
        )
        track = _measure(best, prior, gale_ms, *hourly)
        if agency and agency not in PRACTICES and not best["radius_estimated"][seen].all():
            # Nothing says what this agency's radius means, so it keeps its own mean over the run.
            track["radius_km"] *= best["radius_km"][seen].mean() / track["radius_km"][seen].mean()
    table = track.round(DECIMALS).reset_index().assign(storm=storm, agency=agency)
    return OwnStorm(table[["storm", "time", *DECIMALS, "agency"]], error_km, bool(follows))


def _departure(offsets: Offsets, errors: Offsets) -> float:
    """The mean offset of centre and depth, in units of SPREAD, over the frames that determine each."""

    def mean(offset: Field, error: Field) -> float:
        weight = (1 - error**2) ** 10
        return (weight * offset).sum() / (weight.sum() + 3)  # So that a few frames decide nothing.

    centre = mean(np.hypot(offsets.x, offsets.y) / SPREAD.x, np.hypot(errors.x, errors.y) / SPREAD.x / 2**0.5)
    return np.hypot(centre, mean(abs(offsets.depth) / SPREAD.depth, errors.depth / SPREAD.depth))


def _measure(
    best: pd.DataFrame, prior: Cyclone, gale_ms: float, by: Offsets, errors: Offsets
) -> pd.DataFrame:
    """A reported radius may not fit the profile. It still counts as far as the run cannot tell the decay."""
    own = prior.changed(by)
    pressure, wind, radius = best[["pressure_hpa", "max_wind_ms", "radius_km"]].to_numpy().T[..., None]
    measures = [
        *to_degrees(best, by.x, by.y),
        pressure + by.ambient + prior.depth - own.depth,
        wind * own.peak / prior.peak,
        own.radius_km(gale_ms) * (radius / prior.radius_km(gale_ms)) ** ((errors.decay / SPREAD.decay) ** 2),
        own.rmw_km,
    ]
    return pd.DataFrame(np.hstack(measures), best.index, list(DECIMALS))
