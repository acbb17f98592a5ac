"""Wind as speed and direction at some places, and how two such winds differ."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stormscale.features.cases import STATION_ATTRIBUTES, Drivers
from stormscale.geo.sphere import Field, wrap
from stormscale.geo.wind import components, from_direction
from stormscale.surrogate.model import Wind

# Speeds are compared as log(speed + OFFSET_MS): by ratio in a gale, and nearly by difference in a breeze.
OFFSET_MS = 8.0

# Below this, direction means little.
LIGHTEST_MS = 3.0
# Models are calibrated and scored with these shares of the stations that report.
SHARES = {"all": 1.0, "half": 0.5, "none": 0.0}


@dataclass(frozen=True)
class Readings:
    """Speed in m/s and the direction it comes from in degrees, on (time, place). NaN where unknown."""

    speed: Field
    direction: Field

    @classmethod
    def reported(cls, drivers: Drivers) -> Self:
        columns = map(STATION_ATTRIBUTES.index, ("wind_speed", "wind_from_direction"))
        return cls(*(drivers.observed[..., column].astype(float) for column in columns))

    @classmethod
    def of(cls, wind: Wind) -> Self:
        return cls(wind.speed, from_direction(wind.eastward, wind.northward))

    def wind(self) -> Wind:
        speed, direction = self.speed.astype(np.float32), self.direction.astype(np.float32)
        return Wind.of(speed, *components(speed, direction))

    @classmethod
    def join(cls, parts: Iterable[Self], places: int) -> Self:
        """One after another in time."""
        both = np.concatenate([np.empty((2, 0, places)), *([p.speed, p.direction] for p in parts)], axis=1)
        return cls(*both)

    def __getitem__(self, key: Any) -> Self:
        return type(self)(self.speed[key], self.direction[key])

    def departures(self, base: Self) -> tuple[Field, Field]:
        """The `excess` of speed over `base`, and the clockwise turn from it in radians."""
        turn = np.radians(wrap(self.direction - base.direction))
        steady = np.minimum(self.speed, base.speed) >= LIGHTEST_MS
        return excess(self.speed, base.speed), np.where(steady, turn, np.nan)


def excess(speed: Field, base: Field) -> Field:
    return np.log((speed + OFFSET_MS) / (base + OFFSET_MS))


def raised(base: Field, by: Field | float) -> Field:
    """The speed whose `excess` over `base` is given, and never below calm."""
    return np.maximum(base + (base + OFFSET_MS) * np.expm1(by), 0)


def has_reports(drivers: Drivers) -> bool:
    return bool(np.isfinite(Readings.reported(drivers).speed).any())


def thinned(drivers: Drivers, share: float) -> Drivers:
    """Keep a share of the stations that report, rounded up. The storm's name seeds which."""
    reporting = np.flatnonzero(np.isfinite(drivers.observed).any(axis=(0, 2)))
    order = np.random.default_rng(zlib.crc32(drivers.storm.encode())).permutation(reporting)
    return drivers.without(order[int(np.ceil(share * len(order))) :])
