"""Wind as components and as speed and direction. A direction is where the wind comes from, in degrees."""

import numpy as np
from numpy.typing import ArrayLike

from stormscale.geo.sphere import Field


def to_earth(u: Field, v: Field, angle: Field) -> tuple[Field, Field]:
    """Rotate grid-relative wind to eastward and northward.

    `angle` runs anticlockwise from east to the grid's x axis, in radians.
    """
    cos, sin = np.cos(angle), np.sin(angle)
    return u * cos - v * sin, v * cos + u * sin


def from_direction(eastward: ArrayLike, northward: ArrayLike) -> Field:
    """Clockwise from north, from 0 up to 360."""
    return (180 + np.degrees(np.arctan2(eastward, northward))) % 360


def components(speed: ArrayLike, direction: ArrayLike) -> tuple[Field, Field]:
    """Eastward and northward wind, in the units of `speed`."""
    angle = np.radians(direction)
    return -np.multiply(speed, np.sin(angle)), -np.multiply(speed, np.cos(angle))
