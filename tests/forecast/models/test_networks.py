from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from stormscale.forecast.backtest.protocol import Series, lags
from stormscale.forecast.models.networks import training as networks
from stormscale.forecast.models.networks.architectures import ARCHITECTURES

each_network = pytest.mark.parametrize("name", ARCHITECTURES)


class Reference(nn.Module):
    def __init__(self, name, weights):
        super().__init__()
        recurrent = {"lstm": nn.LSTM, "gru": nn.GRU}.get(name)
        self.hidden = recurrent(1, 6, batch_first=True) if recurrent else nn.Linear(6, 6)
        self.output = nn.Linear(6, 6)
        hidden = list(self.hidden.parameters())
        ordered = [hidden[i] for i in (0, 2, 1, 3)] if recurrent else hidden
        nn.utils.vector_to_parameters(weights.clone(), [*ordered, *self.output.parameters()])

    def forward(self, inputs):
        if isinstance(self.hidden, nn.Linear):
            return self.output(self.hidden(inputs).relu())
        return self.output(self.hidden(inputs[..., None])[0][:, -1])


def wave(length, seed=0):
    return 12 + 5 * np.sin(np.arange(length) / 4) + np.random.default_rng(seed).normal(0, 0.2, length)


def brief(name, steps=40):
    return replace(ARCHITECTURES[name], most_steps=steps)


@each_network
def test_each_stacked_network_computes_what_torch_nn_does(name):
    torch.manual_seed(0)
    architecture = ARCHITECTURES[name]
    weights, inputs = torch.randn(4, len(networks.draws(architecture, 6, 0)[0])), torch.randn(4, 6, 9)
    for outputs, own, given in zip(architecture(weights, inputs, 6), weights, inputs, strict=True):
        torch.testing.assert_close(outputs.T, Reference(name, own)(given.T))


@each_network
def test_training_in_a_stack_equals_torchs_adam_on_one_network_kept_at_its_best(name):
    architecture, setup = brief(name), Series.split(wave(150)).setup
    stack = networks.train(architecture, [Series.split(wave(400, 1)).setup, setup], seeds=2)

    def loss(rows):
        counted = rows[:, 6:].isfinite()
        return nn.functional.mse_loss(reference(rows[:, :6])[counted], rows[:, 6:][counted])

    first, batches = networks.draws(architecture, 6, seed=1)
    reference = Reference(name, torch.tensor(first).float())
    training, validation = (torch.tensor(setup.standardise(rows)).float() for rows in setup.examples())
    adam = torch.optim.Adam(reference.parameters(), networks.FIRST_RATE)
    schedule, history = torch.optim.lr_scheduler.LinearLR(adam, 1, 0, 40), []
    for batch in batches:
        adam.zero_grad()
        loss(training[(batch * len(training)).astype(int)]).backward()
        adam.step()
        schedule.step()
        history.append((loss(validation).item(), reference(validation[:, :6]).detach().numpy()))
        if len(history) - 1 - np.argmin([error for error, _ in history]) == networks.PATIENCE:
            break
    _, expected = min(history, key=lambda entry: entry[0])
    np.testing.assert_allclose(
        stack.predict(1, setup.examples()[1][:, :6])[1], setup.restore(expected), atol=1e-3
    )


@each_network
def test_a_series_gets_the_same_networks_alone_as_among_others(name):
    setups = [Series.split(wave(length, length)).setup for length in (500, 120, 260)]
    alone = networks.train(brief(name, 120), setups[1:2], seeds=1)
    among = networks.train(brief(name, 120), setups, seeds=3)
    torch.testing.assert_close(among.weights[1, 0], alone.weights[0, 0], atol=1e-3, rtol=0)
    assert not torch.allclose(among.weights[1, 0], among.weights[1, 1], atol=1e-2)


@each_network
def test_no_weight_depends_on_a_value_after_the_first_scored_origin(name):
    values = wave(200)
    changed = np.where(np.arange(200) > 160 - 6, 30 - values, values)
    before, after = (networks.train(brief(name), [Series.split(v).setup], seeds=1) for v in (values, changed))
    assert torch.equal(before.weights, after.weights)


@each_network
def test_a_network_learns_a_wave_that_persistence_cannot_follow(name):
    series = Series.split(wave(400))
    forecasts = networks.train(brief(name, 200), [series.setup], seeds=1).predict(0, lags(series.values))[0]
    error, persisted = (
        np.abs(f - series.observed)[series.scored].mean() for f in (forecasts, series.values[:, None])
    )
    assert error < persisted / 4
