"""Scoring a stored model on the gate's storms, which may be newer than its stations."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from stormscale.errors import InputError
from stormscale.features.cases import Case, Domain
from stormscale.stages.train.states import read_model
from stormscale.surrogate.evaluation import verify
from stormscale.workspace.cases import load_case, load_domain
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Result


def gate_scores(
    model: Folder, name: str, model_domain: Folder, storms: Sequence[Result], storms_domain: Folder
) -> dict[str, Any]:
    """`rmse`, `coverage` and `finite` of the model called `name`, which was trained on `model_domain`."""
    own, present = load_domain(model_domain), load_domain(storms_domain)
    if own.lat.shape != present.lat.shape or not np.allclose(
        [own.lat, own.lon], [present.lat, present.lon], 0, 1e-3
    ):
        raise InputError(f"{model.url} was trained on another grid than these storms have.")
    cases = (_with_stations(load_case(storm), present, own) for storm in storms)
    return asdict(verify(read_model(model, name, own), own, cases))


def _with_stations(case: Case, present: Domain, wanted: Domain) -> Case:
    """Reorder the reports by station id. A station that is no longer in use reports nothing."""
    positions = {station: position for position, station in enumerate(present.stations["station"])}
    padded = np.pad(case.drivers.observed, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    observed = padded[:, [positions.get(station, -1) for station in wanted.stations["station"]]]
    return replace(case, drivers=replace(case.drivers, observed=observed))
