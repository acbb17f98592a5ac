"""`point-dnn` as a surrogate: wind speed from a network at every cell."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stormscale.features.cases import Domain, Drivers
from stormscale.features.screening import Scaling, candidates
from stormscale.surrogate.model import Field, State, Wind
from stormscale.surrogate.point.networks import Networks


@dataclass(frozen=True)
class PointDnn:
    """`blocks` hold the networks of all places in order, and `shape` arranges them: a grid, or a list."""

    scaling: Scaling
    blocks: tuple[Networks, ...]
    shape: tuple[int, ...]

    def speed(self, drivers: Drivers) -> Field:
        inputs = self.scaling(candidates(drivers))
        speed = np.hstack([networks(inputs) for networks in self.blocks])
        return np.maximum(speed, 0).reshape(len(inputs), *self.shape)

    def predict(self, drivers: Drivers) -> Wind:
        """As in the paper, there is neither direction nor interval."""
        speed = self.speed(drivers)
        return Wind(speed, *np.full((4, *speed.shape), np.nan, np.float32))

    def state(self) -> State:
        arrays = {"mean": self.scaling.mean, "deviation": self.scaling.deviation}
        for index, networks in enumerate(self.blocks):
            arrays |= networks.arrays(f"block{index}.")
        return arrays, {"blocks": len(self.blocks), "shape": list(self.shape)}

    @classmethod
    def restore(cls, domain: Domain, state: State) -> Self:
        arrays, settings = state
        blocks = (Networks.from_arrays(arrays, f"block{index}.") for index in range(settings["blocks"]))
        return cls(Scaling(arrays["mean"], arrays["deviation"]), tuple(blocks), tuple(settings["shape"]))
