"""Support vector regression solved exactly, by an active-set method that goes on from its last solution.

The dual is: minimise ½ βᵀKβ − yᵀβ + ε Σ|β| with |β| ≤ C. Most weights β rest at −C, 0 or C. The few free
ones put their rows on the edge of the ε-tube, which is one small linear system.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stormscale.forecast.backtest.protocol import Array
from stormscale.forecast.models.vectors import add_multiple, compiled, dot

TOLERANCE = 1e-6  # In the unit of the targets.
RIDGE = 1e-8  # Belongs on the kernel's diagonal, to keep repeated rows apart.


class Machine(NamedTuple):
    """Examples and their solution. Machines may share a kernel matrix."""

    kernel: Array
    targets: Array  # NaN in a row that is not an example.
    weights: Array
    fitted: Array  # kernel @ weights
    size: NDArray[np.intp]  # Holds the number of free weights,
    free: NDArray[np.intp]  # these are their rows,
    signs: Array  # these the sides of zero on which they lie,
    factor: Array  # and this is the Cholesky factor of their kernel matrix.

    @classmethod
    def over(cls, kernel: Array, targets: Array, weights: Array, fitted: Array) -> Machine:
        size, free, signs = np.zeros(1, np.intp), np.zeros(len(kernel), np.intp), np.zeros(len(kernel))
        return cls(kernel, targets, weights, fitted, size, free, signs, np.zeros(kernel.shape))


@compiled
def refit(machine: Machine, rows: int, cost: float, epsilon: float) -> None:
    """Reach the optimum over the first `rows` rows, by freeing the worst-placed weight again and again."""
    for _ in range(20 * rows):
        if not _settle(machine, rows, cost, epsilon):
            row = _worst(machine, rows, epsilon)
            if row < 0:
                return
            _release(machine, row)


@compiled
def forget(machine: Machine, row: int) -> None:
    """Take a row's weight out of the solution, so that the row can be used for another example."""
    add_multiple(machine.fitted, -machine.weights[row], machine.kernel[row])
    machine.weights[row] = 0.0
    for position in range(machine.size[0]):
        if machine.free[position] == row:
            _fix(machine, position)
            return


@compiled
def _worst(machine: Machine, rows: int, epsilon: float) -> int:
    """The row that lies furthest on the wrong side of the tube's edge for its weight, or −1."""
    furthest, worst = TOLERANCE, -1
    for row in range(rows):
        error, weight = machine.targets[row] - machine.fitted[row], machine.weights[row]
        distance = abs(error) - epsilon if weight == 0 else epsilon - (error if weight > 0 else -error)
        if distance > furthest:
            furthest, worst = distance, row
    return worst


@compiled
def _settle(machine: Machine, rows: int, cost: float, epsilon: float) -> bool:
    """Move the free weights until their rows lie on the tube's edge. False if they already do."""
    count, settled = machine.size[0], True
    moved, before, excess = np.zeros(count, np.intp), np.zeros(count), np.zeros(count)
    for position in range(count):
        row = moved[position] = machine.free[position]
        before[position] = machine.weights[row]
        excess[position] = machine.targets[row] - machine.fitted[row] - epsilon * machine.signs[position]
        settled &= abs(excess[position]) <= TOLERANCE
    if settled:
        return False
    while _advance(machine, excess, cost):
        pass
    for position in range(count):
        row = moved[position]
        add_multiple(machine.fitted[:rows], machine.weights[row] - before[position], machine.kernel[row])
    return True


@compiled
def _advance(machine: Machine, excess: Array, cost: float) -> bool:
    """Take Newton's step, or as much of it as keeps the bounds. True if a weight met one and was fixed."""
    count, free, weights, factor = machine.size[0], machine.free, machine.weights, machine.factor
    step = np.zeros(count)
    for i in range(count):
        step[i] = (excess[i] - dot(factor[i][:i], step)) / factor[i, i]
    for i in range(count - 1, -1, -1):
        step[i] /= factor[i, i]
        add_multiple(step[:i], -step[i], factor[i])
    share, blocked, bound = 1.0, count, 0.0
    for i in range(count):
        limit = cost * machine.signs[i] if step[i] * machine.signs[i] > 0 else 0.0
        if abs(limit - weights[free[i]]) < share * abs(step[i]):
            share, blocked, bound = abs((limit - weights[free[i]]) / step[i]), i, limit
    for i in range(count):
        weights[free[i]] = bound if i == blocked else weights[free[i]] + share * step[i]
        excess[i - 1 if i > blocked else i] = (1 - share) * excess[i]
    if blocked < count:
        _fix(machine, blocked)
    return blocked < count


@compiled
def _release(machine: Machine, row: int) -> None:
    """Free a weight, which adds a row to the factor."""
    count, factor = machine.size[0], machine.factor
    side = machine.weights[row] or machine.targets[row] - machine.fitted[row]
    machine.free[count], machine.signs[count], machine.size[0] = row, 1.0 if side > 0 else -1.0, count + 1
    for j in range(count + 1):
        rest = machine.kernel[row, machine.free[j]] - dot(factor[j][:j], factor[count])
        factor[count, j] = rest / factor[j, j] if j < count else np.sqrt(max(rest, RIDGE))


@compiled
def _fix(machine: Machine, position: int) -> None:
    """Drop a weight from the free ones, and make the factor triangular again by Givens rotations."""
    count = machine.size[0] = machine.size[0] - 1
    factor = machine.factor
    for i in range(position, count):
        machine.free[i], machine.signs[i] = machine.free[i + 1], machine.signs[i + 1]
        for j in range(i + 2):
            factor[i, j] = factor[i + 1, j]
    for j in range(position, count):
        length = np.sqrt(factor[j, j] ** 2 + factor[j, j + 1] ** 2)
        cos, sin = factor[j, j] / length, factor[j, j + 1] / length
        for i in range(j, count):
            left, right = factor[i, j], factor[i, j + 1]
            factor[i, j], factor[i, j + 1] = cos * left + sin * right, cos * right - sin * left
