from dataclasses import asdict
from math import inf

import numpy as np
import torch

from stormscale.surrogate.model import TrainingData
from stormscale.surrogate.models.field import batches
from stormscale.surrogate.models.field.descent import Hyperparameters
from stormscale.surrogate.models.field.distillation import distil
from stormscale.surrogate.models.field.inputs import storm_inputs
from stormscale.surrogate.models.field.muon import orthogonalise
from stormscale.surrogate.models.field.network import Network
from stormscale.surrogate.models.field.training import trial


def test_an_archive_larger_than_the_pool_is_read_in_parts_that_cover_it(archive, monkeypatch):
    domain, training, *_ = archive
    whole = np.concatenate([case.wind for case in training]).reshape(-1, 2, domain.lat.size).astype("f2")
    pools, read = [], batches.Pool.read
    monkeypatch.setattr(batches, "POOL_BYTES", whole.nbytes // 3 + 1)
    monkeypatch.setattr(batches, "FEWEST_STEPS", 1)
    monkeypatch.setattr(batches.Pool, "read", lambda *given: pools.append(read(*given)) or pools[-1])

    assert len(list(batches.batches(domain, training, 7, np.random.default_rng(0), "cpu"))) == 7
    assert sorted(pool.wind.numpy().tobytes() for pool in pools) == sorted(
        whole[first::3].tobytes() for first in range(3)
    )


def test_a_network_that_diverges_is_a_result(archive):
    config = asdict(Hyperparameters(learning_rate=1e20))
    assert list(trial(TrainingData(*archive[:3]), config, None, 8))[-1][0]["validation_rmse"] == inf


def test_a_trial_goes_on_from_its_checkpoint(archive):
    data, config = TrainingData(*archive[:3]), asdict(Hyperparameters())
    whole = list(trial(data, config, None, 40))
    ((resumed, _),) = trial(data, config, whole[2][1], 40)
    assert [measures["step"] for measures, _ in whole] == [10, 20, 30, resumed["step"]]
    assert resumed["validation_rmse"] < whole[1][0]["validation_rmse"]


def test_the_distilled_network_is_nearer_to_the_members_mean_than_they_are(archive, members):
    domain, *_, test = archive
    storm, cells = (
        torch.tensor(storm_inputs(domain, test[0].drivers, own_storm=False)),
        torch.arange(0, domain.lat.size, 5),
    )
    states = [*(member.load() for member in members), distil(TrainingData(*archive[:3]), members, 100)]
    first, second, distilled = (Network.restore(domain, state).estimate(storm, cells)[2] for state in states)
    assert (distilled - (first + second) / 2).std() < 0.8 * ((first - second) / 2).std()


def test_muons_update_keeps_the_singular_vectors_and_evens_their_values():
    matrices = torch.randn(2, 16, 16, generator=torch.Generator().manual_seed(0)) + 4 * torch.eye(16)
    left, _, right = torch.linalg.svd(matrices)
    core = left.mT @ orthogonalise(matrices).float() @ right.mT
    values = core.diagonal(dim1=1, dim2=2)
    assert 0.6 < values.min() < values.max() < 1.25
    assert (core - values.diag_embed()).abs().max() < 0.1
