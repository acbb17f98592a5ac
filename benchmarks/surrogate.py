"""The surrogate's speed: point-dnn beside scikit-learn, one prediction, and training on a larger grid.

The study is taiwan/simulated.toml, whose WRF runs and station reports are simulated. Training is timed on one
core on both sides. The larger grid has the same winds, interpolated to ten times the cells.
"""

import re
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from harness import options, print_row, print_table, timed
from scipy.ndimage import zoom
from threadpoolctl import threadpool_limits

from stormscale.api.surrogate import Surrogate
from stormscale.cluster.cluster import Cluster
from stormscale.features.screening import Scaling, candidates, correlations, screen
from stormscale.readers.tracks.fixes import read_tracks, select_storm
from stormscale.settings.pipeline import load_pipeline
from stormscale.stages.features import stage as features
from stormscale.stages.ingest import stage as ingest
from stormscale.stages.inputs import stage as study
from stormscale.stages.job import Job, here
from stormscale.stages.train import field, point
from stormscale.stages.train.corpus import Corpus
from stormscale.stages.train.states import read_model
from stormscale.surrogate.envelope import Envelope
from stormscale.surrogate.point import descent, training
from stormscale.surrogate.point.networks import widths
from stormscale.surrogate.point.sweeps import Settings
from stormscale.workspace.results import Results, fingerprint
from stormscale.workspace.stores import Writer

EPOCHS, PEER_CELLS = 12, 16

# Enough to read every storm. More steps take more time, but no more memory.
SHORT = {"epochs": 1, "sweep_values": 1, "trials": 1, "members": 1, "steps": 100}


class OneProcess(Cluster):
    compute = map = tune = staticmethod(here)


def job_for(pipeline, **budget):
    pipeline = pipeline.model_copy(update={"surrogate": pipeline.surrogate.model_copy(update=budget)})
    return Job(pipeline, Results(f"{pipeline.workspace}/results"), OneProcess())


def hours(cases):
    speeds = [np.hypot(*case.wind[:].swapaxes(0, 1)).reshape(case.wind.shape[0], -1) for case in cases]
    return np.vstack([candidates(case.drivers) for case in cases]), np.vstack(speeds)


def peer(inputs, speeds, selected, settings, unseen):
    """Estimates from a loop of MLPRegressors, with the same inputs, scaling, widths, batches and epochs."""
    from sklearn.neural_network import MLPRegressor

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
        scale = training.SPREAD * speed.std()
        with warnings.catch_warnings(action="ignore"):
            network.fit(inputs[:, used] / training.SPREAD, (speed - speed.mean()) / scale)
        estimates.append(network.predict(unseen[:, used] / training.SPREAD) * scale + speed.mean())
    return np.maximum(np.transpose(estimates), 0)


def against_scikit_learn(corpus):
    (raw, speeds), (unseen, truth) = map(hours, corpus.load()[1:])
    scaling, selected = Scaling.of(raw), screen(correlations(raw, speeds))
    inputs, unseen, cells = scaling(raw), scaling(unseen), len(selected)
    sample = np.random.default_rng(0).choice(cells, PEER_CELLS, replace=False)
    print(f"point-dnn at {cells:,} cells for {EPOCHS} epochs, at the paper's depths for Keelung and Taipei.")
    print(f"The loop is timed on {PEER_CELLS} cells, and the validation RMSE is that of those.")
    print_table(["Hidden layers", "Stacked", "MLPRegressor loop", "Ratio", "RMSE stacked", "RMSE loop"])
    peer(inputs, speeds[:, :1], selected[:1], Settings(1), unseen)
    for depth in 2, 8:
        settings = Settings(EPOCHS, 0.1, 0.1, depth)
        ours, networks = timed(training.train, inputs, speeds, selected, settings)
        theirs, estimates = timed(peer, inputs, speeds[:, sample], selected[sample], settings, unseen)
        theirs *= cells / PEER_CELLS
        errors = training.rmse(networks, unseen, truth)[sample], estimates - truth[:, sample]
        rmse = (f"{np.sqrt(np.mean(error**2)):.2f} m/s" for error in errors)
        print_row(depth, f"{ours:.1f} s", f"{theirs:.0f} s", f"{theirs / ours:.0f}×", *rmse)


