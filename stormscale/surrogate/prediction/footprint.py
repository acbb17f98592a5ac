"""What one track, or an ensemble of tracks, adds up to: hourly wind, its peak, and a threshold's odds."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stormscale.geo.sphere import Field
from stormscale.surrogate.model import Wind

# Beaufort 8 begins here.
GALE_MS = 17.2

# A 90% interval of a normal distribution reaches this many standard deviations from its middle.
Z_90 = 1.645


def footprint(wind: Wind, threshold: float) -> dict[str, NDArray[Any]]:
    """The hourly wind of one track, its peak, and the hours above `threshold` (m/s), under their CF names."""
    return {
        **wind.by_name(),
        "peak_wind_speed": wind.speed.max(axis=0),
        "hours_above_threshold": (wind.speed > threshold).sum(axis=0, dtype=np.float32),
    }


def ensemble(members: Iterable[Wind], threshold: float) -> dict[str, NDArray[Any]]:
    """`footprint` for equally likely members, in batches on (member, time, place), NaN where one has ended.

    An hour's wind is the mean over the members that cover it, and the interval joins their spread and their
    own intervals in quadrature. Peak and hours are the means of the members' own, since the peak of a mean
    understates every member's. A probability is a share of the members. One batch is held at a time.
    """
    sums: dict[str, Any] = defaultdict(float)
    peaks: list[Field] = []
    for wind in members:
        covered = np.isfinite(wind.speed)
        for name, term in _terms(wind, threshold).items():
            sums[name] += term.sum(axis=0, dtype=np.float64, where=True if covered.all() else covered)
        peaks.extend(np.fmax.reduce(wind.speed, axis=1))
    mean = {name: total / sums["members"] for name, total in sums.items()}
    speed = mean["speed"]
    spread = Z_90**2 * np.maximum(mean["squared"] - speed**2, 0)
    heading = np.arctan2(mean["northward"], mean["eastward"])
    below, above = (np.sqrt(spread + mean[side]) for side in ("below", "above"))
    wind = Wind(
        speed, speed * np.cos(heading), speed * np.sin(heading), np.maximum(speed - below, 0), speed + above
    )
    return footprint(wind, threshold) | {
        "peak_wind_speed": np.mean(peaks, axis=0),
        "hours_above_threshold": sums["exceeds"].sum(axis=0) / len(peaks),
        "member_peak_wind_speed": np.stack(peaks),
        "exceedance_probability": np.mean(np.greater(peaks, threshold), axis=0),
        "hourly_exceedance_probability": mean["exceeds"],
    }


def _terms(wind: Wind, threshold: float) -> dict[str, Field]:
    return {
        "members": np.ones_like(wind.speed),
        "speed": wind.speed,
        "squared": np.square(wind.speed, dtype=np.float64),
        "eastward": wind.eastward,
        "northward": wind.northward,
        "below": (wind.speed - wind.lower) ** 2,
        "above": (wind.upper - wind.speed) ** 2,
        "exceeds": (wind.speed > threshold).astype(np.float32),
    }
