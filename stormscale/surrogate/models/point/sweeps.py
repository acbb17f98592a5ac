"""The paper's search: learning rate, momentum and depth, one after another (its section 5.2)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from stormscale.features.screening import screen
from stormscale.settings.surrogate import SearchSpace
from stormscale.surrogate.model import Saved, TrainingData, Trial
from stormscale.surrogate.models.point.networks import Hyperparameters
from stormscale.surrogate.models.point.samples import load
from stormscale.surrogate.models.point.training import rmse, train

TENTHS = tuple(step / 10 for step in range(1, 11))
SWEEPS: dict[str, Sequence[Any]] = {"learning_rate": TENTHS, "momentum": TENTHS, "depth": range(1, 11)}


def trial(data: TrainingData, config: dict[str, Any], checkpoint: bytes | None, samples: Saved) -> Trial:
    """Train every site's network. One that diverges has an infinite RMSE."""
    hours, scaling = load(samples)
    chosen = Hyperparameters(**config["fixed"], **{name: config[name] for name in SWEEPS if name in config})
    networks = train(
        scaling(hours["training_inputs"]), hours["training_speeds"], screen(hours["r"]), chosen, data.device
    )
    errors = rmse(networks, scaling(hours["validation_inputs"]), hours["validation_speeds"])
    by_site = {f"rmse_{site}": error for site, error in enumerate(errors.tolist())}
    yield {"step": chosen.epochs, "validation_rmse": float(np.sqrt(np.mean(errors**2))), **by_site}, None


def sweep(
    groups: Mapping[str, str],
    start: Hyperparameters,
    values: int,
    search: Callable[[str, SearchSpace], pd.DataFrame],
) -> tuple[dict[str, Hyperparameters], pd.DataFrame]:
    """The best settings for each group of sites, and their sensitivity curves.

    `groups` names the measure of `trial` that each goes by. Each sweep is a grid search over its first
    `values` values, in which each group goes on from its own best.
    """
    best, curves = dict.fromkeys(groups, start), []
    for parameter, choices in SWEEPS.items() if values > 1 else ():
        fixed = {
            name: {key: value for key, value in asdict(best[name]).items() if key != parameter}
            for name in groups
        }
        distinct = [dict(items) for items in dict.fromkeys(tuple(one.items()) for one in fixed.values())]
        trials = search(parameter, SearchSpace(grid={parameter: list(choices[:values]), "fixed": distinct}))
        trials = trials.rename(columns=lambda name: name.removeprefix("fixed/")).sort_values(parameter)
        for name, measure in groups.items():
            own = trials[(trials[list(fixed[name])] == pd.Series(fixed[name])).all(axis=1)]
            errors, tried = own[measure].fillna(np.inf), own[parameter]
            best[name] = replace(best[name], **{parameter: tried[errors.idxmin()].item()})
            outcome = {
                "validation_rmse": errors.where(np.isfinite(errors)),
                "diverged": np.isinf(errors),
                "chosen": errors.index == errors.idxmin(),
            }
            labels = {"point": name, "parameter": parameter, "value": tried.astype(float)}
            curves.append(pd.DataFrame(labels | {key: own[key] for key in asdict(start)} | outcome))
    return best, pd.concat(curves or [pd.DataFrame()], ignore_index=True)
