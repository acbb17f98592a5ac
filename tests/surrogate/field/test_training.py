from math import inf

import numpy as np
import torch

from stormscale.surrogate.field import batches
from stormscale.surrogate.field.muon import orthogonalise
from stormscale.surrogate.field.search import Settings, search
from stormscale.surrogate.field.training import train


def test_an_archive_larger_than_the_pool_is_read_in_parts_that_cover_it(archive, monkeypatch):
    domain, training, *_ = archive
    whole = np.concatenate([case.wind for case in training]).reshape(-1, 2, domain.lat.size).astype("f2")
    pools, read = [], batches.Pool.read
    monkeypatch.setattr(batches, "POOL_BYTES", whole.nbytes // 3 + 1)
    monkeypatch.setattr(batches, "FEWEST_STEPS", 1)
    monkeypatch.setattr(batches.Pool, "read", lambda *given: pools.append(read(*given)) or pools[-1])

    assert len(list(batches.batches(domain, training, 7, "cpu"))) == 7
    assert sorted(pool.wind.numpy().tobytes() for pool in pools) == sorted(
        whole[first::3].tobytes() for first in range(3)
    )


def test_a_network_that_diverges_is_a_result(archive):
    assert train(*archive[:3], Settings(learning_rate=1e20), 8).validation_rmse == inf


def test_only_the_better_trials_are_trained_longer():
    rungs = []

    def run_rung(candidates, steps):
        rungs.append((len(candidates), steps))
        return [abs(one.learning_rate - 0.012) for one in candidates]

    best, history = search(9, 1000, run_rung)

    assert rungs == [(9, 80), (3, 250)]
    assert best.learning_rate == min(history["learning_rate"], key=lambda rate: abs(rate - 0.012))


def test_muons_update_keeps_the_singular_vectors_and_evens_their_values():
    matrices = torch.randn(2, 16, 16, generator=torch.Generator().manual_seed(0)) + 4 * torch.eye(16)
    left, _, right = torch.linalg.svd(matrices)
    core = left.mT @ orthogonalise(matrices).float() @ right.mT
    values = core.diagonal(dim1=1, dim2=2)
    assert 0.6 < values.min() < values.max() < 1.25
    assert (core - values.diag_embed()).abs().max() < 0.1
