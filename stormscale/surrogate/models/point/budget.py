"""Which cells get a network, and what that costs. `check` asks too, so this imports no torch."""

from math import prod, sqrt

import numpy as np

from stormscale.settings.surrogate import Surrogate

MOST_NODES = 2000
# For one hour in one epoch: of a network on the grid, and of a trial.
NETWORK_SECONDS, TRIAL_SECONDS = 3e-7, 1.5e-5


def lattice(settings: Surrogate, shape: tuple[int, ...]) -> tuple[list[int], list[int]]:
    """The rows and columns whose cells get a network. They include the grid's edges."""
    spacing = 1 if settings.all_cells else max(sqrt(prod(shape) / MOST_NODES), 1)
    rows, columns = (np.linspace(0, size - 1, max(int(size / spacing), 2)).round() for size in shape)
    return rows.astype(int).tolist(), columns.astype(int).tolist()


def processor_seconds(settings: Surrogate, shape: tuple[int, ...], hours: int) -> float:
    networks, trials = prod(map(len, lattice(settings, shape))), 5 * settings.sweep_values
    return hours * settings.epochs * (networks * NETWORK_SECONDS + trials * TRIAL_SECONDS)
