"""Training the paper's networks once, stopped on validation, with all series and seeds in one stack.

Each network has its own examples, loss, Adam moments and stopping point, and draws its random numbers from
its seed alone. So what else is in the stack changes nothing but rounding.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from stormscale.forecast.backtest.protocol import LAGS, Array, Series, Setup, lags
from stormscale.forecast.models.networks.architectures import ARCHITECTURES, HIDDEN, Architecture
from stormscale.forecast.models.registry import Options

BATCH = 64
CHECKS = 40  # Of the validation error, evenly spaced over the most steps.
PATIENCE = 10  # Checks without a better validation error.
FIRST_RATE = 0.04  # It falls linearly to zero.
ORIGINS_AT_ONCE = 4096


@dataclass(frozen=True)
class Networks:
    """Trained networks. `weights` is [series, seed, parameter]."""

    architecture: Architecture
    setups: Sequence[Setup]
    weights: Tensor

    def predict(self, series: int, windows: Array) -> Array:
        """[seed, origin, horizon − 1] in m/s, from each origin's last values."""
        setup, weights = self.setups[series], self.weights[series]
        inputs = torch.as_tensor(setup.standardise(windows).T).to(weights).expand(len(weights), -1, -1)
        outputs = self.architecture(weights, inputs, setup.horizons)
        return setup.restore(outputs.mT.double().cpu().numpy())


def forecast(name: str, batch: Sequence[Series], options: Options) -> Iterator[Array]:
    networks = train(ARCHITECTURES[name], [series.setup for series in batch], options.seeds, options.device)
    for index, series in enumerate(series.tail for series in batch):
        forecasts = np.full((options.seeds, *series.observed.shape), np.nan)
        for origins in np.array_split(series.origins, 1 + len(series.origins) // ORIGINS_AT_ONCE):
            forecasts[:, origins] = networks.predict(index, lags(series.values, origins))
        yield forecasts


def draws(architecture: Architecture, horizons: int, seed: int) -> tuple[Array, Array]:
    """A seed's first weights, distributed as torch.nn's, and each step's batch, as shares of the examples."""
    random = np.random.default_rng(seed)
    size = sum(rows * columns for rows, columns in architecture.shapes(horizons))
    return random.uniform(-1, 1, size) / HIDDEN**0.5, random.random((architecture.most_steps, BATCH))


def train(architecture: Architecture, setups: Sequence[Setup], seeds: int, device: str = "cpu") -> Networks:
    """Fit one network for each series and seed, by Adam on the mean squared error."""
    training, validation = zip(*(map(setup.standardise, setup.examples()) for setup in setups), strict=True)
    first, shares = zip(
        *(draws(architecture, setups[0].horizons, seed) for seed in range(seeds)), strict=True
    )
    counts = torch.tensor([len(rows) for rows in training], device=device)[:, None]
    batches = torch.as_tensor(np.stack(shares, 1), device=device)
    fitted, checked = _stack(training, device), _stack(validation, device)
    best = _stack(first, device).repeat(len(setups), 1)
    lowest, waited = torch.full_like(best[:, 0], torch.inf), torch.zeros_like(best[:, 0])
    active = torch.arange(len(best), device=device)
    state = torch.stack([best, torch.zeros_like(best), torch.zeros_like(best)])
    for steps in np.split(np.arange(architecture.most_steps), CHECKS):
        series, seed = active // seeds, active % seeds
        for step in steps.tolist():
            batch = fitted[series[:, None], (batches[step, seed] * counts[series]).long()]
            weights = state[0].detach().requires_grad_()
            (gradient,) = torch.autograd.grad(_errors(architecture, weights, batch).sum(), weights)
            _adam(state, gradient, step, FIRST_RATE * (1 - step / architecture.most_steps))
        errors = _errors(architecture, state[0], checked[series])
        better = errors < lowest[active]
        best[active[better]], lowest[active[better]] = state[0, better], errors[better]
        waited[active] = torch.where(better, 0, waited[active] + 1)
        going = waited[active] < PATIENCE
        active, state = active[going], state[:, going]
        if not len(active):
            break
    return Networks(architecture, setups, best.unflatten(0, (len(setups), seeds)))


def _stack(arrays: Sequence[Array], device: str) -> Tensor:
    tensors = [torch.as_tensor(array, dtype=torch.float32) for array in arrays]
    return pad_sequence(tensors, batch_first=True, padding_value=torch.nan).to(device)


def _errors(architecture: Architecture, weights: Tensor, rows: Tensor) -> Tensor:
    """Each network's mean squared error over those of its targets that are not NaN."""
    inputs, targets = rows.mT.contiguous().tensor_split([LAGS], 1)
    counted = ~targets.isnan()
    errors = (architecture(weights, inputs.nan_to_num(), targets.shape[1]) - targets.nan_to_num()) * counted
    return errors.square().sum((1, 2)) / counted.sum((1, 2))


def _adam(state: Tensor, gradient: Tensor, step: int, rate: float) -> None:
    # torch.optim cannot drop finished networks from its state, and takes over a second to import.
    weights, mean, square = state
    mean.lerp_(gradient, 0.1)
    square.lerp_(gradient.square(), 0.001)
    scale = (square / (1 - 0.999 ** (step + 1))).sqrt() + 1e-8
    weights.addcdiv_(mean, scale, value=-rate / (1 - 0.9 ** (step + 1)))
