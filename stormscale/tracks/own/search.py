"""A first guess of the centre: the steadiest path near the best track around which the wind turns."""

import numpy as np

from stormscale.geo.sphere import Field
from stormscale.tracks.own.cells import Cells
from stormscale.tracks.own.cyclone import INFLOW, SPREAD

FARTHEST_KM, STEP_KM = 520, 40
CELLS, REACH_KM = 200, 150.0

# What a perfect circulation in one frame is worth, in the log-likelihood of the path.
EVIDENCE = 15.0

# Any circulation this good is a storm, and between storms only the path decides.
CLEAR = 0.6


def first_guess(cells: Cells, persistence: Field) -> tuple[Field, Field]:
    """The centre's x and y at each hour: first which storm it is, then where in that storm.

    `persistence` is the correlation of each hour's offset from the best track with the one before.
    """
    axis = np.arange(-FARTHEST_KM, FARTHEST_KM + 1, STEP_KM, dtype=np.float32)
    places = np.add.outer(axis, 1j * axis)
    places = places[abs(places) <= FARTHEST_KM]
    cells = cells.sample((1 + (cells.x**2 + cells.y**2) / (2 * REACH_KM) ** 2) ** -2, CELLS)
    circulation = np.array([_circulation(Cells._make(frame), places) for frame in zip(*cells, strict=True)])
    rough = _likeliest_path(places, np.minimum(circulation, CLEAR), persistence)
    same_storm = abs(places - rough[:, None]) < REACH_KM
    path = _likeliest_path(places, np.where(same_storm, circulation, -np.inf), persistence)
    return path.real, path.imag


def _likeliest_path(places: Field, circulation: Field, persistence: Field) -> Field:
    """Viterbi's algorithm. Places are complex numbers, and `circulation` is on (hour, place)."""
    moves = {rho: _surprise(places, rho) for rho in set(persistence)}
    cost: Field = np.zeros(len(places), np.float32)
    origins = []
    for score, rho in zip(circulation, persistence, strict=True):
        total = cost + moves[rho]
        origins.append(total.argmin(axis=1))
        cost = total[np.arange(len(places)), origins[-1]] - EVIDENCE * score
    path = [cost.argmin()]
    for origin in origins[:0:-1]:
        path.append(origin[path[-1]])
    return places[path[::-1]]


def _surprise(places: Field, rho: float) -> Field:
    """The negative log-likelihood of each move, on (to, from), allowing for the lattice's rounding."""
    variance = SPREAD.x**2 * (1 - rho**2) + STEP_KM**2
    return (abs(places[:, None] - rho * places) ** 2 / (2 * variance)).astype(np.float32)


def _circulation(cells: Cells, places: Field) -> Field:
    """For each place, the mean cosine between the wind around it and a cyclone's.

    Speed does not count, so a stronger storm nearby scores no better. A lee low is too small to score well.
    """
    wind = (cells.u + 1j * cells.v) * np.complex64(np.exp(-1j * INFLOW))
    wind /= abs(wind) + 1
    dx, dy = cells.x - places.real[:, None], cells.y - places.imag[:, None]
    squared = dx * dx + dy * dy + STEP_KM**2 / 4
    weight = cells.area / (1 + cells.land) / (1 + squared / REACH_KM**2) ** 2
    return (weight * (dx * wind.imag - dy * wind.real) / np.sqrt(squared)).sum(axis=1) / (
        weight.sum(axis=1) + 1e-9
    )
