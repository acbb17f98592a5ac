"""The networks' joint estimate from the track alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import uniform_filter

from stormscale.features.cases import Domain, Drivers
from stormscale.geo.wind import from_direction
from stormscale.surrogate.field.inputs import storm_inputs
from stormscale.surrogate.field.network import Network
from stormscale.surrogate.field.readings import Readings
from stormscale.surrogate.model import Field, State

NEIGHBOURHOOD_CELLS = 7


@dataclass(frozen=True)
class Prior:
    """The wind at the cells and the stations, and `doubts`: signs of a large error, (time, cell, sign)."""

    cells: Readings
    stations: Readings
    doubts: Field


class Ensemble:
    def __init__(self, domain: Domain, members: Sequence[State], device: str) -> None:
        self.domain, self.members, self.device = domain, members, device
        self.networks = [Network(domain, settings["view"]).to(device) for _, settings in members]
        for network, (arrays, _) in zip(self.networks, members, strict=True):
            network.load_state_dict({name: torch.tensor(values) for name, values in arrays.items()})

    def estimate(self, drivers: Drivers) -> Prior:
        storm = torch.tensor(storm_inputs(self.domain, drivers), device=self.device)
        total, squares = 0.0, 0.0
        for network in self.networks:
            one = network.everywhere(storm).unflatten(2, self.domain.lat.shape).numpy(force=True)
            total, squares = total + one, squares + one[2] ** 2
        eastward, northward, speed, expected = np.asarray(total) / len(self.networks)
        spread = np.sqrt(np.maximum(squares / len(self.networks) - speed**2, 0))
        speed = speed.clip(min=0)
        flat = len(storm), -1
        return Prior(
            Readings(speed.reshape(flat), from_direction(eastward, northward).reshape(flat)),
            Readings.at_stations(self.domain, speed, eastward, northward),
            _doubts(speed, expected, spread).reshape(*flat[:1], speed[0].size, -1),
        )


def _doubts(speed: Field, expected: Field, spread: Field) -> Field:
    """Logarithms of the speed, the error that the networks expect, and their spread at three scales."""
    nearby = uniform_filter(spread, NEIGHBOURHOOD_CELLS, axes=(1, 2))
    overall = np.broadcast_to(spread.mean(axis=(1, 2), keepdims=True), spread.shape)
    return np.log(np.stack([speed + 2, expected, spread + 0.1, nearby + 0.1, overall + 0.1], axis=-1))
