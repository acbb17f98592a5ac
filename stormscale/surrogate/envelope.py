"""The range of storms that a model was trained on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import pandas as pd

from stormscale.features.cases import STORM_ATTRIBUTES, Domain, Drivers
from stormscale.geo.sphere import distance_km

# A storm this share of a range beyond it still counts as familiar.
MARGIN = 0.05


def _attributes(track: pd.DataFrame, domain: Domain) -> pd.DataFrame:
    middle = tuple(size // 2 for size in domain.lat.shape)
    distance = distance_km(track["lat"], track["lon"], domain.lat[middle], domain.lon[middle])
    return track[list(STORM_ATTRIBUTES)].assign(distance_km=distance)


@dataclass(frozen=True)
class Envelope:
    """The least and greatest of each storm attribute, and of the centre's distance from the domain's."""

    lowest: dict[str, float]
    highest: dict[str, float]

    @classmethod
    def of(cls, domain: Domain, training: Iterable[Drivers]) -> Self:
        hours = _attributes(pd.concat([drivers.track.loc[drivers.times] for drivers in training]), domain)
        return cls(hours.min().to_dict() | {"distance_km": 0.0}, hours.max().to_dict())

    def outside(self, track: pd.DataFrame, domain: Domain) -> pd.DataFrame:
        """For each hour of a track and each attribute, whether it lies beyond the range."""
        hours = _attributes(track, domain)
        lowest, highest = (pd.Series(bound)[hours.columns] for bound in (self.lowest, self.highest))
        margin = MARGIN * (highest - lowest)
        return hours.lt(lowest - margin) | hours.gt(highest + margin)
