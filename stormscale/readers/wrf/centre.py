"""Where WRF has the storm."""

import numpy as np

from stormscale.geo.sphere import Field

GRAVITY, GAS_CONSTANT, LAPSE_RATE = 9.81, 287.0, 0.0065  # m/s², J/(kg K) and K/m
TROPICAL_K = 300.0
HIGHEST_M = 500.0  # Above this, the reduction to sea level errs by as much as a weak storm is deep.
CLOSED_PA = 100.0


def low_centres(pressure: Field, terrain: Field, temperature: Field | None = None) -> Field:
    """Cell indices (x, y) of each frame's lowest sea-level pressure, or NaN if the low is not closed.

    p0 = p exp(g h / (R T)), the hypsometric equation, with T the mean temperature of the missing column.
    """
    column = (TROPICAL_K if temperature is None else np.maximum(temperature, 200)) + LAPSE_RATE / 2 * terrain
    reduced = np.where(
        terrain < HIGHEST_M, pressure * np.exp(GRAVITY / GAS_CONSTANT * terrain / column), np.inf
    )
    rim = np.minimum(reduced[:, [0, -1]].min(axis=(1, 2)), reduced[:, :, [0, -1]].min(axis=(1, 2)))
    closed = reduced.min(axis=(1, 2)) < rim - CLOSED_PA
    y, x = np.divmod(reduced.reshape(len(reduced), -1).argmin(axis=1), reduced.shape[2])
    return np.where(closed, [x, y], np.nan).T
