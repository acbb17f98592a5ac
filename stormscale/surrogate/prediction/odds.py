"""Peaks, probabilities and times that hold every error: the track's, the surrogate's and the site's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stormscale.geo.sphere import Field
from stormscale.site.errors import Z90, Errors, Estimate
from stormscale.site.timing import exceedance, quantile
from stormscale.surrogate.model import Wind
from stormscale.tracks.series import Mask

TAILS = (0.05, 0.95)


def sample_wind(wind: Wind, errors: Errors, rng: np.random.Generator, draws: int) -> Field:
    """Grid-scale speeds that follow the model's interval, and persist in time as a site's `errors` do."""
    normal = errors.draw(rng, (draws, *wind.speed.shape[:-1]))[..., None] / errors.variance**0.5
    below, above = (np.nan_to_num(abs(end - wind.speed)) / Z90 for end in (wind.lower, wind.upper))
    return np.maximum(wind.speed + normal * np.where(normal < 0, below, above), 0)


def last_hours(estimate: Estimate, count: int) -> Estimate:
    left = estimate.left if isinstance(estimate.left, float) else estimate.left[-count:]
    return replace(estimate, value=estimate.value[:, -count:], left=left)


def hourly_interval(series: Field) -> Field:
    """The bounds of 90% of the series, which are on (draw, member, time, place)."""
    return quantile(series.reshape(-1, *series.shape[2:]), TAILS)


def odds(
    series: Field, counted: Mask, times: NDArray[np.datetime64], thresholds: Sequence[float]
) -> dict[str, NDArray[Any]]:
    """From series on (draw, member, time, place). The peak is the median of theirs."""
    counted, series = np.tile(counted, (len(series), 1)), series.reshape(-1, *series.shape[2:])
    peaks = quantile(np.where(counted, np.fmax.reduce(series, axis=1), np.nan), (0.5, *TAILS))
    each = [exceedance(series, counted, times, threshold) for threshold in thresholds]
    found = dict(zip(("peak", "peak_lower", "peak_upper"), peaks, strict=True))
    return found | {name: np.stack([one[name] for one in each]) for name in each[0]}
