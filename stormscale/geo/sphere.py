"""Distances on WRF's earth. Angles are in degrees."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Field = NDArray[np.floating[Any]]

EARTH_RADIUS_M = 6_370_000.0  # The WGS84 ellipsoid in its place would move cells by up to 16 km.


def wrap(angle: ArrayLike, period: float = 360.0) -> Field:
    """The equal angle from -period / 2 up to period / 2."""
    return (np.asarray(angle, float) + period / 2) % period - period / 2


def distance_km(lat: ArrayLike, lon: ArrayLike, other_lat: ArrayLike, other_lon: ArrayLike) -> Field:
    """Great-circle distance, by the haversine formula."""
    here, there = np.radians(lat), np.radians(other_lat)
    across = np.radians(np.subtract(other_lon, lon))
    haversine = np.sin((there - here) / 2) ** 2 + np.cos(here) * np.cos(there) * np.sin(across / 2) ** 2
    return 2 * EARTH_RADIUS_M / 1000 * np.arcsin(np.sqrt(np.minimum(haversine, 1)))
