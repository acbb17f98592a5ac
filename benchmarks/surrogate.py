"""The surrogates' speed beside their peers, on a workspace that `study.py simulated --workspace` has made."""

import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from harness import options, print_row, print_table, timed
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

import stormscale
from stormscale.features.screening import Scaling, candidates, correlations, screen
from stormscale.settings.surrogate import Surrogate
from stormscale.stages.train.corpus import Corpus
from stormscale.surrogate.models.field.muon import Muon
from stormscale.surrogate.models.point import descent, training
from stormscale.surrogate.models.point.networks import Hyperparameters, widths
from stormscale.surrogate.places import wrf_at
from stormscale.tracks.hourly import hourly_tracks
from stormscale.workspace.results import Key, Results
from stormscale.workspace.runs import read_runs

EPOCHS, PEER_CELLS, MEMBERS = 12, 16, 50
HOURS = {"start": "2016-09-26T07:00", "end": "2016-09-28T06:00"}


def training_data(workspace):
    keys = [Key(**key) for key in read_runs(workspace)[-1].results if key["stage"] == "features"]
    found = {result.key.name: result for result in Results(f"{workspace}/results").find_all(keys)}
    splits = dict(found["tables"].read_table("storms.parquet")[["storm", "split"]].to_numpy())
    return Corpus.of(found["domain"], found, splits, Surrogate()).load(own_storm=False)


def hours(cases):
    speeds = [wrf_at(case, np.arange(np.prod(case.wind.shape[2:]))).speed for case in cases]
    return np.vstack([candidates(case.drivers) for case in cases]), np.vstack(speeds)


def peer(inputs, speeds, selected, settings, unseen):
    """Estimates from a loop of MLPRegressors, with the same inputs, scaling, widths, batches and epochs."""
    estimates = []
    for speed, used, width in zip(speeds.T, selected, widths(selected), strict=True):
        network = MLPRegressor(
            hidden_layer_sizes=[width] * settings.depth,
            solver="sgd",
            alpha=0,
            batch_size=descent.BATCH,
            learning_rate_init=settings.learning_rate,
            momentum=settings.momentum,
            nesterovs_momentum=False,
            max_iter=settings.epochs,
            n_iter_no_change=settings.epochs,
            random_state=0,
        )
        scale = training.DEVIATIONS * speed.std()
        with warnings.catch_warnings(action="ignore"):
            network.fit(inputs[:, used] / training.DEVIATIONS, (speed - speed.mean()) / scale)
        estimates.append(network.predict(unseen[:, used] / training.DEVIATIONS) * scale + speed.mean())
    return np.maximum(np.transpose(estimates), 0)


def against_scikit_learn(data):
    (raw, speeds), (unseen, truth) = map(hours, (data.training, data.validation))
    scaling, selected = Scaling.of(raw), screen(correlations(raw, speeds))
    inputs, unseen, cells = scaling(raw), scaling(unseen), len(selected)
    sample = np.random.default_rng(0).choice(cells, PEER_CELLS, replace=False)
    print(f"point-dnn at {cells:,} cells for {EPOCHS} epochs, at the paper's depths for Keelung and Taipei.")
    print(f"The loop is timed on {PEER_CELLS} cells, and the validation RMSE is that of those.")
    print_table(["Hidden layers", "Stacked", "MLPRegressor loop", "Ratio", "RMSE stacked", "RMSE loop"])
    peer(inputs, speeds[:, :1], selected[:1], Hyperparameters(1), unseen)
    for depth in 2, 8:
        settings = Hyperparameters(EPOCHS, 0.1, 0.1, depth)
        ours, networks = timed(training.train, inputs, speeds, selected, settings)
        theirs, estimates = timed(peer, inputs, speeds[:, sample], selected[sample], settings, unseen)
        theirs *= cells / PEER_CELLS
        errors = training.rmse(networks, unseen, truth)[sample], estimates - truth[:, sample]
        rmse = (f"{np.sqrt(np.mean(error**2)):.2f} m/s" for error in errors)
        print_row(depth, f"{ours:.1f} s", f"{theirs:.0f} s", f"{theirs / ours:.0f}×", *rmse)


def against_torchs_muon():
    weights = [torch.nn.Parameter(torch.randn(64, 64)) for _ in range(5)]
    sum(weight.square().sum() for weight in weights).backward()
    steps = (kind(weights, 0.01, 0.03).step for kind in (Muon, torch.optim.Muon))
    ours, theirs = (1000 * min(timed(step)[0] for _ in range(50)) for step in steps)
    print_table(
        ["A step of Muon", "torch's", "Ratio"],
        [[f"{ours:.2f} ms", f"{theirs:.2f} ms", f"{theirs / ours:.1f}×"]],
    )


def against_climada(workspace, data, python):
    """Processor time for each member of an ensemble of 48 hours of Megi."""
    surrogate, random = stormscale.load_surrogate(workspace), np.random.default_rng(0)
    megi = stormscale.read_tracks(data / "taiwan/jma_best_track.txt").query("storm == '2016-megi'")
    members = pd.concat(
        megi.assign(member=str(n), lat=megi["lat"] + random.normal(0, 0.5)) for n in range(MEMBERS)
    )
    cells = pd.DataFrame({"lat": surrogate.grid.lat.ravel(), "lon": surrogate.grid.lon.ravel()})
    lat, lon = surrogate.grid.position(*random.uniform(1, 40, (2, 10)))
    points = pd.DataFrame({"point": list("abcdefghij"), "lat": lat, "lon": lon})
    print_table(["Where", "stormscale", "CLIMADA", "Share of its time"])
    for label, places in ("Ten points", points), (f"{len(cells):,} cells", None):
        seconds = []
        for _ in range(3):
            started = time.process_time()
            surrogate.predict(members, points=places, **HOURS)
            seconds.append((time.process_time() - started) / MEMBERS)
        with tempfile.TemporaryDirectory() as folder:
            hourly = hourly_tracks(members)
            hourly[hourly["time"].between(*HOURS.values())].to_csv(tracks := f"{folder}/tracks.csv")
            (cells if places is None else places).to_csv(where := f"{folder}/places.csv")
            command = [python, Path(__file__).with_name("climada_storms.py"), tracks, where]
            theirs = float(subprocess.check_output(command, text=True).split()[-1])
        print_row(
            label, f"{1000 * min(seconds):.1f} ms", f"{1000 * theirs:.1f} ms", f"{min(seconds) / theirs:.2f}"
        )


def main():
    parser = options(__doc__)
    parser.add_argument("workspace")
    parser.add_argument("--climada", metavar="PYTHON", help="the Python of an environment that has CLIMADA")
    chosen = parser.parse_args()
    if chosen.climada:
        against_climada(chosen.workspace, chosen.data, chosen.climada)
    with threadpool_limits(1):
        against_torchs_muon()
        against_scikit_learn(training_data(chosen.workspace))


if __name__ == "__main__":
    main()
