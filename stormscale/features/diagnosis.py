"""Mistakes in stations' reports that only a comparison with a modelled wind can show."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

LAGS_H = range(-14, 15)
# An hour or two is within the timing error of a modelled storm.
SMALLEST_OFFSET_H = 3
# In light wind, a ratio alone means little.
LEAST_DIFFERENCE_MS = 2
# Over fewer reports, a sound station's ratio strays further: to 4 in three hours of a real typhoon.
STEADY_REPORTS = 24


class Reference(NamedTuple):
    """What reports are compared with, and how far from it they usually are.

    `usual_ratio` bounds the median station's wind over the reference's, and `highest_ratio` any one
    station's. `clock` and `units` name the settings that put a fault right.
    """

    name: str
    least_reports: int
    usual_ratio: tuple[float, float]
    highest_ratio: float
    clock: str
    units: str


# Stations read from a third of the grid-scale wind to about the same; in knots they would read twice that.
WRF = Reference(
    "WRF's", 40, (0.3, 1.3), 1.9, "timezone under [[observations]]", "units under [[observations]]"
)


class Fault(NamedTuple):
    stations: list[str]
    message: str


def diagnose(pairs: pd.DataFrame) -> list[str]:
    """What looks wrong in the rows of `summaries.station_pairs`."""
    return [fault.message for fault in find_faults(pairs.rename(columns={"wrf_ms": "expected"}), WRF)]


def find_faults(pairs: pd.DataFrame, reference: Reference) -> list[Fault]:
    """`pairs` has a row for each `storm`, `time` and `station`, with `name`, `wind_speed`, `expected`."""
    pairs = pairs[["storm", "time", "station", "name", "wind_speed", "expected"]]
    pairs = pairs[pairs.groupby("station")["wind_speed"].transform("count") >= reference.least_reports]
    if pairs.empty:
        return []
    return [*_clock_offsets(pairs, reference), *_wrong_units(pairs, reference)]


def _lagged_correlations(pairs: pd.DataFrame) -> pd.DataFrame:
    """(lag, station): r between the expected speed and the report that is stamped `lag` hours later."""
    wide = pairs.pivot(index=["storm", "time"], columns="station", values=["wind_speed", "expected"])
    expected, observed = wide["expected"].astype(float), wide["wind_speed"].astype(float)
    storms, times = (wide.index.get_level_values(level) for level in (0, 1))
    rows = [
        wide.index.get_indexer(pd.MultiIndex.from_arrays([storms, times + pd.Timedelta(hours=lag)]))
        for lag in LAGS_H
    ]
    later = np.vstack([observed, np.full(observed.shape[1], np.nan)])[rows]
    unpaired = np.isnan(later + expected.to_numpy())
    x, y = (_anomalies(one, unpaired) for one in (later, expected.to_numpy()))
    with np.errstate(all="ignore"):
        r = (x * y).sum(axis=1) / np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1))
    return pd.DataFrame(np.where((~unpaired).sum(axis=1) >= 12, r, np.nan), LAGS_H, observed.columns)


def _anomalies(values: np.ndarray, unpaired: np.ndarray) -> np.ndarray:
    values = np.where(unpaired, 0, values)
    mean = values.sum(axis=1, keepdims=True) / np.maximum((~unpaired).sum(axis=1, keepdims=True), 1)
    return np.where(unpaired, 0, values - mean)


def _clock_offsets(pairs: pd.DataFrame, reference: Reference) -> Iterator[Fault]:
    """All stations together, or else each alone. The fewer the reports, the clearer the sign must be."""

    def offset(who: str, stations: list[str], r: pd.Series, margin: float, floor: float) -> Iterator[Fault]:
        least = max(r[0] + margin + 3 / counts[stations].sum() ** 0.5, floor)
        if np.isfinite(r[0]) and abs(lag := int(r.idxmax())) >= SMALLEST_OFFSET_H and r[lag] >= least:
            yield Fault(
                stations,
                f"The clock of {who} seems about {abs(lag)} hours {'ahead of' if lag > 0 else 'behind'} "
                f"{reference.name}: the winds correlate at {r[lag]:.2f} with that offset and at {r[0]:.2f} "
                f"without. Check the times' zone, and {reference.clock}.",
            )

    table, by_station = _lagged_correlations(pairs), pairs.groupby("station")
    names, counts = by_station["name"].first(), by_station["wind_speed"].count()
    # In one storm, some lag fits one station fairly well by chance.
    alone = 0.5 if pairs["storm"].nunique() > 1 else 0.85
    together = (
        list(offset("the stations", list(names.index), table.mean(axis=1), 0.05, 0.3))
        if len(names) > 1
        else []
    )
    yield from together or (
        fault for id_, r in table.items() for fault in offset(names[id_], [id_], r, 0.15, alone)
    )


def _wrong_units(pairs: pd.DataFrame, reference: Reference) -> Iterator[Fault]:
    by_station = pairs.dropna().groupby("station")
    names, (observed, expected) = (
        by_station["name"].first(),
        (by_station[one].mean() for one in ("wind_speed", "expected")),
    )
    ratios = (observed / expected).where(abs(observed - expected) > LEAST_DIFFERENCE_MS, 1)
    lowest, highest = reference.usual_ratio
    if len(ratios) > 2 and not lowest <= ratios.median() <= highest:
        suspects = [("the stations", list(names.index), ratios.median())]
    else:
        # Where the other stations bear the unit out, a local squall is likelier than a mistake.
        leeway = np.sqrt(STEADY_REPORTS / by_station.size()).clip(lower=1) if len(ratios) > 2 else 1
        wild = ratios[ratios > reference.highest_ratio * leeway]
        suspects = [(names[id_], [id_], ratio) for id_, ratio in wild.items()]
    for who, stations, ratio in suspects:
        unit = ": km/h" if ratio > 2.3 else ": knots or mph" if ratio > 1 else ""
        yield Fault(
            stations,
            f"The wind of {who} is {ratio:.1f} times {reference.name}, so its unit may be wrong{unit}. "
            f"Check {reference.units}.",
        )
