"""The offsets from the best track that explain all frames at once and change little from hour to hour."""

import numpy as np
from scipy.linalg import solveh_banded

from stormscale.geo.sphere import Field
from stormscale.tracks.own.cells import Cells
from stormscale.tracks.own.cyclone import AMBIENT_HPA, MEMORY_HOURS, SPREAD, Cyclone, Offsets
from stormscale.tracks.own.search import first_guess

CELLS = 300

# Errors are alike over patches this wide at the centre, and wider by this share of the distance from it.
PATCH_KM, PATCH_GROWTH = 30.0, 0.4
REACH_KM = 600.0

# Residuals beyond so many standard errors count less and less. Each tolerance gets its own cells and steps.
TOLERANCES, STEPS = (6.0, 2.5, 2.0), 3
LONGEST_STEP, DIFFERENCE = 1.0, 0.005  # In units of SPREAD.
ACROSS_CYCLES = 0.3
LOWLAND_M = 300.0


def fit_offsets(cells: Cells, best: Cyclone, hours: Field, restarts: Field) -> tuple[Offsets, Offsets]:
    """The most likely offsets at each hour, and the standard error that each frame alone leaves.

    Each offset has an Ornstein–Uhlenbeck process as its prior, which mostly forgets its past where a new
    forecast cycle `restarts`. The minimum is found by Gauss–Newton steps with Cauchy's weights.
    """
    persistence = np.exp(-np.diff(hours, prepend=-np.inf)[:, None] / MEMORY_HOURS)
    persistence[restarts] *= ACROSS_CYCLES
    state = np.zeros(persistence.shape)
    state[:, :2] = np.transpose(first_guess(cells, persistence[:, 0])) / SPREAD[:2]
    for tolerance in TOLERANCES:
        near = cells.sample(_patches_a_km2(cells, state), CELLS)
        for _ in range(STEPS):
            information, gradient = _linearise(near, best, state, tolerance)
            step = _solve(information, gradient + np.matvec(information, state), persistence) - state
            state += step / np.maximum(abs(step).max(axis=1, keepdims=True) / LONGEST_STEP, 1)
    variance = np.linalg.inv(information + np.eye(len(SPREAD))).diagonal(axis1=1, axis2=2)
    offsets, errors = Offsets(*(state * SPREAD).T), Offsets(*(np.sqrt(variance) * SPREAD).T)
    return offsets._replace(ambient=offsets.ambient + _eye_residual(near, best, _offsets(state))), errors


def _eye_residual(cells: Cells, best: Cyclone, by: Offsets) -> Field:
    """What the profile misses of the central pressure, which is flatter in some storms than in others."""
    residual = cells.pressure - AMBIENT_HPA - best.fields(by, cells)[0]
    eye = np.exp(-((cells.x - by.x) ** 2 + (cells.y - by.y) ** 2) / (0.3 * best.changed(by).rmw_km) ** 2)
    weight = eye * (cells.area > 0) * (cells.height < LOWLAND_M) * np.isfinite(residual)
    return np.nansum(weight * residual, axis=1) / (weight.sum(axis=1) + 0.1)


def _offsets(state: Field) -> Offsets:
    return Offsets(*(state * SPREAD).T[..., None].astype(np.float32))


def _patches_a_km2(cells: Cells, state: Field) -> Field:
    centre = _offsets(state)
    distance = np.sqrt((cells.x - centre.x) ** 2 + (cells.y - centre.y) ** 2)
    return (PATCH_KM + PATCH_GROWTH * distance) ** -2 / (1 + (distance / REACH_KM) ** 4)


def _linearise(cells: Cells, best: Cyclone, state: Field, tolerance: float) -> tuple[Field, Field]:
    """Each frame's JᵀWJ and JᵀWr. The errors, in hPa and m/s, grow with the signal and with the mountains."""
    fitted = best.fields(_offsets(state), cells)
    residual = np.stack([cells.pressure - AMBIENT_HPA, cells.u, cells.v]) - fitted
    of_pressure = 1 + 0.04 * abs(fitted[0]) + 0.004 * abs(cells.height)
    of_wind = (2 + 0.1 * np.hypot(*fitted[1:]) + 0.004 * abs(cells.height)) * (1 + 0.5 * cells.land)
    variance = np.stack([of_pressure, of_wind, of_wind]) ** 2 + (residual / tolerance) ** 2
    weight = np.nan_to_num(np.sqrt(cells.area * _patches_a_km2(cells, state) / variance))
    nudged = [best.fields(_offsets(state + nudge), cells) for nudge in DIFFERENCE * np.eye(len(SPREAD))]
    jacobian = ((np.array(nudged) - fitted) * (weight / DIFFERENCE)).transpose(2, 0, 1, 3)
    jacobian = jacobian.reshape(*state.shape, -1).astype(float)
    return jacobian @ jacobian.mT, np.matvec(jacobian, np.hstack(weight * np.nan_to_num(residual)))


def _solve(information: Field, target: Field, persistence: Field) -> Field:
    """Add the prior's precision, which ties each hour to the next, and solve the banded system."""
    size = len(SPREAD)
    bands = np.zeros((size + 1, *target.shape))
    for below in range(size):
        bands[below, :, : size - below] = information.diagonal(-below, axis1=1, axis2=2)
    precision = 1 / (1 - persistence**2)
    bands[0] += precision
    bands[0, :-1] += (precision * persistence**2)[1:]
    bands[size, :-1] = -(precision * persistence)[1:]
    return solveh_banded(bands.reshape(size + 1, -1), target.ravel(), lower=True).reshape(target.shape)