def prediction(pipeline, corpus):
    """The time does not depend on the weights, so the default ensemble is trained only briefly."""
    job = job_for(pipeline, trials=1, steps=5)
    stored, domain = field.make(job, corpus, job.pipeline.surrogate), features.load_domain(corpus.domain)
    parts = features.load_grid(corpus.domain), domain, Envelope(**stored.read_json("envelope.json"))
    surrogate = Surrogate("benchmark", "field", "JMA", *parts, read_model(stored, "field", domain))
    megi = select_storm(read_tracks(pipeline.storms.tracks), "2016-megi")
    reports = pd.read_csv(pipeline.observations[0].files[0]).query("'2016-09' < time < '2016-10'")
    storm = {"start": "2016-09-26T07:00", "end": "2016-09-28T06:00"}
    storm["track"] = megi.assign(time=megi["time"].dt.tz_localize("UTC"))
    reports = reports[reports["station"].astype(str).isin(domain.stations["station"])]
    print_table(["48 hours of Megi on the whole grid, by field", "Median of 5"])
    for label, observations in ("From the track", None), ("With station reports", reports):
        seconds = [timed(surrogate.predict, observations=observations, **storm)[0] for _ in range(5)]
        print_row(label, f"{np.median(seconds):.3f} s")


def enlarged(results, corpus):
    grid = features.load_grid(corpus.domain)
    shape = tuple(round(size * 10**0.5) for size in grid.shape)
    down, across = ((new - 1) / (old - 1) for new, old in zip(shape, grid.shape, strict=True))
    factors = np.divide(shape, grid.shape)

    def domain(folder, old):
        surface = old.read_arrays("surface.safetensors")
        stations = old.read_table("stations.parquet")
        folder.write_json(
            "grid.json", replace(grid, shape=shape, dx=grid.dx / across, dy=grid.dy / down).to_json()
        )
        folder.write_arrays(
            "surface.safetensors", {name: zoom(surface[name], factors, order=0) for name in surface}
        )
        folder.write_table(
            "stations.parquet", stations.assign(x=stations["x"] * across, y=stations["y"] * down)
        )

    rows, columns = (
        zoom(np.eye(old, dtype="f4"), (by, 1), order=1) for old, by in zip(grid.shape, factors, strict=True)
    )

    def storm(folder, old):
        for name in "hours.safetensors", "track.parquet":
            folder.write_bytes(name, old.read_bytes(name))
        writer = Writer(folder / "wind.zarr")
        writer.add(
            "wind", ("time", "component", "y", "x"), rows @ features.load_case(old).wind[:] @ columns.T, {}
        )
        writer.finish({})

    def make(build, old):
        return results.make(replace(old.key, fingerprint=fingerprint(old.key, shape)), build, old)

    splits = (tuple(make(storm, old) for old in split) for split in (corpus.training, corpus.validation))
    return Corpus(make(domain, corpus.domain), *splits)


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def train_briefly(make, pipeline, corpus):
    job, before = job_for(pipeline, **SHORT), peak_megabytes()
    with threadpool_limits(1):
        return timed(make, job, corpus, job.pipeline.surrogate)[0], before, peak_megabytes()


def streaming(pipeline, corpus):
    print(f"\nEvery task of a model in one process, with {SHORT}.")
    print_table(["Model", "Cells", "Wind in the archive", "Time", "Peak memory", "Of which libraries"])
    for archive in corpus, enlarged(job_for(pipeline).results, corpus):
        domain, *splits = archive.load()
        size = sum(case.wind.nbytes for cases in splits for case in cases) / 2**20
        with ProcessPoolExecutor(2, get_context("spawn"), max_tasks_per_child=1) as pool:
            makers = {"point-dnn": point.make, "field": field.make}
            runs = {
                name: pool.submit(train_briefly, make, pipeline, archive) for name, make in makers.items()
            }
        for name, run in runs.items():
            seconds, before, peak = run.result()
            memory = f"{peak:.0f} MB", f"{before:.0f} MB"
            print_row(name, f"{domain.lat.size:,}", f"{size:.0f} MB", f"{seconds:.1f} s", *memory)


def main():
    pipeline = load_pipeline(options(__doc__).parse_args().data / "taiwan/simulated.toml")
    with tempfile.TemporaryDirectory() as workspace:
        pipeline = pipeline.model_copy(update={"workspace": workspace})
        job = replace(job_for(pipeline), cluster=Cluster())
        storms = study.run(job)
        made = features.run(job, storms, ingest.run(job, storms))
        corpus = Corpus.of(made.domain, made.storms, made.splits)
        with threadpool_limits(1):
            against_scikit_learn(corpus)
        prediction(pipeline, corpus)
        streaming(pipeline, corpus)


if __name__ == "__main__":
    main()
