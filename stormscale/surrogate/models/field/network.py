"""One network for all cells: it reshapes a textbook vortex, then learns what the ground does to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from math import prod
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import grid_sample, silu

from stormscale.features.cases import Domain
from stormscale.geo.vortex import Plane, Vortex
from stormscale.surrogate.model import State
from stormscale.surrogate.models.field.inputs import GROUND, TRAITS, VORTEX, cell_inputs

Pair = tuple[Tensor, Tensor]

EMBEDDING, COARSE_NODES = 16, 12

# Storms farther off than this all look alike, so that the network never extrapolates in distance.
FAR_KM = 1200.0

# Pairs of an hour and a cell that are estimated at once, few enough to stay in the processor's cache.
BLOCK = 8192


@dataclass(frozen=True)
class View:
    """What a network is shown at a cell: the vortex's wind some hours before, and the ground upwind.

    If `aligned`, winds go in and come out along and across the present wind, and else by the compass.
    """

    lags: tuple[int, ...]
    upwind_km: tuple[float, ...]
    aligned: bool


VIEWS = (
    View((0, 1, 2, 4, 8), (15, 40, 80), aligned=False),
    View((0, 1, 2, 4, 7), (10,), aligned=True),
    View((0, 1, 2, 3, 6), (10,), aligned=False),
    View((0, 1, 3, 5, 9), (25, 60), aligned=True),
)


@dataclass(frozen=True)
class Design:
    """`view` is one of the `VIEWS`. The cells' learned description has `nodes` (y, x), or one a cell."""

    view: int
    width: int = 64
    depth: int = 5
    nodes: tuple[int, ...] | None = None
    own_storm: bool = False


