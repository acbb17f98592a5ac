"""How close a surrogate comes to WRF, from sums that add up across storms."""

from collections.abc import Iterable
from dataclasses import asdict, fields
from math import nan
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.scores import Sums
from stormscale.surrogate.evaluation.bootstrap import bootstrap
from stormscale.surrogate.model import Wind

STRONG_MS, STRONG_PEAK_MS = 25, 30
# In lighter wind, direction means little.
STEADY_MS = 5

SUMS = [field.name for field in fields(Sums)]
MEANS = [
    "peak_bias_percent",
    "strong_peak_bias_percent",
    "bias_above_25",
    "direction_mae_deg",
    "coverage",
    "coverage_land",
    "coverage_sea",
    "interval_width",
    "finite",
]
TOTALS = [*SUMS, *(f"{name}_{part}" for name in MEANS for part in ("sum", "count"))]


def totals(wind: Wind, wrf: Wind, land: NDArray[np.bool_]) -> dict[str, float]:
    """The `TOTALS` of one storm at some cells.

    Peak bias is 100 (estimated peak / WRF's peak − 1), averaged over cells and storms; a strong peak is one
    that WRF has above 30 m/s. What a model does not estimate has a count of zero. `finite` is the share of
    values that it does give, of the quantities that it gives at all.
    """
    speed, eastward, northward = wrf.speed, wrf.eastward, wrf.northward
    peak = speed.max(axis=0)
    peak_bias = 100 * (wind.speed.max(axis=0) / np.where(peak > 0, peak, nan) - 1)
    known = [np.isfinite(values).mean() for values in vars(wind).values()]
    cross = wind.eastward * northward - wind.northward * eastward
    turn = np.arctan2(cross, wind.eastward * eastward + wind.northward * northward)
    width = wind.upper - wind.lower
    inside = np.where(np.isfinite(width), (wind.lower <= speed) & (speed <= wind.upper), np.nan)
    samples = {
        "peak_bias_percent": peak_bias,
        "strong_peak_bias_percent": peak_bias[peak > STRONG_PEAK_MS],
        "bias_above_25": (wind.speed - speed)[speed > STRONG_MS],
        "direction_mae_deg": np.degrees(np.abs(turn[speed >= STEADY_MS])),
        "coverage": inside,
        "coverage_land": inside[:, land],
        "coverage_sea": inside[:, ~land],
        "interval_width": width,
        "finite": np.array([known[0], *filter(None, known[1:])]),
    }
    sums = asdict(Sums.of(speed, wind.speed))
    for name, values in samples.items():
        sums |= {
            f"{name}_sum": np.nansum(values, dtype=np.float64),
            f"{name}_count": np.isfinite(values).sum(),
        }
    return {name: float(value) for name, value in sums.items()}


def measures(pooled: Iterable[Any]) -> dict[str, float]:
    """The scores of `TOTALS`, in m/s where the name gives no unit."""
    values = [float(value) for value in pooled]
    errors = Sums(*values[: len(SUMS)]).scores()  # type: ignore[arg-type]
    means = zip(MEANS, values[len(SUMS) :: 2], values[len(SUMS) + 1 :: 2], strict=True)
    scores = {name: errors[name] for name in ("rmse", "mae", "bias", "r")}
    return scores | {name: total / count if count else nan for name, total, count in means}


def pooled_scores(by_storm: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A row of scores with storm-wise intervals for each group of rows of `TOTALS`."""
    return pd.DataFrame(
        dict(zip(keys, group, strict=True)) | {"storms": len(rows)} | bootstrap(rows[TOTALS], measures)
        for group, rows in by_storm.groupby(keys, sort=False)
    )


def storm_scores(by_storm: pd.DataFrame) -> pd.DataFrame:
    """The same rows, with scores in place of their `TOTALS`."""
    return by_storm.drop(columns=TOTALS).join(pd.DataFrame(map(measures, by_storm[TOTALS].to_numpy())))


def cell_totals(wind: Wind, wrf: Wind) -> NDArray[np.float64]:
    """The count, sum and sum of squares of the errors of speed, on (3, cell)."""
    error = wind.speed - wrf.speed
    return np.stack([np.sum(error**power, axis=0, dtype=np.float64) for power in range(3)])
