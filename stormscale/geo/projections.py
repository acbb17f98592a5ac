"""WRF's map projections, on its sphere. Fields are named as in a CF grid mapping, which PROJ carries out."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
import pyproj

from stormscale.geo.sphere import EARTH_RADIUS_M, Field, wrap

STEP_DEGREES = 1e-4  # Over this distance a meridian is straight, and rounding does not matter yet.


@dataclass(frozen=True)
class Projection:
    """`axes` are the CF names and units of x and y, and `unit_m` is the length of one such unit."""

    name: ClassVar[str]
    axes: ClassVar = ("projection_x_coordinate", "m"), ("projection_y_coordinate", "m")
    unit_m: ClassVar = 1.0

    def project(self, lat: Field, lon: Field) -> tuple[Field, Field]:
        """x and y of places in degrees, or NaN for those that the map cannot show."""
        return self._transform(wrap(lon), lat, "FORWARD")

    def unproject(self, x: Field, y: Field) -> tuple[Field, Field]:
        """Latitude and longitude."""
        lon, lat = self._transform(x, y, "INVERSE")
        return lat, wrap(lon)

    def angle(self, lat: Field, lon: Field) -> Field:
        """The angle anticlockwise from east to the x axis, in radians: found by a step to the north."""
        north = np.where(lat > 0, -1, 1)  # The step is away from the pole.
        (x, y), (next_x, next_y) = self.project(lat, lon), self.project(lat + north * STEP_DEGREES, lon)
        return np.arctan2(north * self._across(next_x - x, y), north * (next_y - y))

    @property
    def period(self) -> float | None:
        """The step in x that leads once around the earth, on a cylinder."""
        return None

    def to_cf(self) -> dict[str, Any]:
        return {"grid_mapping_name": self.name, **vars(self), "earth_radius": EARTH_RADIUS_M}

    def to_crs(self) -> pyproj.CRS:
        # Without its longitude, PROJ would search its database for Greenwich.
        return pyproj.CRS.from_cf(self.to_cf() | {"longitude_of_prime_meridian": 0})

    def _across(self, step: Field, y: Field) -> Field:
        """A step in x, on the scale that y has there."""
        return step

    def _transform(self, first: Field, second: Field, direction: str) -> tuple[Field, Field]:
        given = np.array(np.broadcast_arrays(first, second), float)
        x, y = given.reshape(2, -1)
        found = np.reshape(_transformer(self).transform(x, y, direction=direction), given.shape)
        first, second = np.where(np.isfinite(found), found, np.nan)
        return first, second


@lru_cache(maxsize=64)
def _transformer(projection: Projection) -> pyproj.Transformer:
    crs = projection.to_crs()
    found = pyproj.Transformer.from_crs(f"+proj=longlat +R={EARTH_RADIUS_M}", crs, always_xy=True)
    return pyproj.Transformer.from_pipeline(found.definition)  # Or each new thread would search again.


@dataclass(frozen=True)
class Lambert(Projection):
    name: ClassVar = "lambert_conformal_conic"
    standard_parallel: tuple[float, float]
    longitude_of_central_meridian: float
    latitude_of_projection_origin: float


@dataclass(frozen=True)
class PolarStereographic(Projection):
    name: ClassVar = "polar_stereographic"
    standard_parallel: float
    straight_vertical_longitude_from_pole: float
    latitude_of_projection_origin: float


@dataclass(frozen=True)
class Mercator(Projection):
    name: ClassVar = "mercator"
    standard_parallel: float
    longitude_of_projection_origin: float

    @property
    def period(self) -> float:
        return float(2 * np.pi * EARTH_RADIUS_M * np.cos(np.radians(self.standard_parallel)))


@dataclass(frozen=True)
class LatLon(Projection):
    name: ClassVar = "latitude_longitude"
    axes: ClassVar = ("longitude", "degrees_east"), ("latitude", "degrees_north")
    unit_m: ClassVar = EARTH_RADIUS_M * np.pi / 180

    @property
    def period(self) -> float:
        return 360.0

    def _across(self, step: Field, y: Field) -> Field:
        return wrap(step) * np.cos(np.radians(y))


@dataclass(frozen=True)
class RotatedPole(LatLon):
    name: ClassVar = "rotated_latitude_longitude"
    axes: ClassVar = ("grid_longitude", "degrees"), ("grid_latitude", "degrees")
    grid_north_pole_latitude: float
    grid_north_pole_longitude: float
    north_pole_grid_longitude: float


PROJECTIONS: dict[str, Any] = {
    kind.name: kind for kind in (Lambert, PolarStereographic, Mercator, LatLon, RotatedPole)
}


def from_cf(mapping: Mapping[str, Any]) -> Projection:
    """The inverse of `Projection.to_cf`."""
    kind = PROJECTIONS[mapping["grid_mapping_name"]]
    values = (mapping[field.name] for field in fields(kind))
    return kind(*(tuple(map(float, value)) if np.ndim(value) else float(value) for value in values))
