"""WRF's map projections, on its sphere (Snyder 1987, Map Projections: A Working Manual).

Fields are named as in a CF grid mapping. Latitude and longitude are in degrees. The formulas are written out
because importing PROJ takes longer than converting a storm; the tests hold them to PROJ.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from stormscale.geo.sphere import EARTH_RADIUS_M, Field, wrap


@dataclass(frozen=True)
class Projection(ABC):
    """`axes` are the CF names and units of x and y, and `unit_m` is the length of one such unit."""

    name: ClassVar[str]
    axes: ClassVar = ("projection_x_coordinate", "m"), ("projection_y_coordinate", "m")
    unit_m: ClassVar = 1.0

    @abstractmethod
    def project(self, lat: Field, lon: Field) -> tuple[Field, Field]:
        """x and y."""

    @abstractmethod
    def unproject(self, x: Field, y: Field) -> tuple[Field, Field]:
        """Latitude and longitude."""

    def angle(self, lat: Field, lon: Field) -> Field:
        """The angle anticlockwise from east to the x axis, in radians."""
        return np.zeros_like(lon)

    @property
    def period(self) -> float | None:
        """The step in x that leads once around the earth, on a cylinder."""
        return None

    def to_cf(self) -> dict[str, Any]:
        return {"grid_mapping_name": self.name, **vars(self), "earth_radius": EARTH_RADIUS_M}


def _stretch(lat: Field | float) -> Field:
    return np.tan(np.radians(45 + lat / 2))


def _unstretch(stretched: Field) -> Field:
    return 2 * np.degrees(np.arctan(stretched)) - 90


class _Conic(Projection):
    """Snyder's equations 14-1, 14-2 and 15-1 to 15-5. A polar stereographic map is the flat cone."""

    latitude_of_projection_origin: float

    @abstractmethod
    def _cone(self) -> tuple[float, float, float]:
        """The cone constant (negative in the south), a latitude of true scale and the central meridian."""

    def _radius(self, lat: Field | float) -> Field:
        cone, true_lat, _ = self._cone()
        side = np.sign(cone)
        scale = np.cos(np.radians(true_lat)) ** (1 - abs(cone)) * (
            1 + side * np.sin(np.radians(true_lat))
        ) ** abs(cone)
        return EARTH_RADIUS_M / cone * scale * _stretch(-side * lat) ** abs(cone)

    def angle(self, lat: Field, lon: Field) -> Field:
        cone, _, meridian = self._cone()
        return -cone * np.radians(wrap(lon - meridian))

    def project(self, lat: Field, lon: Field) -> tuple[Field, Field]:
        radius, turn = self._radius(lat), -self.angle(lat, lon)
        return radius * np.sin(turn), self._radius(self.latitude_of_projection_origin) - radius * np.cos(turn)

    def unproject(self, x: Field, y: Field) -> tuple[Field, Field]:
        cone, _, meridian = self._cone()
        side, below = np.sign(cone), self._radius(self.latitude_of_projection_origin) - y
        lat = -side * _unstretch((np.hypot(x, below) / abs(self._radius(0.0))) ** (1 / abs(cone)))
        return lat, wrap(meridian + np.degrees(np.arctan2(side * x, side * below)) / cone)


@dataclass(frozen=True)
class Lambert(_Conic):
    name: ClassVar = "lambert_conformal_conic"
    standard_parallel: tuple[float, float]
    longitude_of_central_meridian: float
    latitude_of_projection_origin: float

    def _cone(self) -> tuple[float, float, float]:
        first, second = self.standard_parallel
        if first == second:
            cone = np.sin(np.radians(first))
        else:
            shrinking = np.cos(np.radians(first)) / np.cos(np.radians(second))
            cone = np.log(shrinking) / np.log(_stretch(second) / _stretch(first))
        return float(cone), first, self.longitude_of_central_meridian


