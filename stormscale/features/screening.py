"""The surrogate paper's candidate inputs, their scaling, and their screening by correlation."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.features.cases import STATION_ATTRIBUTES, STORM_ATTRIBUTES, Drivers

Matrix = NDArray[np.float32]

LEAST_CORRELATION = 0.3

# Over fewer hours than a day's, chance alone passes the threshold.
FEWEST_HOURS = 24

DIRECTION = STATION_ATTRIBUTES.index("wind_from_direction")
STATION_INPUTS = (
    *STATION_ATTRIBUTES[:DIRECTION],
    "wind_direction_sine",
    "wind_direction_cosine",
    *STATION_ATTRIBUTES[DIRECTION + 1 :],
)


def candidate_names(stations: Iterable[object]) -> pd.DataFrame:
    """The `source` ("storm" or a station) and `attribute` of each column of `candidates`."""
    names: list[tuple[object, str]] = [("storm", attribute) for attribute in STORM_ATTRIBUTES]
    names += [(station, attribute) for station in stations for attribute in STATION_INPUTS]
    return pd.DataFrame(names, columns=["source", "attribute"])


def candidates(drivers: Drivers) -> Matrix:
    """(hour, input): the storm's six attributes, then each station's, with direction as sine and cosine."""
    storm = drivers.hours[list(STORM_ATTRIBUTES)].to_numpy(np.float32)
    before, direction, after = np.split(drivers.observed, [DIRECTION, DIRECTION + 1], axis=-1)
    angle = np.radians(direction)
    stations = np.concatenate([before, np.sin(angle), np.cos(angle), after], axis=-1)
    return np.hstack([storm, stations.reshape(len(storm), -1)], dtype=np.float32)


@dataclass(frozen=True)
class Scaling:
    """Each column's mean and standard deviation over the training hours."""

    mean: Matrix
    deviation: Matrix

    @classmethod
    def of(cls, columns: Matrix) -> Self:
        from sklearn.preprocessing import (
            StandardScaler,  # It takes a second to load, and only training needs it.
        )

        scaler = StandardScaler().fit(np.where(np.isnan(columns).all(axis=0), 0, columns))
        return cls(scaler.mean_.astype(np.float32), scaler.scale_.astype(np.float32))

    def __call__(self, columns: Matrix) -> Matrix:
        """Standard scores, in which a missing value becomes the training mean."""
        return np.nan_to_num((columns - self.mean) / self.deviation)


def correlations(inputs: Matrix, targets: Matrix) -> NDArray[np.float64]:
    """Pearson's r on (target, input), each over the hours in which that input is present.

    It is NaN for a constant series, and for an input with fewer than `FEWEST_HOURS`.
    """
    r = np.full((targets.shape[1], inputs.shape[1]), np.nan)
    for index, column in enumerate(inputs.T):
        present = np.isfinite(column)
        if present.sum() >= FEWEST_HOURS:
            r[:, index] = _unit(column[present]) @ _unit(targets[present])
    return r


def screen(r: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which inputs to keep: |r| ≥ 0.3 (section 5.1 of the surrogate paper)."""
    return np.abs(r) >= LEAST_CORRELATION


def _unit(series: Matrix) -> NDArray[np.float64]:
    anomaly = series - series.mean(axis=0, dtype=np.float64)
    length = np.linalg.norm(anomaly, axis=0)
    return anomaly / np.where(length > 0, length, np.nan)
