"""What one track, or an ensemble of tracks, adds up to: hourly wind, its peak, and a threshold's odds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stormscale.geo.sphere import Field
from stormscale.site.errors import Z90
from stormscale.surrogate.model import Wind
from stormscale.tracks.series import Mask


def footprint(wind: Wind, finished: Mask, thresholds: Sequence[float]) -> dict[str, NDArray[Any]]:
    """From equally likely members on (member, time, place), with NaN where one has ended.

    Peak and hours are the means of the members' own, since the peak of a mean understates every member's. A
    probability is a share of the members. What depends on the threshold has a first axis for it.
    """
    peaks, above = np.fmax.reduce(wind.speed, axis=1), wind.speed > np.reshape(thresholds, (-1, 1, 1, 1))
    counted = counted_members(peaks, finished)
    arrays = {
        "peak_wind_speed": peaks.mean(axis=0, where=counted),
        "hours_above_threshold": above.sum(axis=2).mean(axis=1, where=counted),
    }
    if len(peaks) == 1:
        return arrays | wind[0].by_name()
    return (arrays | _mean_wind(wind).by_name()) | {
        "member_peak_wind_speed": peaks,
        "exceedance_probability": above.any(axis=2).mean(axis=1, where=counted),
        "hourly_exceedance_probability": above.mean(axis=1, where=np.isfinite(wind.speed)),
    }


def counted_members(peaks: Field, finished: Mask) -> Mask:
    """On (member, place). One that ends before its storm has passed counts only where it lowers no peak."""
    return finished[:, None] | (peaks >= peaks[finished].mean(axis=0))


def _mean_wind(wind: Wind) -> Wind:
    """Over the members that cover each hour. Their spread and their own intervals add in quadrature."""
    covered = np.isfinite(wind.speed)

    def mean(values: Field) -> Field:
        return values.mean(axis=0, dtype=float, where=True if covered.all() else covered)

    speed, heading = mean(wind.speed), np.arctan2(mean(wind.northward), mean(wind.eastward))
    spread = Z90**2 * mean((wind.speed - speed.astype(np.float32)) ** 2)
    below, above = (np.sqrt(spread + mean((end - wind.speed) ** 2)) for end in (wind.lower, wind.upper))
    return Wind(
        speed, speed * np.cos(heading), speed * np.sin(heading), np.maximum(speed - below, 0), speed + above
    )