@dataclass(frozen=True)
class PolarStereographic(_Conic):
    name: ClassVar = "polar_stereographic"
    standard_parallel: float
    straight_vertical_longitude_from_pole: float
    latitude_of_projection_origin: float

    def _cone(self) -> tuple[float, float, float]:
        side = self.latitude_of_projection_origin / 90
        return side, self.standard_parallel, self.straight_vertical_longitude_from_pole


@dataclass(frozen=True)
class Mercator(Projection):
    name: ClassVar = "mercator"
    standard_parallel: float
    longitude_of_projection_origin: float

    @property
    def _radius(self) -> float:
        return float(EARTH_RADIUS_M * np.cos(np.radians(self.standard_parallel)))

    @property
    def period(self) -> float:
        return 2 * np.pi * self._radius

    def project(self, lat: Field, lon: Field) -> tuple[Field, Field]:
        east = np.radians(wrap(lon - self.longitude_of_projection_origin))
        with np.errstate(divide="ignore"):
            return self._radius * east, self._radius * np.log(_stretch(lat))

    def unproject(self, x: Field, y: Field) -> tuple[Field, Field]:
        lon = self.longitude_of_projection_origin + np.degrees(x / self._radius)
        return _unstretch(np.exp(y / self._radius)), wrap(lon)


@dataclass(frozen=True)
class LatLon(Projection):
    name: ClassVar = "latitude_longitude"
    axes: ClassVar = ("longitude", "degrees_east"), ("latitude", "degrees_north")
    unit_m: ClassVar = EARTH_RADIUS_M * np.pi / 180

    @property
    def period(self) -> float:
        return 360.0

    def project(self, lat: Field, lon: Field) -> tuple[Field, Field]:
        return wrap(lon), lat

    def unproject(self, x: Field, y: Field) -> tuple[Field, Field]:
        return y, wrap(x)


@dataclass(frozen=True)
class RotatedPole(LatLon):
    name: ClassVar = "rotated_latitude_longitude"
    axes: ClassVar = ("grid_longitude", "degrees"), ("grid_latitude", "degrees")
    grid_north_pole_latitude: float
    grid_north_pole_longitude: float
    north_pole_grid_longitude: float

    def _swap_poles(self, lat: Field, lon_from_pole: Field) -> tuple[Field, Field]:
        """Either system's coordinates from the other's, with longitude counted from the other's pole."""
        pole, up, east = np.radians(self.grid_north_pole_latitude), np.radians(lat), np.radians(lon_from_pole)
        x = np.cos(pole) * np.sin(up) - np.sin(pole) * np.cos(up) * np.cos(east)
        y = -np.cos(up) * np.sin(east)
        z = np.sin(pole) * np.sin(up) + np.cos(pole) * np.cos(up) * np.cos(east)
        return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))

    def project(self, lat: Field, lon: Field) -> tuple[Field, Field]:
        y, x = self._swap_poles(lat, lon - self.grid_north_pole_longitude)
        return wrap(x + self.north_pole_grid_longitude), y

    def unproject(self, x: Field, y: Field) -> tuple[Field, Field]:
        lat, lon = self._swap_poles(y, x - self.north_pole_grid_longitude)
        return lat, wrap(lon + self.grid_north_pole_longitude)

    def angle(self, lat: Field, lon: Field) -> Field:
        """The y axis points at the grid's pole, so this is minus the bearing of that pole."""
        pole, up = np.radians(self.grid_north_pole_latitude), np.radians(lat)
        east = np.radians(self.grid_north_pole_longitude - lon)
        north = np.cos(up) * np.sin(pole) - np.sin(up) * np.cos(pole) * np.cos(east)
        return -np.arctan2(np.cos(pole) * np.sin(east), north)


PROJECTIONS: dict[str, Any] = {
    kind.name: kind for kind in (Lambert, PolarStereographic, Mercator, LatLon, RotatedPole)
}


def from_cf(mapping: Mapping[str, Any]) -> Projection:
    """The inverse of `Projection.to_cf`."""
    kind = PROJECTIONS[mapping["grid_mapping_name"]]
    values = (mapping[field.name] for field in fields(kind))
    return kind(*(tuple(map(float, value)) if np.ndim(value) else float(value) for value in values))
