"""From hours of inputs and wind speed to trained networks, for any number of cells or points."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stormscale.features.screening import Matrix, Scaling
from stormscale.surrogate.models.point.descent import descend
from stormscale.surrogate.models.point.networks import Hyperparameters, Networks, widths

# Three standard deviations are scaled to ±1, which puts the best learning rate in the paper's range.
DEVIATIONS = np.float32(3)

# On a CPU, this many networks stay in the cache.
STACK = 192

RETRIES = 4


def train(
    inputs: Matrix,
    speeds: Matrix,
    selected: NDArray[np.bool_],
    settings: Hyperparameters,
    device: str = "cpu",
) -> Networks:
    """A network for each column of `speeds` (m/s), from the standard scores that `selected` marks for it.

    One that diverges has weights that are not finite, and does not disturb the others.
    """
    target = Scaling.of(speeds)
    x, y = inputs / DEVIATIONS, target(speeds) / DEVIATIONS
    networks = Networks.initial(selected, settings.depth)
    width = widths(selected)
    stacks = -(-len(width) // STACK) if device == "cpu" else 1
    for members in np.array_split(np.argsort(width, kind="stable"), stacks):
        used, units = np.flatnonzero(selected[members].any(axis=0)), np.arange(width[members].max())
        start = _take(networks, members, used, units)
        trained = descend(start, selected[members][:, used], x[:, used], y[:, members], settings, device)
        _put(networks, members, used, units, trained)
    return _unscaled(networks, target)


def train_safely(
    inputs: Matrix,
    speeds: Matrix,
    selected: NDArray[np.bool_],
    settings: Hyperparameters,
    device: str = "cpu",
) -> tuple[Networks, int]:
    """`train`, where a network that fails starts again at a third of the rate. Also counts those networks."""
    networks = train(inputs, speeds, selected, settings, device)
    failed = np.flatnonzero(_failed(networks, inputs, speeds, selected))
    count = len(failed)
    for _ in range(RETRIES):
        if not len(failed):
            break
        settings = replace(settings, learning_rate=settings.learning_rate / 3)
        again = train(inputs, speeds[:, failed], selected[failed], settings, device)
        _put(networks, failed, np.arange(inputs.shape[1]), np.arange(widths(selected[failed]).max()), again)
        failed = failed[_failed(again, inputs, speeds[:, failed], selected[failed])]
    return networks, count


def rmse(networks: Networks, inputs: Matrix, speeds: Matrix) -> NDArray[np.float64]:
    """Each network's error in m/s, which is infinite if it diverged."""
    batches = -(-len(inputs) // 256)
    with np.errstate(all="ignore"):
        squares = sum(
            np.square(np.maximum(networks(x), 0) - y).sum(axis=0, dtype=np.float64)
            for x, y in zip(np.array_split(inputs, batches), np.array_split(speeds, batches), strict=True)
        )
    return np.where(np.isfinite(squares), np.sqrt(squares / len(inputs)), np.inf)


def _failed(
    networks: Networks, inputs: Matrix, speeds: Matrix, selected: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Too long a step ends in overflow, or kills every unit and leaves a network that gives only the mean."""
    error = rmse(networks, inputs, speeds)
    return np.isinf(error) | (selected.any(axis=1) & (error > 0.999 * speeds.std(axis=0)))


def _unscaled(networks: Networks, target: Scaling) -> Networks:
    """Fold the scaling into the outer layers, so that standard scores go in and m/s come out."""
    first, *hidden, last = networks.weights
    factor, mean = DEVIATIONS * target.deviation[:, None, None], target.mean[:, None, None]
    with np.errstate(all="ignore"):
        biases = *networks.biases[:-1], networks.biases[-1] * factor + mean
        return Networks((first / DEVIATIONS, *hidden, last * factor), biases)


def _corners(depth: int, members: NDArray[Any], inputs: NDArray[Any], units: NDArray[Any]) -> list[Any]:
    """For each layer, the index of the weights that some of the networks use."""
    sides = [inputs, *[units] * depth, np.arange(1)]
    return [np.ix_(members, sides[layer + 1], sides[layer]) for layer in range(depth + 1)]


def _take(networks: Networks, *part: NDArray[Any]) -> Networks:
    corners = _corners(len(networks.weights) - 1, *part)
    weights = (weight[corner] for weight, corner in zip(networks.weights, corners, strict=True))
    biases = (bias[*corner[:2], [0]] for bias, corner in zip(networks.biases, corners, strict=True))
    return Networks(tuple(weights), tuple(biases))


def _put(
    networks: Networks, members: NDArray[Any], inputs: NDArray[Any], units: NDArray[Any], part: Networks
) -> None:
    for layer, corner in enumerate(_corners(len(networks.weights) - 1, members, inputs, units)):
        networks.weights[layer][corner] = part.weights[layer]
        networks.biases[layer][*corner[:2], [0]] = part.biases[layer]
