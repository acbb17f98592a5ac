"""Values between cell centres. Positions are fractional cell indices."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stormscale.geo.sphere import Field

# An edge cell's own XLAT and XLONG are rounded, and must not fall outside for that.
EDGE_CELLS = 0.01


def inside(shape: tuple[int, ...], x: ArrayLike, y: ArrayLike) -> NDArray[np.bool_]:
    """Whether positions lie within the outermost centres of a grid of `shape` (..., y, x)."""
    half_height, half_width = (shape[-2] - 1) / 2, (shape[-1] - 1) / 2
    across, up = abs(np.asarray(x) - half_width), abs(np.asarray(y) - half_height)
    return (across <= half_width + EDGE_CELLS) & (up <= half_height + EDGE_CELLS)


def corners(
    shape: tuple[int, ...], x: ArrayLike, y: ArrayLike
) -> tuple[NDArray[np.intp], NDArray[np.intp], Field]:
    """Rows, columns and bilinear weights (NaN outside) of the cells around each position, as (..., 4)."""
    within = inside(shape, x, y)
    x, y = np.where(within, x, 0), np.where(within, y, 0)
    column, row = np.clip(x.astype(np.intp), 0, shape[-1] - 2), np.clip(y.astype(np.intp), 0, shape[-2] - 2)
    right, top = np.where(within, np.clip(x - column, 0, 1), np.nan), np.clip(y - row, 0, 1)
    weights = np.stack([(1 - right) * (1 - top), right * (1 - top), (1 - right) * top, right * top], axis=-1)
    return np.add.outer(row, [0, 0, 1, 1]), np.add.outer(column, [0, 1, 0, 1]), weights


def bilinear(field: Field, x: ArrayLike, y: ArrayLike) -> Field:
    """`field[..., y, x]` at positions, as (..., *positions). Outside it is NaN, never the edge's value."""
    rows, columns, weights = corners(field.shape, x, y)
    return (field[..., rows, columns] * weights).sum(axis=-1)
