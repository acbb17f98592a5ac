"""Training one network: a trial of the search, or a member of the final ensemble."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, inf
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from stormscale.features.cases import Case, Domain
from stormscale.surrogate.field.batches import Pool, batches, hours_in
from stormscale.surrogate.field.muon import Muon
from stormscale.surrogate.field.network import VIEWS, Network
from stormscale.surrogate.field.search import Settings
from stormscale.surrogate.model import State

WARM_UP_STEPS = 30
HUBER_MS = 5.0
ERROR_WEIGHT = 0.1

CHECKS, CHECKED_HOURS, CHECKED_CELLS = 4, 256, 256

# Training stops once the validation error has grown to this multiple of its best.
GIVE_UP = 1.25


@dataclass(frozen=True)
class Member:
    """The weights that did best on a sample of the validation storms, and their RMSE of speed there."""

    state: State
    validation_rmse: float


def train(
    domain: Domain,
    training: Sequence[Case],
    validation: Sequence[Case],
    settings: Settings,
    steps: int,
    *,
    seed: int = 0,
    device: str = "cpu",
    report: Callable[[int, float], None] | None = None,
) -> Member:
    """Fit a network to the training storms. One that diverges from the start has an infinite RMSE.

    The seed also picks one of the `VIEWS`, so that members with consecutive seeds err in different ways.
    """
    check = _validation_sample(domain, validation, device)
    view = seed % len(VIEWS)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = Network(domain, view).to(device)
        best = Member((network.arrays(), {"view": view}), inf)
        descend = _descent(network, settings, steps)
        for step, (storm, cells, wrf) in enumerate(batches(domain, training, steps, device), start=1):
            descend(_loss(network(storm, cells), wrf))
            if (steps - step) % ceil(steps / CHECKS):
                continue
            rmse = _rmse(network, *check)
            if report:
                report(step, rmse)
            if rmse < best.validation_rmse:
                best = Member((network.arrays(), {"view": view}), rmse)
            elif not rmse < GIVE_UP * best.validation_rmse:
                break
    return best


def _loss(estimate: Tensor, wrf: Tensor) -> Tensor:
    """Huber's loss of the wind, and Laplace's likelihood of the expected size of the speed's error."""
    error, expected = (estimate[2] - wrf[2]).detach().abs(), estimate[3]
    surprise = (error / expected + expected.log()).mean()
    return huber_loss(estimate[:3], wrf, delta=HUBER_MS) + ERROR_WEIGHT * surprise


def _descent(network: Network, settings: Settings, steps: int) -> Callable[[Tensor], None]:
    """One step down a loss: Muon for the hidden layers, AdamW for the rest, at a rate that falls to zero."""
    rate, decay = settings.learning_rate, settings.weight_decay
    square = [layer.weight for layer in network.hidden]
    rest = [one for one in network.parameters() if not any(one is other for other in (*square, network.fine))]
    cells: dict[str, Any] = {"params": [network.fine], "weight_decay": settings.cell_decay}
    optimisers = (
        Muon(square, 3 * rate, decay),
        torch.optim.AdamW([{"params": rest}, cells], rate, betas=(0.9, 0.99), weight_decay=decay, fused=True),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(one, lambda step: min((step + 1) / WARM_UP_STEPS, 1 - step / steps))
        for one in optimisers
    ]

    def descend(loss: Tensor) -> None:
        network.zero_grad()
        loss.backward()
        for schedule in schedules:
            schedule.optimizer.step()
            schedule.step()

    return descend


def _validation_sample(domain: Domain, cases: Sequence[Case], device: str) -> tuple[Tensor, Tensor, Tensor]:
    """The same hours and cells whatever the seed, so that trials can be compared."""
    pool = Pool.read(domain, cases, device, stride=ceil(hours_in(cases) / CHECKED_HOURS))
    cells = torch.randperm(domain.lat.size, generator=torch.Generator().manual_seed(0))[:CHECKED_CELLS]
    return pool.select(torch.arange(len(pool.storm), device=device), cells.to(device))


@torch.no_grad()
def _rmse(network: Network, storm: Tensor, cells: Tensor, wrf: Tensor) -> float:
    error = torch.cat([network(hours, cells)[2] for hours in storm.split(32)]) - wrf[2]
    return float(error.square().mean().sqrt())
