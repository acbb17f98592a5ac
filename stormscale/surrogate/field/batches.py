"""Random batches from an archive that need not fit in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, prod
from typing import Self

import numpy as np
import torch
from torch import Tensor

from stormscale.features.cases import Case, Domain
from stormscale.surrogate.field.inputs import storm_inputs
from stormscale.surrogate.field.search import BATCH_CELLS, BATCH_HOURS

POOL_BYTES = 256 * 2**20

# An archive larger than the pool is read again, for other hours, at most this often and this soon.
MOST_POOLS, FEWEST_STEPS = 16, 200


@dataclass(frozen=True)
class Pool:
    """Some hours of some storms, on the device: `storm_inputs`, and half-precision (time, 2, cell) wind."""

    storm: Tensor
    wind: Tensor

    @classmethod
    def read(cls, domain: Domain, cases: Sequence[Case], device: str, stride: int, first: int = 0) -> Self:
        """Take every `stride`th hour of the archive. Neighbouring hours are much alike, so little is lost."""
        count = len(range(first, hours_in(cases), stride))
        wind = torch.empty(count, 2, domain.lat.size, dtype=torch.float16, device=device)
        storms, filled = [], 0
        for case in cases:
            if len(storm := storm_inputs(domain, case.drivers)[first::stride]):
                wind[filled : filled + len(storm)] = torch.tensor(case.wind[first::stride]).flatten(2)
                storms.append(storm)
                filled += len(storm)
            first = (first - case.wind.shape[0]) % stride
        return cls(torch.tensor(np.concatenate(storms), device=device), wind)

    def select(self, hours: Tensor, cells: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The network's two inputs, and WRF's components and speed on (3, time, cell)."""
        wind = self.wind.transpose(0, 1)[:, hours[:, None], cells].float()
        return self.storm[hours], cells, torch.stack([*wind, torch.hypot(*wind)])


def hours_in(cases: Sequence[Case]) -> int:
    return sum(case.wind.shape[0] for case in cases)


def batches(domain: Domain, cases: Sequence[Case], steps: int, device: str) -> Iterator[tuple[Tensor, ...]]:
    """`steps` batches, drawn with torch's seed."""
    stride = min(ceil(sum(2 * prod(case.wind.shape) for case in cases) / POOL_BYTES), hours_in(cases))
    pools = min(stride, MOST_POOLS, ceil(steps / FEWEST_STEPS))
    firsts = torch.randperm(stride)[:pools].tolist()
    for first, turn in zip(firsts, np.array_split(range(steps), pools), strict=True):
        pool = Pool.read(domain, cases, device, stride, first)
        for _ in turn:
            hours = torch.randint(len(pool.storm), (BATCH_HOURS,), device=device)
            yield pool.select(hours, torch.randint(domain.lat.size, (BATCH_CELLS,), device=device))
        del pool
