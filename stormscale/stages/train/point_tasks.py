"""The workers' part in training `point-dnn`. Only those that train import torch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from stormscale.cluster.tasks import device, report
from stormscale.features.cases import Case
from stormscale.features.screening import Matrix, Scaling, candidate_names, candidates, correlations, screen
from stormscale.stages.train.corpus import Corpus
from stormscale.stages.train.states import write_model, write_state
from stormscale.surrogate.places import wrf_speed_at
from stormscale.surrogate.point.model import PointDnn
from stormscale.surrogate.point.networks import Networks
from stormscale.surrogate.point.sites import find_points, spread_cells
from stormscale.surrogate.point.sweeps import Settings
from stormscale.workspace.cases import load_case
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Result


def sample(folder: Folder, corpus: Corpus, names: Sequence[str]) -> dict[str, Any]:
    """Store the candidate inputs, and WRF's speed at the sites of the sweeps: the points, or some cells."""
    domain, training, validation = corpus.load()
    points = find_points(domain.stations, names)
    sites = points if names else spread_cells(*domain.lat.shape)
    arrays = {}
    for split, cases in ("training", training), ("validation", validation):
        arrays[f"{split}_inputs"] = _stack(cases, lambda case: candidates(case.drivers))
        arrays[f"{split}_speeds"] = _stack(cases, lambda case: wrf_speed_at(case.wind[:], sites))
    r = correlations(arrays["training_inputs"], arrays["training_speeds"])
    owners = candidate_names(range(len(domain.stations)))["source"].to_numpy()
    for site, station in enumerate(points.index):
        r[site, owners == station] = np.nan
    folder.write_arrays("samples.safetensors", arrays | {"selected": screen(r)})
    folder.write_table("points.parquet", points)
    inputs = candidate_names(domain.stations["name"]).merge(points["point"], how="cross")
    inputs["r"] = r[: len(points)].T.ravel()
    folder.write_table("inputs.parquet", inputs.assign(selected=screen(inputs["r"].to_numpy())))
    return {"points": list(points["point"]), "sites": len(sites), "shape": domain.lat.shape}


def trial(folder: Folder, samples: Result, alternatives: Sequence[Settings]) -> None:
    """Store the validation RMSE on (settings, site)."""
    from stormscale.surrogate.point.training import rmse, train

    data, scaling = _read(samples)
    training = scaling(data["training_inputs"]), data["training_speeds"], data["selected"]
    validation = scaling(data["validation_inputs"]), data["validation_speeds"]
    errors = np.stack([rmse(train(*training, settings, device()), *validation) for settings in alternatives])
    report(alternatives[0].epochs, float(errors.mean(axis=1).min()))
    folder.write_arrays("errors.safetensors", {"rmse": errors})


def train_block(
    folder: Folder, corpus: Corpus, samples: Result, rows: slice, settings: Settings
) -> dict[str, Any]:
    """Train the networks of some rows of the grid, holding no wind but that of those rows."""
    from stormscale.surrogate.point.training import train_safely

    data, scaling = _read(samples)
    winds = (load_case(storm).wind[:, :, rows] for storm in corpus.training)
    speeds = np.vstack([np.hypot(wind[:, 0], wind[:, 1]).reshape(len(wind), -1) for wind in winds])
    selected = screen(correlations(data["training_inputs"], speeds))
    networks, retried = train_safely(scaling(data["training_inputs"]), speeds, selected, settings, device())
    folder.write_arrays("networks.safetensors", networks.arrays())
    return {"retried": retried, "no_input": int((~selected.any(axis=1)).sum())}


def assemble(
    folder: Folder,
    corpus: Corpus,
    samples: Result,
    blocks: Sequence[Result],
    point_settings: Sequence[Settings],
    curves: list[dict[str, Any]],
) -> dict[str, Any]:
    """Store the grid's model, and beside it the named points', each trained with its own best settings."""
    from stormscale.surrogate.point.training import train_safely

    data, scaling = _read(samples)
    grid = tuple(Networks.from_arrays(block.read_arrays("networks.safetensors")) for block in blocks)
    domain, training, _ = corpus.load()
    write_model(folder, PointDnn(scaling, grid, domain.lat.shape), domain, training)
    inputs, speeds = scaling(data["training_inputs"]), data["training_speeds"]
    points = tuple(
        train_safely(inputs, speeds[:, [site]], data["selected"][[site]], settings, device())[0]
        for site, settings in enumerate(point_settings)
    )
    write_state(folder, PointDnn(scaling, points, (len(points),)).state(), "points-")
    folder.write_table("sweeps.parquet", pd.DataFrame(curves))
    for name in "points.parquet", "inputs.parquet":
        folder.write_bytes(name, samples.read_bytes(name))
    counts = {name: sum(block.summary[name] for block in blocks) for name in NOTICES}
    return {"notices": [NOTICES[name].format(count) for name, count in counts.items() if count]}


NOTICES = {
    "retried": "point-dnn failed at {} cells, and was trained there again at a lower learning rate.",
    "no_input": "No input passes the screening at {} cells, where point-dnn gives the mean wind.",
}


def _stack(cases: Sequence[Case], hours: Callable[[Case], Matrix]) -> Matrix:
    return np.vstack([hours(case) for case in cases], dtype=np.float32)


def _read(samples: Result) -> tuple[dict[str, Any], Scaling]:
    data = samples.read_arrays("samples.safetensors")
    return data, Scaling.of(data["training_inputs"])
