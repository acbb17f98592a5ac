"""These need a GPU, and neither Ray nor Zarr."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from stormscale import cuda_graphs
from stormscale.features.cases import Domain
from stormscale.forecast.backtest.protocol import Series
from stormscale.forecast.models.networks import training as forecasters
from stormscale.forecast.models.networks.architectures import ARCHITECTURES
from stormscale.surrogate.models.field import descent, muon, network
from stormscale.surrogate.models.point import networks, training

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def test_a_replayed_step_sees_each_calls_arguments_once():
    total = torch.zeros(2, device="cuda")
    add = cuda_graphs.replayed(lambda more: total.add_(more) * 2, "cuda")
    assert [add(torch.tensor([n, 1.0])).tolist() for n in range(5)] == [
        [0, 2],
        [2, 4],
        [6, 6],
        [12, 8],
        [20, 10],
    ]


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_forecast_networks_learn_what_they_learn_on_the_processor(name, monkeypatch):
    monkeypatch.setattr(forecasters, "PATIENCE", 2)
    setups = [Series.split(wind).setup for wind in np.random.default_rng(0).gamma(9, size=(3, 200))]
    architecture = replace(ARCHITECTURES[name], most_steps=160)
    here, there = (forecasters.train(architecture, setups, 2, one).weights.cpu() for one in ("cpu", "cuda"))
    torch.testing.assert_close(there, here, atol=1e-3, rtol=0)


def test_point_networks_learn_what_they_learn_on_the_processor():
    inputs = np.random.default_rng(0).normal(size=(100, 6)).astype(np.float32)
    given = inputs, 10 + inputs[:, :3] ** 2, np.ones((3, 6), bool), networks.Hyperparameters(8)
    here, there = (training.train(*given, one)(inputs) for one in ("cpu", "cuda"))
    np.testing.assert_allclose(there, here, atol=1e-3)


@pytest.mark.parametrize("devices", [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")])
def test_the_field_network_learns_the_same_when_a_trial_is_resumed_on_either_device(devices, monkeypatch):
    for module in network, muon:
        monkeypatch.setattr(module, "has_bfloat16", lambda device: False)
    lon, lat = np.meshgrid(np.linspace(121, 122, 8), np.linspace(24, 25, 8))
    domain = Domain(lat, lon, np.float32(1000 * (lat - 24)), lon > 121.5, pd.DataFrame())
    random = torch.Generator().manual_seed(0)
    vortex = torch.tensor([90, 50, 3, 2, 40, 30, 0.5, 1, 1, 1, 1, 1])
    batches = [
        (
            vortex * (1 + torch.rand(4, 10, 12, generator=random)),
            torch.arange(64),
            torch.full((4, 4, 64), 1.0 * n),
        )
        for n in range(12)
    ]

    def train(*devices):
        checkpoint = None
        for device, some in zip(devices, (batches[:6], batches[6:]), strict=True):
            torch.manual_seed(0)
            start = network.Network(domain, network.Design(1)).to(device)
            trial = descent.Descent(start, torch.nn.functional.mse_loss, descent.Hyperparameters(), 12)
            if checkpoint:
                trial.resume(checkpoint)
            for batch in some:
                trial.descend(batch)
            checkpoint = trial.checkpoint()
        return trial.network.cpu().estimate(*batches[0][:2])

    torch.testing.assert_close(train(*devices), train("cpu", "cpu"), atol=0.01, rtol=0)
