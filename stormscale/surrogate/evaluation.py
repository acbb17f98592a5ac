"""How close a surrogate comes to WRF, from sums that add up across storms."""

import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from math import isfinite, nan
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stormscale.features.cases import Case, Domain, Drivers
from stormscale.scores import Sums
from stormscale.surrogate.bootstrap import bootstrap
from stormscale.surrogate.model import Field, Model, Wind

STRONG_MS = 25

# In lighter wind, direction means little.
STEADY_MS = 5

SHARES = {"all": 1.0, "half": 0.5, "none": 0.0}

SUMS = [field.name for field in fields(Sums)]
MEANS = [
    "peak_bias_percent",
    "bias_above_25",
    "direction_mae_deg",
    "coverage",
    "coverage_land",
    "coverage_sea",
    "interval_width",
]
TOTALS = [*SUMS, *(f"{name}_{part}" for name in MEANS for part in ("sum", "count"))]


def totals(wind: Wind, wrf: Field, land: NDArray[np.bool_]) -> dict[str, float]:
    """The `TOTALS` of one storm, where `wrf` is (time, 2, y, x).

    Peak bias is 100 (estimated peak / WRF's peak − 1), averaged over cells and storms. What a model does
    not estimate has a count of zero.
    """
    eastward, northward = wrf[:, 0], wrf[:, 1]
    speed = np.hypot(eastward, northward)
    peak = speed.max(axis=0)
    cross = wind.eastward * northward - wind.northward * eastward
    turn = np.arctan2(cross, wind.eastward * eastward + wind.northward * northward)
    width = wind.upper - wind.lower
    inside = np.where(np.isfinite(width), (wind.lower <= speed) & (speed <= wind.upper), np.nan)
    samples = {
        "peak_bias_percent": 100 * (wind.speed.max(axis=0)[peak > 0] / peak[peak > 0] - 1),
        "bias_above_25": (wind.speed - speed)[speed > STRONG_MS],
        "direction_mae_deg": np.degrees(np.abs(turn[speed >= STEADY_MS])),
        "coverage": inside,
        "coverage_land": inside[:, land],
        "coverage_sea": inside[:, ~land],
        "interval_width": width,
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


def cell_totals(wind: Wind, wrf: Field) -> NDArray[np.float64]:
    """The count, sum and sum of squares of the errors of speed, on (3, y, x)."""
    error = wind.speed - np.hypot(wrf[:, 0], wrf[:, 1])
    return np.stack([np.sum(error**power, axis=0, dtype=np.float64) for power in range(3)])


def cell_scores(pooled: NDArray[np.float64], domain: Domain) -> pd.DataFrame:
    """A row for each cell, from the sum of some storms' `cell_totals`."""
    count, total, squares = pooled
    y, x = np.indices(count.shape)
    place = {"y": y, "x": x, "lat": domain.lat, "lon": domain.lon}
    columns = place | {"bias": total / count, "rmse": np.sqrt(squares / count)}
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def without(drivers: Drivers, stations: ArrayLike) -> Drivers:
    """The same storm, had the stations at these positions not reported."""
    observed = drivers.observed.copy()
    observed[:, np.asarray(stations, int)] = np.nan
    return replace(drivers, observed=observed)


def thinned(drivers: Drivers, share: float) -> Drivers:
    """Keep a share of the stations that report, rounded up. The storm's name seeds which."""
    reporting = np.flatnonzero(np.isfinite(drivers.observed).any(axis=(0, 2)))
    order = np.random.default_rng(zlib.crc32(drivers.storm.encode())).permutation(reporting)
    return without(drivers, order[int(np.ceil(share * len(order))) :])


@dataclass(frozen=True)
class Verdict:
    """RMSE of speed (m/s) and the share inside the interval, which is NaN for a model that has none."""

    rmse: float
    coverage: float
    finite: bool


def verify(model: Model, domain: Domain, cases: Iterable[Case]) -> Verdict:
    """Score a model on some storms. It is `finite` if each quantity that it gives is so everywhere."""
    pooled, known = np.zeros(len(TOTALS)), []
    for case in cases:
        wind = model.predict(case.drivers)
        pooled += list(totals(wind, np.asarray(case.wind[:]), domain.land).values())
        known.append([np.isfinite(quantity).mean() for quantity in vars(wind).values()])
    scores = measures(pooled)
    finite = isfinite(scores["rmse"]) and np.isin(np.mean(known, axis=0), (0, 1)).all()
    return Verdict(scores["rmse"], scores["coverage"], bool(finite))
