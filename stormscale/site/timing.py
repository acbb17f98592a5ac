"""Whether the wind passes a threshold, and from when until when, among equally likely series of hours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stormscale.geo.sphere import Field

# For each time, the share of the series that pass the threshold in which it has come by then.
ONSETS = {"earliest_onset": 0.1, "likely_onset": 0.5}
ENDS = {"likely_end": 0.5, "latest_end": 0.9}
# Below this probability, too few series pass the threshold to tell when.
LEAST_PROBABILITY = 0.02


def exceedance(
    series: Field, counted: NDArray[np.bool_], times: NDArray[np.datetime64], threshold: float
) -> dict[str, NDArray[Any]]:
    """The probability of passing `threshold` at all and in each hour, and the first and last hour above it.

    `series` is (series, time, place), with NaN after one has ended. Those that are not `counted`, on
    (series, place), tell only of their own hours.
    """
    above = series > threshold
    passes = above.any(axis=1) & counted
    probability = passes.sum(axis=0) / counted.sum(axis=0)
    found = {"probability": probability}
    found["hourly_probability"] = above.sum(axis=0) / np.isfinite(series[..., :1]).sum(axis=0)
    for shares, hours in (
        (ONSETS, above.argmax(axis=1)),
        (ENDS, len(times) - 1 - above[:, ::-1].argmax(axis=1)),
    ):
        for name, share in shares.items():
            hour = quantile(np.where(passes, hours, np.nan), share)
            known = probability >= LEAST_PROBABILITY
            found[name] = np.where(known, times[np.nan_to_num(hour).astype(int)], np.datetime64("NaT", "ns"))
    return found


def quantile(values: Field, shares: Any) -> Field:
    """Along the first axis, leaving out NaN: `np.nanquantile`'s "inverted_cdf", without its loop."""
    ranks = np.ceil(np.multiply.outer(shares, np.isfinite(values).sum(axis=0)) - 1e-9).astype(int) - 1
    found = np.take_along_axis(np.sort(values, axis=0), ranks.reshape(-1, *values.shape[1:]), axis=0)
    return found.reshape(ranks.shape)
