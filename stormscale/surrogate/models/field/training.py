"""Training one network on WRF's wind: a trial of the search, or a member of the ensemble."""

from collections.abc import Iterator
from dataclasses import asdict
from math import ceil, inf, isfinite
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from stormscale.settings.surrogate import SearchSpace
from stormscale.surrogate.model import State, TrainingData, Trial
from stormscale.surrogate.models.field.batches import Batch, Pool, batches, hours_in
from stormscale.surrogate.models.field.budget import TRIAL_SHARE, nodes
from stormscale.surrogate.models.field.descent import Descent, Hyperparameters
from stormscale.surrogate.models.field.network import VIEWS, Design, Network

RANGES = {"learning_rate": (0.005, 0.015), "weight_decay": (0.015, 0.06), "cell_decay": (0.1, 1.0)}
HUBER_MS = 5.0
ERROR_WEIGHT = 0.1
CHECKS, CHECKED_HOURS, CHECKED_CELLS = 4, 256, 256
# Training stops once the validation error has grown to this multiple of its best.
GIVE_UP = 1.25


def has_own_storms(data: TrainingData) -> bool:
    return data.training[0].best_track is not None


def search_space(trials: int, member_steps: int) -> tuple[SearchSpace, int]:
    """The search, and the steps of a trial that is never stopped."""
    between_checks = ceil(TRIAL_SHARE * member_steps / CHECKS)
    halving = between_checks, CHECKS * between_checks
    return SearchSpace(
        ranges=RANGES, first=asdict(Hyperparameters()), samples=trials, halving=halving
    ), halving[1]


def trial(data: TrainingData, config: dict[str, Any], checkpoint: bytes | None, steps: int) -> Trial:
    for descent, rmse in _train(data, Hyperparameters(**config), steps, 0, checkpoint):
        yield {"step": descent.step, "validation_rmse": rmse}, descent.checkpoint()


def train_member(data: TrainingData, chosen: Hyperparameters, steps: int, seed: int) -> State:
    """The weights that did best on a sample of the validation storms.

    The seed also picks one of the `VIEWS`, so that the errors of consecutive members are less correlated.
    """
    best, least = None, inf
    for descent, rmse in _train(data, chosen, steps, seed):
        data.report(descent.step, rmse)
        if best is None or rmse < least:
            best, least = descent.network.state(), rmse
        elif not rmse < GIVE_UP * least:
            break
    assert best
    return best


def _train(
    data: TrainingData, chosen: Hyperparameters, steps: int, seed: int, checkpoint: bytes | None = None
) -> Iterator[tuple[Descent, float]]:
    """Pauses `CHECKS` times with the validation RMSE of speed, which is infinite if the network diverged."""
    sample = _validation_sample(data)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = Network(
            data.domain,
            Design(seed % len(VIEWS), nodes=nodes(data.domain.lat.shape), own_storm=has_own_storms(data)),
        ).to(data.device)
    descent = Descent(network, chosen, steps)
    if checkpoint:
        descent.resume(checkpoint)
    random = np.random.default_rng([seed, descent.step])
    for storm, cells, wrf in batches(data.domain, data.training, steps - descent.step, random, data.device):
        descent.descend(_loss(network(storm, cells), wrf, free=network.design.own_storm))
        if not (steps - descent.step) % ceil(steps / CHECKS):
            rmse = float((network.estimate(*sample[:2])[2] - sample[2][2]).square().mean().sqrt())
            yield descent, rmse if isfinite(rmse) else inf


def _loss(estimate: Tensor, wrf: Tensor, *, free: bool) -> Tensor:
    """Huber's loss of the wind, and Laplace's likelihood of the expected size of the speed's error.

    Where storms run `free`, their strong winds would come out low, so those and the speed count more.
    """
    error, expected = (estimate[2] - wrf[2]).detach().abs(), estimate[3]
    losses = huber_loss(estimate[:3], wrf, reduction="none", delta=HUBER_MS)
    if free:
        losses = ((wrf[2] - 10) / 10).clamp(1, 3) * (losses.mean(dim=0) + losses[2]) / 2
    return losses.mean() + ERROR_WEIGHT * (error / expected + expected.log()).mean()


def _validation_sample(data: TrainingData) -> Batch:
    """The same hours and cells whatever the seed, so that trials can be compared."""
    pool = Pool.read(
        data.domain, data.validation, data.device, ceil(hours_in(data.validation) / CHECKED_HOURS)
    )
    cells = np.random.default_rng(0).permutation(data.domain.lat.size)[:CHECKED_CELLS]
    return pool.select(np.arange(len(pool.storm)), cells)
