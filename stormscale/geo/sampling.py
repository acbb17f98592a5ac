"""Wind and other fields at points. Every command takes them in this way from the four cells around."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from stormscale.geo.grid import Grid
from stormscale.geo.interpolation import corners
from stormscale.geo.sphere import Field

COMPONENTS = "eastward_wind", "northward_wind"
SPEEDS = "wind_speed", "wind_speed_lower", "wind_speed_upper"


def interpolate(around: Mapping[str, Field], weights: Field) -> dict[str, Field]:
    """Fields at points, by CF name, from values and `weights` at the corners, both as (..., point, 4).

    All are bilinear, but the `SPEEDS` then lose what the cells' winds cancel of each other. So a speed that
    equals the length of the components at the cells does so at the points too. Without a `wind_speed`, it is
    that length.
    """
    values = {name: np.einsum("...c,...c", field, weights) for name, field in around.items()}
    if not values.keys() >= set(COMPONENTS):
        return values
    length = np.hypot(*(values[name] for name in COMPONENTS))
    aligned = np.einsum("...c,...c", np.hypot(*(around[name] for name in COMPONENTS)), weights)
    cancelled = np.nan_to_num(aligned - length)
    speeds = {name: np.maximum(values[name] - cancelled, 0) for name in SPEEDS if name in values}
    return {"wind_speed": length} | values | speeds


def cells_around(fields: xr.Dataset, grids: Sequence[Grid], lat: ArrayLike, lon: ArrayLike) -> xr.Dataset:
    """Fields on (time, y, x) at the corners of points, as (time, point, corner), and lazy if they were.

    `grids` has one grid, or one for each time. The coordinate `weight` is NaN for a point outside.
    """
    located = {grid: corners(grid.shape, *grid.locate(lat, lon)) for grid in set(grids)}
    if len(located) == 1:
        y, x, weight = (xr.Variable(("point", "corner"), part) for part in located[grids[0]])
    else:
        parts = zip(*map(located.__getitem__, grids), strict=True)
        y, x, weight = (xr.Variable(("time", "point", "corner"), np.array(part)) for part in parts)
    return fields.drop_vars(list(fields.coords)).isel(y=y, x=x).assign_coords(weight=weight)


def at_points(around: xr.Dataset) -> dict[str, Field]:
    """`interpolate` what `cells_around` gave, as (time, point)."""
    return interpolate(
        {str(name): field.to_numpy() for name, field in around.items()}, around["weight"].to_numpy()
    )
