"""Random batches from an archive that need not fit in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from math import ceil, prod
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from stormscale.features.cases import VALUES_AT_ONCE, Case, Cells, Domain
from stormscale.geo.sphere import Field
from stormscale.surrogate.models.field.budget import BATCH_CELLS, BATCH_HOURS
from stormscale.surrogate.models.field.inputs import storm_inputs

POOL_BYTES = 256 * 2**20
# Users' tracks often lack the radius of maximum wind, so it is hidden in this share of the hours.
HIDDEN_CORES = 0.3
type Batch = tuple[Tensor, Tensor, Tensor]

# An archive larger than the pool is read again, for other hours, at most this often and this soon.
MOST_POOLS, FEWEST_STEPS = 8, 500


@dataclass(frozen=True)
class Pool:
    """Some hours of some storms, on the device: `both_inputs`, and half-precision (time, 2, cell) wind."""

    storm: Tensor
    wind: Tensor

    @classmethod
    def read(cls, domain: Domain, cases: Sequence[Case], device: str, stride: int, first: int = 0) -> Self:
        """Take every `stride`th hour of the archive. Neighbouring hours are much alike, so little is lost."""
        count = len(range(first, hours_in(cases), stride))
        wind = torch.empty(count, 2, domain.lat.size, dtype=torch.float16, device=device)
        storms, filled = [], 0
        for case in cases:
            if len(storm := both_inputs(domain, case)[first::stride]):
                for part in batched(range(len(storm)), ceil(VALUES_AT_ONCE / domain.lat.size), strict=False):
                    hours = slice(first + stride * part[0], first + stride * part[-1] + 1, stride)
                    values = torch.tensor(np.asarray(case.wind[hours])).flatten(2)
                    wind[filled + part[0] : filled + part[-1] + 1] = values
                storms.append(storm)
                filled += len(storm)
            first = (first - case.wind.shape[0]) % stride
        return cls(torch.tensor(np.concatenate(storms), device=device), wind)

    def select(self, hours: NDArray[np.intp], cells: Cells, hidden: ArrayLike = False) -> Batch:
        """The network's two inputs, and WRF's components and speed on (3, time, cell)."""
        when, where = (torch.tensor(numbers, device=self.wind.device) for numbers in (hours, cells))
        wind = self.wind.transpose(0, 1)[:, when[:, None], where].float()
        return (
            self.storm[when, torch.tensor(np.asarray(hidden, int))],
            where,
            torch.stack([*wind, torch.hypot(*wind)]),
        )


def both_inputs(domain: Domain, case: Case) -> Field:
    """`storm_inputs` on (time, 2, ...): with any radius of maximum wind, and without."""
    own = case.best_track is not None
    return np.stack(
        [storm_inputs(domain, case.drivers, own_storm=own, hide_core=hide) for hide in (False, True)], axis=1
    )


def hours_in(cases: Sequence[Case]) -> int:
    return sum(case.wind.shape[0] for case in cases)


def batches(
    domain: Domain, cases: Sequence[Case], steps: int, random: np.random.Generator, device: str
) -> Iterator[Batch]:
    stride = min(ceil(sum(2 * prod(case.wind.shape) for case in cases) / POOL_BYTES), hours_in(cases))
    pools = min(stride, MOST_POOLS, ceil(steps / FEWEST_STEPS))
    for turn, first in enumerate(random.permutation(stride)[:pools].tolist()):
        pool = Pool.read(domain, cases, device, stride, first)
        for _ in range(turn, steps, pools):
            yield pool.select(
                random.integers(len(pool.storm), size=BATCH_HOURS),
                random.integers(domain.lat.size, size=BATCH_CELLS),
                random.random(BATCH_HOURS) < HIDDEN_CORES,
            )
        del pool
