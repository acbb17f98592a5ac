"""Many small ReLU networks with the same candidate inputs, stacked into one set of arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stormscale.features.screening import Matrix

BIAS, NOISE = 0.1, 0.3


@dataclass(frozen=True)
class Hyperparameters:
    """`depth` counts hidden layers. The defaults are where the paper starts from."""

    epochs: int
    learning_rate: float = 0.1
    momentum: float = 0.2
    depth: int = 5


def widths(selected: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Hidden units of each network: (inputs + outputs − 1) / 2, rounded up, and at least one."""
    return np.maximum((selected.sum(axis=1) + 1) // 2, 1)


@dataclass(frozen=True)
class Networks:
    """Each layer has weights on (network, unit, input) and biases on (network, unit, 1).

    An input that a network does not use, and a unit beyond its width, have only zeros.
    """

    weights: tuple[Matrix, ...]
    biases: tuple[Matrix, ...]

    @classmethod
    def initial(cls, selected: NDArray[np.bool_], depth: int) -> Self:
        """Untrained networks for the inputs `selected` on (network, input).

        All start from the same random draw, so none depends on which others it is stacked with. Hidden
        layers start near the identity: deep, narrow ReLU networks that start from noise are often born dead.
        """
        width = widths(selected)
        units = np.arange(width.max()) < width[:, None]
        present = [selected, *[units] * depth, np.ones((len(selected), 1), bool)]
        random = np.random.default_rng(0)
        weights, biases = [], []
        for layer in range(depth + 1):
            inputs, outputs = present[layer][:, None, :], present[layer + 1][:, :, None]
            draw = random.standard_normal((selected.shape[1],) * 2)[: outputs.shape[1], : inputs.shape[2]]
            weight = (
                draw / np.sqrt(np.maximum(inputs.sum(axis=2, keepdims=True), 1)) * (NOISE if layer else 1)
            )
            if 0 < layer < depth:
                weight += np.eye(len(draw))
            weights.append((weight * (inputs & outputs)).astype(np.float32))
            biases.append((outputs * BIAS * (layer < depth)).astype(np.float32))
        return cls(tuple(weights), tuple(biases))

    def __call__(self, inputs: Matrix) -> Matrix:
        """The outputs on (hour, network), from inputs on (hour, input)."""
        signal = self.weights[0] @ inputs.T + self.biases[0]
        for weight, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            signal = weight @ np.maximum(signal, 0) + bias
        return signal[:, 0].T

    def __len__(self) -> int:
        return len(self.weights[0])

    def __getitem__(self, networks: NDArray[np.intp]) -> Self:
        return type(self)(*(tuple(array[networks] for array in part) for part in (self.weights, self.biases)))

    def arrays(self, prefix: str = "") -> dict[str, Matrix]:
        named = {f"{prefix}weight{layer}": weight for layer, weight in enumerate(self.weights)}
        return named | {f"{prefix}bias{layer}": bias for layer, bias in enumerate(self.biases)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], prefix: str = "") -> Self:
        layers = range(sum(name.startswith(f"{prefix}weight") for name in arrays))
        return cls(*(tuple(arrays[f"{prefix}{kind}{n}"] for n in layers) for kind in ("weight", "bias")))
