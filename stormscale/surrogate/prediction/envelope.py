"""The range of storms that a model was trained on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stormscale.features.cases import STORM_ATTRIBUTES, Domain, Drivers
from stormscale.geo.sphere import Field, distance_km, wrap

# A storm this share of a range beyond it still counts as familiar.
MARGIN = 0.05
ATTRIBUTES = [*STORM_ATTRIBUTES, "distance_km"]
# The heading of a slower storm means little.
SLOWEST_KMH = 10


def _attributes(track: pd.DataFrame, domain: Domain) -> Field:
    """On (attribute, hour)."""
    middle = tuple(size // 2 for size in domain.lat.shape)
    columns = {name: track[name].to_numpy() for name in STORM_ATTRIBUTES}
    return np.array(
        [
            *columns.values(),
            distance_km(columns["lat"], columns["lon"], domain.lat[middle], domain.lon[middle]),
        ]
    )


@dataclass(frozen=True)
class Envelope:
    """The least and greatest of each storm attribute, and of the centre's distance from the domain's.

    `heading_deg`, which releases of format 1 lack, runs clockwise from the least to the greatest.
    """

    lowest: dict[str, float]
    highest: dict[str, float]

    @classmethod
    def of(cls, domain: Domain, training: Iterable[Drivers]) -> Self:
        track = pd.concat([drivers.hours for drivers in training])
        hours = pd.DataFrame(_attributes(track, domain).T, columns=ATTRIBUTES)
        lowest, highest = hours.min().to_dict() | {"distance_km": 0.0}, hours.max().to_dict()
        if len(headings := np.sort(track["heading_deg"][track["speed_kmh"] >= SLOWEST_KMH])):
            gaps = np.diff(headings, prepend=headings[-1] - 360)
            lowest["heading_deg"] = float(headings[gaps.argmax()])
            highest["heading_deg"] = lowest["heading_deg"] + 360 - float(gaps.max())
        return cls(lowest, highest)

    def outside(self, track: pd.DataFrame, domain: Domain) -> pd.DataFrame:
        """For each hour of a track and each attribute, whether it lies beyond the range."""
        hours = pd.DataFrame(_attributes(track, domain).T, track.index, ATTRIBUTES)
        if "heading_deg" in self.lowest:
            middle = np.mean(self._bounds("heading_deg"))
            turn = wrap(track["heading_deg"] - middle)
            hours["heading_deg"] = middle + np.where(track["speed_kmh"] >= SLOWEST_KMH, turn, 0)
        lowest, highest = np.transpose([self._bounds(name) for name in hours])
        return (hours < lowest) | (hours > highest)

    def weakened(self, track: pd.DataFrame) -> pd.DataFrame:
        """The track, with its wind and pressure held to those of the strongest familiar storm."""
        return track.assign(
            max_wind_ms=np.minimum(track["max_wind_ms"], self._bounds("max_wind_ms")[1]),
            pressure_hpa=np.maximum(track["pressure_hpa"], self._bounds("pressure_hpa")[0]),
        )

    def _bounds(self, name: str) -> tuple[float, float]:
        margin = MARGIN * (self.highest[name] - self.lowest[name])
        return self.lowest[name] - margin, self.highest[name] + margin
