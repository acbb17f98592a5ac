"""Loops over vectors for compiled code, where numpy's own would take seconds longer to compile."""

from numba import njit

from stormscale.forecast.backtest.protocol import Array

# Sums may be reordered, which lets them vectorise; NaN keeps its meaning.
compiled = njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract"})


@compiled
def dot(a: Array, b: Array) -> float:
    """Σ a b, over the length of the shorter."""
    total = 0.0
    for index in range(min(len(a), len(b))):
        total += a[index] * b[index]
    return total


@compiled
def add_multiple(total: Array, multiple: float, vector: Array) -> None:
    """total += multiple × vector, over the length of `total`."""
    for index in range(len(total)):
        total[index] += multiple * vector[index]
