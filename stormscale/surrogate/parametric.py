"""The baseline `parametric`: a textbook vortex, fitted linearly to WRF at each cell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stormscale.features.cases import Case, Domain, Drivers
from stormscale.geo.vortex import Plane, Vortex
from stormscale.surrogate.model import Field, State, Wind

TERMS = 4

# Keeps the fit defined where the archive is too short to tell the terms apart.
RIDGE = 1e-3


@dataclass(frozen=True)
class Parametric:
    """Speed and both components are each a + b u + c v + d |(u, v)| of the vortex's wind at the cell.

    `weights` is (y, x, term, quantity), by least squares. The model uses no station and gives no interval.
    """

    domain: Domain
    weights: Field

    @classmethod
    def fit(cls, domain: Domain, training: Sequence[Case]) -> Self:
        gram = np.tile(RIDGE * np.eye(TERMS), (*domain.lat.shape, 1, 1))
        moments = np.zeros((*domain.lat.shape, TERMS, 3))
        for case in training:
            for terms, wind in zip(_terms(domain, case.drivers), np.asarray(case.wind[:]), strict=True):
                gram += terms[..., None] * terms[..., None, :]
                moments += terms[..., None] * np.stack([np.hypot(*wind), *wind], axis=-1)[..., None, :]
        return cls(domain, np.linalg.solve(gram, moments).astype(np.float32))

    def predict(self, drivers: Drivers) -> Wind:
        frames = [np.einsum("yxt,yxtq->qyx", terms, self.weights) for terms in _terms(self.domain, drivers)]
        speed, eastward, northward = np.stack(frames, axis=1, dtype=np.float32)
        unknown = np.full_like(speed, np.nan)
        return Wind(speed.clip(min=0), eastward, northward, unknown, unknown)

    def state(self) -> State:
        return {"weights": self.weights}, {}

    @classmethod
    def restore(cls, domain: Domain, state: State) -> Self:
        return cls(domain, state[0]["weights"])


def _terms(domain: Domain, drivers: Drivers) -> Iterator[NDArray[np.float64]]:
    """(y, x, term) for each hour."""
    plane = Plane.around(domain.lat, domain.lon)
    x, y = plane.place(domain.lat, domain.lon)
    hours = np.transpose(plane.vortices(drivers.track))[drivers.track.index.get_indexer(drivers.times)]
    for hour in hours:
        u, v, _ = Vortex(*hour).wind(x, y)
        yield np.stack([np.ones_like(u), u, v, np.hypot(u, v)], axis=-1)
