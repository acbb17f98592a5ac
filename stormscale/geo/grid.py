"""A regular grid of cell centres on a map."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stormscale.geo.interpolation import inside
from stormscale.geo.projections import Projection, from_cf
from stormscale.geo.sphere import Field, wrap

# Dimensions, values and attributes, as xarray takes them.
Variable = tuple[tuple[str, ...], NDArray[Any], dict[str, Any]]

# WRF works out positions in single precision, so those of one domain differ a little from file to file.
JITTER_CELLS, JITTER_M = 0.01, 5.0


@dataclass(frozen=True)
class Grid:
    """`shape` is (y, x). Cell (0, 0) lies at (`x0`, `y0`), which like the steps are in the map's units."""

    projection: Projection
    shape: tuple[int, int]
    x0: float
    y0: float
    dx: float
    dy: float

    @property
    def x(self) -> Field:
        return self.x0 + self.dx * np.arange(self.shape[1])

    @property
    def y(self) -> Field:
        return self.y0 + self.dy * np.arange(self.shape[0])

    @property
    def lat(self) -> Field:
        return _positions(self)[0]

    @property
    def lon(self) -> Field:
        return _positions(self)[1]

    @property
    def angle(self) -> Field:
        """At each cell, the angle anticlockwise from east to the x axis, in radians."""
        return _angles(self)

    @property
    def spacing_m(self) -> float:
        return abs(self.dx) * self.projection.unit_m

    def position(self, x: ArrayLike, y: ArrayLike) -> tuple[Field, Field]:
        """Latitude and longitude at fractional cell indices."""
        return self.projection.unproject(self.x0 + self.dx * np.asarray(x), self.y0 + self.dy * np.asarray(y))

    def locate(self, lat: ArrayLike, lon: ArrayLike) -> tuple[Field, Field]:
        """Fractional cell indices (x, y), which lie beyond the grid for a place outside it."""
        x, y = self.projection.project(np.asarray(lat, float), np.asarray(lon, float))
        if period := self.projection.period:
            middle = self.x0 + self.dx * (self.shape[1] - 1) / 2
            x = middle + wrap(x - middle, period)
        return (x - self.x0) / self.dx, (y - self.y0) / self.dy

    def contains(self, lat: ArrayLike, lon: ArrayLike) -> NDArray[np.bool_]:
        """Whether places lie within the outermost cell centres, where they can be interpolated."""
        return inside(self.shape, *self.locate(lat, lon))

    def offset(self, other: Self) -> tuple[float, float]:
        """By how many cells (x, y) another frame of a moving nest lies from this one."""
        across = other.x0 - self.x0
        if period := self.projection.period:
            across = float(wrap(across, period))
        return across / self.dx, (other.y0 - self.y0) / self.dy

    @property
    def mesh(self) -> tuple[Projection, tuple[int, int], float, float]:
        """All but the origin: what stays the same as a nest moves."""
        return self.projection, self.shape, self.dx, self.dy

    def matches(self, other: Self) -> bool:
        """Whether two grids are the same but for rounding."""
        tolerance = max(JITTER_CELLS, JITTER_M / self.spacing_m)
        return self.mesh == other.mesh and max(map(abs, self.offset(other))) < tolerance

    def coordinates(self) -> dict[str, Variable]:
        """CF coordinates. A variable on the grid names the mapping with `grid_mapping="crs"`."""
        (x_name, x_units), (y_name, y_units) = self.projection.axes
        return {
            "x": (("x",), self.x, {"standard_name": x_name, "units": x_units, "axis": "X"}),
            "y": (("y",), self.y, {"standard_name": y_name, "units": y_units, "axis": "Y"}),
            "lat": (("y", "x"), self.lat, {"standard_name": "latitude", "units": "degrees_north"}),
            "lon": (("y", "x"), self.lon, {"standard_name": "longitude", "units": "degrees_east"}),
            "crs": ((), np.zeros((), np.int32), self.projection.to_cf()),
        }

    def to_json(self) -> dict[str, Any]:
        origin = {"x0": self.x0, "y0": self.y0, "dx": self.dx, "dy": self.dy}
        return {"projection": self.projection.to_cf(), "shape": list(self.shape), **origin}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(**{**saved, "projection": from_cf(saved["projection"]), "shape": tuple(saved["shape"])})

    @classmethod
    def from_cf(cls, mapping: Mapping[str, Any], x: Field, y: Field) -> Self:
        """The inverse of `coordinates`."""
        dx, dy = (float(axis[-1] - axis[0]) / (len(axis) - 1) for axis in (x, y))
        return cls(from_cf(mapping), (len(y), len(x)), float(x[0]), float(y[0]), dx, dy)


@lru_cache(maxsize=2)  # Not on each grid, as a moving nest has hundreds.
def _positions(grid: Grid) -> tuple[Field, Field]:
    return grid.projection.unproject(*np.meshgrid(grid.x, grid.y))


@lru_cache(maxsize=2)
def _angles(grid: Grid) -> Field:
    return grid.projection.angle(grid.lat, grid.lon)
