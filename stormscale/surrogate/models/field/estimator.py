"""The network's estimate from the track alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import uniform_filter

from stormscale.features.cases import Cells, Domain, Drivers
from stormscale.geo.sphere import Field
from stormscale.surrogate.model import State, Wind
from stormscale.surrogate.models.field.inputs import storm_inputs
from stormscale.surrogate.models.field.network import Network, has_bfloat16


@dataclass(frozen=True)
class Prior:
    """The wind at some cells, and the logarithms of signs that its error is large, on (time, cell, sign)."""

    wind: Wind
    uncertainty: Field

    @classmethod
    def of(cls, eastward: Field, northward: Field, speed: Field, *signs: Field) -> Prior:
        """The networks give the speed apart from the components, which give only the direction."""
        speed = speed.clip(min=0)
        stretch = speed / np.sqrt(eastward**2 + northward**2 + 1e-12)
        uncertainty = np.moveaxis(np.log([speed + 2, *signs]), 0, -1)
        return cls(Wind.of(speed, eastward * stretch, northward * stretch), uncertainty)


class Estimator:
    """One network, evaluated only where it is asked."""

    def __init__(self, domain: Domain, states: Sequence[State]) -> None:
        self.domain, self.states = domain, states
        self.networks = [Network.restore(domain, state) for state in states]

    def estimate(self, drivers: Drivers, cells: Cells) -> Prior:
        storm = torch.from_numpy(
            storm_inputs(self.domain, drivers, own_storm=self.networks[0].design.own_storm)
        )
        return Prior.of(*self.networks[0].estimate(storm, torch.tensor(cells)).numpy())


class EnsembleEstimator(Estimator):
    """What releases of format 1 hold: all members, whose spread around a cell and over the grid is a sign."""

    NEIGHBOURHOOD_CELLS = 7

    def estimate(self, drivers: Drivers, cells: Cells) -> Prior:
        storm, everywhere = (
            torch.from_numpy(storm_inputs(self.domain, drivers, own_storm=False)),
            torch.arange(self.domain.lat.size),
        )
        blocks = []
        for hours in storm.split(max(2**18 // len(everywhere), 1)):
            each = np.array(
                [
                    one.estimate(hours, everywhere, bfloat16=has_bfloat16(storm.device)).numpy()
                    for one in self.networks
                ]
            )
            spread = each[:, 2].std(axis=0)
            nearby = uniform_filter(
                spread.reshape(-1, *self.domain.lat.shape), self.NEIGHBOURHOOD_CELLS, axes=(1, 2)
            )
            spreads = np.broadcast_arrays(
                spread, nearby.reshape(spread.shape), spread.mean(axis=1, keepdims=True)
            )
            blocks.append(np.concatenate([each.mean(axis=0), np.add(spreads, np.float32(0.1))])[..., cells])
        return Prior.of(*np.concatenate(blocks, axis=1))
