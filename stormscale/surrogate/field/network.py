"""One network for all cells: it reshapes a textbook vortex, then learns what the ground does to it."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import interpolate, silu

from stormscale.features.cases import Domain
from stormscale.geo.vortex import Plane, Vortex
from stormscale.surrogate.field.inputs import GROUND, LAGS_HOURS, TRAITS, VORTEX, cell_inputs

WIDTH, DEPTH = 80, 5
EMBEDDING = 16
COARSE_NODES = 12
LAGS = len(LAGS_HOURS)

# Storms farther off than this all look alike, so that the network never extrapolates in distance.
FAR_KM = 1200.0

# Pairs of an hour and a cell that are estimated at once, few enough to stay in the processor's cache.
BLOCK_HOURS, BLOCK_CELLS = 16, 512


class Network(nn.Module):
    """Maps `storm_inputs` and cell numbers to (cell, time, 4), all in m/s.

    The four are eastward wind, northward wind, speed, and the expected size of the speed's error. Speed is
    estimated by itself, as the length of an uncertain vector runs low.
    """

    places: Tensor
    ground: Tensor

    def __init__(self, domain: Domain, noise: float = 0.0) -> None:
        super().__init__()
        self.shape, self.noise = domain.lat.shape, noise
        self.poleward = Plane.around(domain.lat, domain.lon).poleward
        for name, values in zip(("places", "ground"), cell_inputs(domain), strict=True):
            self.register_buffer(name, torch.from_numpy(values), persistent=False)
        self.fine = nn.Parameter(0.1 * torch.randn(domain.lat.size, EMBEDDING))
        self.coarse = nn.Parameter(0.1 * torch.randn(1, EMBEDDING, COARSE_NODES, COARSE_NODES))
        self.reshape = nn.Sequential(nn.Linear(TRAITS, 32), nn.SiLU(), _quiet(nn.Linear(32, 4), 0))
        self.from_pair = nn.Linear(3 * LAGS + 4, WIDTH)
        self.from_hour = nn.Linear(5 * LAGS + 2, WIDTH, bias=False)
        self.from_cell = nn.Linear(2 * EMBEDDING + GROUND, WIDTH, bias=False)
        self.hidden = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(DEPTH))
        self.head = _quiet(nn.Linear(WIDTH, 4), 0.1)

    def forward(self, storm: Tensor, cells: Tensor) -> Tensor:
        vortex = self._vortex(storm)
        return self._wind(vortex, self._hours(vortex), self.places[cells], self._cells()[cells])

    @torch.inference_mode()
    def everywhere(self, storm: Tensor) -> Tensor:
        """The estimate at all cells. Blocks have one shape, so that an hour rounds alike in any company."""
        cells = list(zip(self.places.split(BLOCK_CELLS), self._cells().split(BLOCK_CELLS), strict=True))
        padded = torch.cat([storm, storm[-1:].expand(-len(storm) % BLOCK_HOURS, -1, -1)])
        blocks = []
        for vortex in map(self._vortex, padded.split(BLOCK_HOURS)):
            hours = self._hours(vortex)
            blocks.append(torch.cat([self._wind(vortex, hours, *block) for block in cells]))
        return torch.cat(blocks, dim=1)[:, : len(storm)]

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: np.array(values.numpy(force=True)) for name, values in self.state_dict().items()}

    def _vortex(self, storm: Tensor) -> Vortex[Tensor]:
        """The vortex, as (lag, 1, time), with its size and strength corrected from the storm's traits."""
        storm = storm.transpose(0, 1)[:, None]
        x, y, motion_x, motion_y, peak, core_km, decay = storm[..., :VORTEX].movedim(-1, 0).contiguous()
        factors = self.reshape(storm[..., VORTEX:]).tanh().exp().movedim(-1, 0).contiguous()
        motion_x, motion_y = motion_x * factors[0], motion_y * factors[0]
        return Vortex(x, y, motion_x, motion_y, peak * factors[1], core_km * factors[2], decay * factors[3])

    def _hours(self, vortex: Vortex[Tensor]) -> Tensor:
        """(time, input): the storm as seen from the middle of the domain."""
        u, v, distance = vortex.wind(*vortex.x.new_zeros(2))
        bearing = [2 * centre / (distance + 150) for centre in (vortex.x, vortex.y)]
        motion = [vortex.motion_x[:1] / 4, vortex.motion_y[:1] / 4]
        inputs = torch.cat([*_scaled(u, v, _length(u, v)), *bearing, *motion])[:, 0].T
        return inputs + self.noise * torch.randn_like(inputs) if self.training else inputs

    def _cells(self) -> Tensor:
        smooth = interpolate(self.coarse, self.shape, mode="bilinear", align_corners=True)
        return torch.cat([self.fine, smooth[0].flatten(1).T, self.ground], dim=1)

    def _wind(self, vortex: Vortex[Tensor], hours: Tensor, places: Tensor, cells: Tensor) -> Tensor:
        x, y = places[:, :1], places[:, 1:]
        u, v, distance = vortex.wind(x, y)
        speed, now = _length(u, v), distance[0]
        bearing = [1.5 * offset / (now + 30) for offset in (x - vortex.x[0], y - vortex.y[0])]
        nearness = [1.5 * (now.clamp(max=FAR_KM) + 20).log() - 8, 3 / (1 + (now / vortex.core_km[0]) ** 2)]
        pairs = torch.cat([*_scaled(u, v, speed), torch.stack([*bearing, *nearness])])
        with torch.autocast(x.device.type, torch.bfloat16, enabled=has_bfloat16(x.device)):
            state = self.from_pair(pairs.flatten(1).T).unflatten(0, now.shape)
            state = silu(state + self.from_hour(hours) + self.from_cell(cells)[:, None])
            for layer in self.hidden:
                state = state + silu(layer(state))
            change = self.head(state).float()
        free = torch.stack([u[0], v[0], speed[0]], dim=-1)
        wind = 0.7 * free + change[..., :3] * (0.4 * free[..., 2:] + 3)
        return torch.stack(
            [wind[..., 0], self.poleward * wind[..., 1], wind[..., 2], change[..., 3].exp()], -1
        )


def _length(u: Tensor, v: Tensor) -> Tensor:
    return (u * u + v * v + 0.01).sqrt()


def _scaled(u: Tensor, v: Tensor, speed: Tensor) -> tuple[Tensor, ...]:
    return u / 12, v / 12, (speed - 15) / 7


def _quiet(layer: nn.Linear, factor: float) -> nn.Linear:
    """Shrink a layer's first weights, so that training starts from the textbook vortex."""
    with torch.no_grad():
        layer.weight *= factor
        layer.bias *= factor
    return layer


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16, which is then some three times faster, and else far slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
