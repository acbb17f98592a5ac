"""The baseline `parametric`: a textbook vortex, fitted linearly to WRF at each cell."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stormscale.features.cases import Cells, Domain, Drivers
from stormscale.geo.sphere import Field
from stormscale.geo.vortex import Plane, Vortex
from stormscale.surrogate.model import Model, State, TrainingData, Wind

TERMS = 4
VALUES_AT_ONCE = 2**20

# Keeps the fit defined where the archive is too short to tell the terms apart.
RIDGE = 1e-3


@dataclass(frozen=True)
class Parametric(Model):
    """Speed and both components are each a + b u + c v + d |(u, v)| of the vortex's wind at the cell.

    `weights` is (y, x, term, quantity), by least squares. The model uses no station and gives no interval.
    """

    domain: Domain
    weights: Field

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        domain, cells = data.domain, np.arange(data.domain.lat.size)
        gram, moments = np.tile(RIDGE * np.eye(TERMS), (len(cells), 1, 1)), np.zeros((len(cells), TERMS, 3))
        step = max(VALUES_AT_ONCE // len(cells), 1)
        for case in data.training:
            vortex = _vortex(domain, case.drivers)
            for start in range(0, len(vortex.x), step):
                hours = slice(start, start + step)
                terms = _terms(domain, Vortex(*(part[hours] for part in vortex)), cells).T
                eastward, northward = np.asarray(case.wind[hours]).reshape(-1, 2, len(cells)).swapaxes(0, 1)
                gram += terms.mT.astype(float) @ terms
                moments += (
                    terms.mT.astype(float) @ np.array([np.hypot(eastward, northward), eastward, northward]).T
                )
        return cls(
            domain, np.linalg.solve(gram, moments).astype(np.float32).reshape(*domain.lat.shape, TERMS, 3)
        )

    def predict(self, drivers: Drivers, cells: Cells) -> Wind:
        terms = _terms(self.domain, _vortex(self.domain, drivers), cells)
        speed, eastward, northward = np.einsum(
            "thc,tqc->qhc", terms, self.weights.reshape(-1, TERMS, 3)[cells].transpose(1, 2, 0).copy()
        )
        return Wind.of(speed.clip(min=0), eastward, northward)

    def state(self) -> State:
        return {"weights": self.weights}, {}

    @classmethod
    def restore(cls, domain: Domain, state: State) -> Self:
        return cls(domain, state[0]["weights"])


def _vortex(domain: Domain, drivers: Drivers) -> Vortex[Field]:
    """On (hour, 1)."""
    vortices = Plane.around(domain.lat, domain.lon).vortices(drivers.track, drivers.first_rows)
    return Vortex(*(part[drivers.rows, None].astype(np.float32) for part in vortices))


def _terms(domain: Domain, vortex: Vortex[Field], cells: Cells) -> Field:
    """On (term, hour, cell)."""
    x, y = Plane.around(domain.lat, domain.lon).place(domain.lat.flat[cells], domain.lon.flat[cells])
    u, v, _ = vortex.wind(x.astype(np.float32), y.astype(np.float32))
    return np.array([np.ones_like(u), u, v, np.sqrt(u * u + v * v)], np.float32)
