"""What the networks learn from: the candidate inputs, and WRF's speed at the sites of the sweeps."""

from typing import Any

import numpy as np
import pandas as pd

from stormscale.features.screening import Scaling, candidate_names, candidates, correlations
from stormscale.surrogate.model import Saved, State, TrainingData
from stormscale.surrogate.places import Places, find_points

# With no named point, the sweeps use a lattice of so many cells each way.
STAND_INS = 4


def sample(data: TrainingData, names: tuple[str, ...]) -> State:
    """`r` is each input's correlation with each site, but for those of the site's own station."""
    domain, points = data.domain, find_points(data.domain.stations, names)
    middles = (np.arange(STAND_INS) + 0.5) / STAND_INS
    y, x = (axis.ravel() for axis in np.meshgrid(*(np.floor(middles * size) for size in domain.lat.shape)))
    sites = Places.at(domain.lat.shape, *((points["x"], points["y"]) if names else (x, y)))
    arrays: dict[str, Any] = {}
    for split, cases in ("training", data.training), ("validation", data.validation):
        arrays[f"{split}_inputs"] = np.vstack([candidates(case.drivers) for case in cases])
        arrays[f"{split}_speeds"] = np.vstack([sites.wrf(case).speed for case in cases], dtype=np.float32)
    r = correlations(arrays["training_inputs"], arrays["training_speeds"])
    owners = candidate_names(range(len(domain.stations)))["source"].to_numpy()
    for site, station in enumerate(points.index):
        r[site, owners == station] = np.nan
    scaling = Scaling.of(arrays["training_inputs"])
    return arrays | {"r": r} | vars(scaling), {
        "points": list(points["point"]),
        "stations": list(points.index),
    }


def load(samples: Saved) -> tuple[dict[str, Any], Scaling]:
    arrays, labels = samples.load()
    return arrays | labels, Scaling(arrays["mean"], arrays["deviation"])


def correlation_table(samples: dict[str, Any], stations: pd.DataFrame) -> pd.DataFrame:
    """A row for each candidate input and named point."""
    points = pd.Series(samples["points"], name="point", dtype=str)
    table = candidate_names(stations["name"]).merge(points, how="cross")
    return table.assign(r=samples["r"][: len(points)].T.ravel())
