"""Maps as GeoTIFF, which any GIS opens."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np

from stormscale.errors import InputError
from stormscale.geo.grid import Grid
from stormscale.geo.projections import RotatedPole
from stormscale.geo.sphere import Field


def geotiff_obstacle(grid: Grid) -> str | None:
    """Why no GeoTIFF can be written of this grid, if so."""
    if isinstance(grid.projection, RotatedPole):
        return "GeoTIFF cannot hold a grid with a rotated pole. Use NetCDF."
    return None if find_spec("rasterio") else "GeoTIFF needs rasterio: pip install 'stormscale[geotiff]'"


def to_geotiff(bands: Mapping[str, Field], grid: Grid, tags: Mapping[str, Any]) -> bytes:
    """Each band is on (y, x), and is described by its name."""
    if obstacle := geotiff_obstacle(grid):
        raise InputError(obstacle)
    import rasterio

    crs = grid.projection.to_crs()
    corner = rasterio.Affine(grid.dx, 0, grid.x0 - grid.dx / 2, 0, -grid.dy, grid.y[-1] + grid.dy / 2)
    layout = {"height": grid.shape[0], "width": grid.shape[1], "count": len(bands), "dtype": "float32"}
    with rasterio.MemoryFile() as file:
        with file.open(
            "GTiff", **layout, crs=crs, transform=corner, nodata=np.nan, compress="deflate"
        ) as tif:
            tif.write(np.array(list(bands.values()), np.float32)[:, ::-1])
            tif.descriptions = tuple(bands)
            tif.update_tags(**tags)
        return bytes(file.read())
