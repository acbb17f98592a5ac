"""Wind as speed and direction at some places, and how two such winds differ."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stormscale.features.cases import STATION_ATTRIBUTES, Case, Domain, Drivers
from stormscale.geo.interpolation import bilinear
from stormscale.geo.sphere import Field, wrap
from stormscale.geo.wind import from_direction

# Speeds are compared as log(speed + OFFSET_MS): by ratio in a gale, and nearly by difference in a breeze.
OFFSET_MS = 8.0

# Below this, direction means little.
STEADY_MS = 3.0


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
    def at_stations(cls, domain: Domain, speed: Field, eastward: Field, northward: Field) -> Self:
        """From fields on (time, y, x)."""
        x, y = (domain.stations[axis].to_numpy(float) for axis in "xy")
        return cls(bilinear(speed, x, y), from_direction(bilinear(eastward, x, y), bilinear(northward, x, y)))

    @classmethod
    def of_wrf(cls, domain: Domain, case: Case) -> Self:
        """WRF's wind at the stations."""
        eastward, northward = np.asarray(case.wind[:]).swapaxes(0, 1)
        return cls.at_stations(domain, np.hypot(eastward, northward), eastward, northward)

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
        steady = np.minimum(self.speed, base.speed) >= STEADY_MS
        return excess(self.speed, base.speed), np.where(steady, turn, np.nan)


def excess(speed: Field, base: Field) -> Field:
    return np.log((speed + OFFSET_MS) / (base + OFFSET_MS))


def raised(base: Field, by: Field | float) -> Field:
    """The speed whose `excess` over `base` is given, and never below calm."""
    return np.maximum(base + (base + OFFSET_MS) * np.expm1(by), 0)


def has_reports(case: Case) -> bool:
    return bool(np.isfinite(Readings.reported(case.drivers).speed).any())