@contextmanager
def _one_thread() -> Iterator[None]:
    """Blocks are too small to share out, and torch's idle threads would spin beside Dask's or Ray's work."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Network(nn.Module):
    """Maps `storm_inputs` and cell numbers to (4, time, cell), all in m/s.

    The four are eastward wind, northward wind, speed, and the expected size of the speed's error. Speed is
    estimated by itself, as the length of an uncertain vector runs low.
    """

    places: Tensor
    ground: Tensor
    axes: Tensor
    to_grid: Tensor
    upwind_km: Tensor
    lags: Tensor

    def __init__(self, domain: Domain, design: Design) -> None:
        super().__init__()
        self.design, self.shape, self.view = design, domain.lat.shape, VIEWS[design.view]
        self.nodes, width = tuple(design.nodes or self.shape), design.width
        self.poleward = Plane.around(domain.lat, domain.lon).poleward
        fixed = cell_inputs(domain) | {"upwind_km": self.view.upwind_km, "lags": self.view.lags}
        for name, values in fixed.items():
            self.register_buffer(name, torch.tensor(values), persistent=False)
        self.fine = nn.Parameter(0.1 * torch.randn(prod(self.nodes), EMBEDDING))
        self.coarse = nn.Parameter(0.1 * torch.randn(1, EMBEDDING, COARSE_NODES, COARSE_NODES))
        self.reshape = nn.Sequential(nn.Linear(TRAITS, 32), nn.SiLU(), _quiet(nn.Linear(32, 7), 0))
        self.from_storm = _quiet(nn.Linear(3 * len(self.lags) + 2 * len(self.upwind_km) + 6, width), 0.7)
        self.from_cell = _quiet(nn.Linear(2 * EMBEDDING + GROUND, width), 0.7)
        self.hidden = nn.ModuleList(nn.Linear(width, width) for _ in range(design.depth))
        self.head = _quiet(nn.Linear(width, 4), 0.1)

    def forward(self, storm: Tensor, cells: Tensor) -> Tensor:
        """As in training: in bfloat16 where that is fast."""
        place = self.places[cells], self._describe(cells)
        return self._wind(self._vortex(storm), *place, bfloat16=has_bfloat16(storm.device))

    @torch.inference_mode()
    @_one_thread()
    def estimate(self, storm: Tensor, cells: Tensor, *, bfloat16: bool = False) -> Tensor:
        """Any number of hours and cells. In single precision, a value does not depend on the others."""
        wind, vortex = storm.new_empty(4, len(storm), len(cells)), self._vortex(storm)
        across = min(len(cells), BLOCK // min(len(storm), 8)) or 1
        for left in range(0, len(cells), across):
            some = slice(left, left + across)
            place = self.places[cells[some]], self._describe(cells[some])
            for start in range(0, len(storm), BLOCK // across):
                hours = slice(start, start + BLOCK // across)
                then = Vortex(*(part[:, hours] for part in vortex))
                wind[:, hours, some] = self._wind(then, *place, bfloat16=bfloat16)
        return wind

    def state(self) -> State:
        arrays = {name: np.array(values.numpy(force=True)) for name, values in self.state_dict().items()}
        return arrays, asdict(self.design)

    @classmethod
    def restore(cls, domain: Domain, state: State) -> Self:
        with torch.random.fork_rng(devices=[]):
            network = cls(domain, Design(**state[1]))
        network.load_state_dict({name: torch.tensor(values) for name, values in state[0].items()})
        return network

    def _vortex(self, storm: Tensor) -> Vortex[Tensor]:
        """The vortex on (lag, time, 1), corrected from the storm's traits. Its centre may trail the track."""
        storm = storm[:, self.lags, None].transpose(0, 1)
        x, y, motion_x, motion_y, *profile = storm[..., :VORTEX].movedim(-1, 0)
        carry, veer, lead, drift, *factors = self.reshape(storm[..., VORTEX:]).tanh().movedim(-1, 0)
        shift_x, shift_y = _turn(motion_x, motion_y, 3 * lead, 3 * drift)
        profile = [value * factor.exp() for value, factor in zip(profile, factors, strict=True)]
        return Vortex(x + shift_x, y + shift_y, *_turn(motion_x, motion_y, 1 + 2 * carry, 2 * veer), *profile)

    def _describe(self, cells: Tensor) -> Tensor:
        """What the first layer takes from the cells themselves, on (cell, unit)."""
        maps = self.fine.T.reshape(1, EMBEDDING, *self.nodes), self.coarse
        learned = (
            grid_sample(one, self.axes[None, None, cells], align_corners=True)[0, :, 0].T for one in maps
        )
        return self.from_cell(torch.cat([*learned, self.ground[cells]], dim=1))

    def _wind(self, vortex: Vortex[Tensor], places: Tensor, cells: Tensor, *, bfloat16: bool) -> Tensor:
        x, y = places.T.contiguous()
        u, v, distance = vortex.wind(x, y)
        speed = (u * u + v * v + 0.01).sqrt()
        along = u[0] / (speed[0] + 1), v[0] / (speed[0] + 1)
        inputs = [
            *self._flow(vortex, u, v, speed, along),
            _whereabouts(vortex, x, y, distance[0]),
            self._upwind(x, y, along, distance[0]),
        ]
        final = not torch.is_grad_enabled()
        with torch.autocast(x.device.type, torch.bfloat16, enabled=bfloat16):
            state = self.from_storm(torch.cat(inputs).flatten(1).T).unflatten(0, u[0].shape)
            state = silu(state.add_(cells.to(state.dtype)), inplace=final)
            for layer in self.hidden:
                state = silu(layer(state), inplace=final).add_(state)
            more_u, more_v, faster, error = self.head(state).movedim(-1, 0).float()
        if self.view.aligned:
            more_u, more_v = _turn(more_u, more_v, *along)
        free, more = torch.stack([u[0], v[0], speed[0]]), torch.stack([more_u, more_v, faster])
        eastward, poleward, speed = 0.7 * free + more * (0.4 * free[2] + 3)
        return torch.stack([eastward, self.poleward * poleward, speed, error.exp()])

    def _flow(self, vortex: Vortex[Tensor], u: Tensor, v: Tensor, speed: Tensor, along: Pair) -> list[Tensor]:
        """The vortex's wind at each lag, and its present motion."""
        motion = vortex.motion_x[0].expand_as(u[0]) / 4, vortex.motion_y[0].expand_as(u[0]) / 4
        if not self.view.aligned:
            return [u / 12, v / 12, (speed - 15) / 7, torch.stack(motion)]
        ahead, across = _turn(u[1:], v[1:], along[0], -along[1])
        now = [1.5 * along[0], 1.5 * along[1], (speed[0] - 15) / 7, *_turn(*motion, along[0], -along[1])]
        return [(ahead - speed[0]) / 5, across / 5, (speed[1:] - speed[0]) / 4, torch.stack(now)]

    def _upwind(self, x: Tensor, y: Tensor, along: Pair, distance: Tensor) -> Tensor:
        """Height and land at points up the stream, which curves around the storm."""
        reach = self.upwind_km[:, None, None]
        bend = -0.5 * reach / (distance + 20)
        back_x, back_y = _turn(*along, reach * bend.cos(), reach * bend.sin())
        points = (
            torch.stack([x - back_x, y - back_y], dim=-1).flatten(1, 2) @ self.to_grid[1:] + self.to_grid[0]
        )
        surface = self.ground.T[:2].unflatten(1, self.shape)
        found = grid_sample(surface[None], points[None], padding_mode="border", align_corners=True)
        return found.reshape(-1, *distance.shape)


def _whereabouts(vortex: Vortex[Tensor], x: Tensor, y: Tensor, distance: Tensor) -> Tensor:
    """The bearing from the storm's present centre, and the distance in kilometres and in cores."""
    bearing = [1.5 * offset / (distance + 30) for offset in (x - vortex.x[0], y - vortex.y[0])]
    remoteness = 1.5 * (distance.clamp(max=FAR_KM) + 20).log() - 8
    return torch.stack([*bearing, remoteness, 3 / (1 + (distance / vortex.core_km[0]) ** 2)])


def _turn(x: Tensor, y: Tensor, cos: Tensor, sin: Tensor) -> Pair:
    """Rotate a vector, and stretch it by the length of (cos, sin)."""
    return x * cos - y * sin, x * sin + y * cos


def _quiet(layer: nn.Linear, factor: float) -> nn.Linear:
    """Shrink a layer's first weights, so that training starts smooth and near the textbook vortex."""
    with torch.no_grad():
        layer.weight.mul_(factor)
        layer.bias.mul_(factor)
    return layer


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. That is some three times faster, and emulation slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
