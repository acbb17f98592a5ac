"""Each kind of training on one core and on a GPU: its time and its validation error.

It reads a file that `training_data.py` has saved, and so needs neither Ray nor Zarr. The anemometer records
are invented here. "Plain" is the same code on the GPU without CUDA graphs. Give it four cores.
"""

import argparse
import pickle
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from math import ceil
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from harness import print_row, print_table, timed
from scipy.signal import lfilter

from stormscale import cuda_graphs
from stormscale.features.screening import Scaling, candidates, correlations, screen
from stormscale.forecast.backtest.protocol import Series
from stormscale.forecast.models.networks.training import forecast
from stormscale.forecast.models.registry import Options
from stormscale.surrogate.model import TrainingData
from stormscale.surrogate.models.field import budget, descent
from stormscale.surrogate.models.field.batches import hours_in
from stormscale.surrogate.models.field.distillation import distil
from stormscale.surrogate.models.field.estimator import Estimator
from stormscale.surrogate.models.field.training import has_own_storms, train_member
from stormscale.surrogate.models.point import networks, training
from stormscale.surrogate.places import wrf_at


def speeds(data, cases):
    return np.vstack([wrf_at(case, np.arange(data.domain.lat.size)).speed for case in cases])


def field(data):
    """The default members and their distillation. The result is scored on the processor."""
    size = data.domain.lat.shape, hours_in(data.training)
    steps = budget.member_steps(data.settings, *size, own_storms=has_own_storms(data))

    def train():
        chosen = descent.Hyperparameters()
        states = [train_member(data, chosen, steps, seed) for seed in range(data.settings.members)]
        members = [SimpleNamespace(load=lambda state=state: state) for state in states]
        return distil(data, members, ceil(budget.DISTILLATION_SHARE * steps))

    seconds, state = timed(train)
    estimator, cells = Estimator(data.domain, [state]), np.arange(data.domain.lat.size)
    estimates = np.vstack([estimator.estimate(case.drivers, cells).wind.speed for case in data.validation])
    return seconds, estimates - speeds(data, data.validation)


def point_dnn(data):
    """A network at every cell."""
    raw, unseen = (
        np.vstack([candidates(case.on_best_track().drivers) for case in cases])
        for cases in (data.training, data.validation)
    )
    scaling, wrf = Scaling.of(raw), speeds(data, data.training)
    chosen = screen(correlations(raw, wrf)), networks.Hyperparameters(data.settings.epochs)
    seconds, (trained, _) = timed(training.train_safely, scaling(raw), wrf, *chosen, data.device)
    return seconds, training.rmse(trained, scaling(unseen), speeds(data, data.validation))


def forecaster(data, name, count):
    wind = 15 + lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=(count, 720)))
    batch = [Series.split(values) for values in wind]
    seconds, forecasts = timed(list, forecast(name, batch, Options(device=data.device)))
    errors = [(each - one.observed)[:, one.scored] for each, one in zip(forecasts, batch, strict=True)]
    return seconds, np.array(errors)


WORK = {"`field`": (field,), "`point-dnn`": (point_dnn,)} | {
    f"`{name}`, {count} series": (forecaster, name, count)
    for name in ("bpnn", "lstm", "gru")
    for count in (2, 48)
}


def measure(file, label, device, plain_calls=cuda_graphs.PLAIN_CALLS):
    """The seconds and the RMSE, once torch has started the device."""
    torch.set_num_threads(1)
    cuda_graphs.PLAIN_CALLS = plain_calls
    data = replace(TrainingData(*pickle.loads(file.read_bytes())), device=device)
    torch.ones(2, 2, device=device).matrix_power(2).sum().item()
    function, *arguments = WORK[label]
    seconds, errors = function(data, *arguments)
    rmse = np.sqrt(np.mean(np.square(errors)))
    print(f"{label} on {device}: {seconds:.1f} s, RMSE {rmse:.3f}", file=sys.stderr)
    return seconds, rmse


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    file = parser.parse_args().file
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    times = ["One core (s)", "GPU, plain (s)", "GPU (s)"]
    print_table(["Training", *times, "Times faster", "RMSE, core (m/s)", "RMSE, GPU (m/s)"])
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        on_a_core = {label: pool.submit(measure, file, label, "cpu") for label in WORK}
        on_the_gpu = {label: measure(file, label, "cuda") for label in WORK}
        plain = {label: measure(file, label, "cuda", np.inf)[0] for label in WORK}
        for label, (gpu, gpu_rmse) in on_the_gpu.items():
            core, core_rmse = on_a_core[label].result()
            print_row(
                label, *(f"{one:.1f}" for one in (core, plain[label], gpu, core / gpu)), core_rmse, gpu_rmse
            )
