"""The range of storms that a model was trained on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stormscale.features.cases import STORM_ATTRIBUTES, Domain, Drivers
from stormscale.geo.sphere import Field, distance_km

# A storm this share of a range beyond it still counts as familiar.
MARGIN = 0.05
ATTRIBUTES = [*STORM_ATTRIBUTES, "distance_km"]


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
    """The least and greatest of each storm attribute, and of the centre's distance from the domain's."""

    lowest: dict[str, float]
    highest: dict[str, float]

    @classmethod
    def of(cls, domain: Domain, training: Iterable[Drivers]) -> Self:
        hours = pd.DataFrame(
            np.hstack([_attributes(drivers.hours, domain) for drivers in training]).T, columns=ATTRIBUTES
        )
        return cls(hours.min().to_dict() | {"distance_km": 0.0}, hours.max().to_dict())

    def outside(self, track: pd.DataFrame, domain: Domain) -> pd.DataFrame:
        """For each hour of a track and each attribute, whether it lies beyond the range."""
        hours = _attributes(track, domain).T
        lowest, highest = (
            np.array([bound[name] for name in ATTRIBUTES]) for bound in (self.lowest, self.highest)
        )
        margin = MARGIN * (highest - lowest)
        return pd.DataFrame((hours < lowest - margin) | (hours > highest + margin), track.index, ATTRIBUTES)
