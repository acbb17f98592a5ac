"""The paper's search: learning rate, momentum and depth, one after another (its section 5.2)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from math import hypot, isfinite, nan
from typing import Any

TENTHS = tuple(step / 10 for step in range(1, 11))
SWEEPS: dict[str, Sequence[Any]] = {"learning_rate": TENTHS, "momentum": TENTHS, "depth": range(1, 11)}


@dataclass(frozen=True)
class Settings:
    """`depth` counts hidden layers. The defaults are where the paper starts from."""

    epochs: int
    learning_rate: float = 0.1
    momentum: float = 0.2
    depth: int = 5


# Runs a trial for each value of one parameter. A trial trains every site's network with each of its settings,
# and gives their validation RMSE on (settings, site), which is infinite for a network that diverged.
Trials = Callable[[str, list[list[Settings]]], Sequence[Sequence[Sequence[float]]]]


def sweep(
    groups: Mapping[str, Sequence[int]], start: Settings, values: int, run: Trials
) -> tuple[dict[str, Settings], list[dict[str, Any]]]:
    """The best settings for each named group of sites, and the rows of their sensitivity curves.

    Each sweep tries its first `values` values, and each group goes on from its own best.
    """
    best = dict.fromkeys(groups, start)
    curves = []
    for parameter, choices in SWEEPS.items():
        tried = {
            name: [replace(best[name], **{parameter: value}) for value in choices[:values]] for name in groups
        }
        trials = [list(dict.fromkeys(same_value)) for same_value in zip(*tried.values(), strict=True)]
        errors = dict(zip(chain(*trials), chain(*run(parameter, trials)), strict=True))
        for name, sites in groups.items():
            rmse = {settings: _pool([errors[settings][site] for site in sites]) for settings in tried[name]}
            best[name] = min(rmse, key=rmse.__getitem__)
            curves += [
                {"point": name, "parameter": parameter, "value": float(getattr(settings, parameter))}
                | asdict(settings)
                | {"validation_rmse": error if isfinite(error) else nan, "diverged": not isfinite(error)}
                | {"chosen": settings == best[name]}
                for settings, error in rmse.items()
            ]
    return best, curves


def _pool(errors: Sequence[float]) -> float:
    return hypot(*errors) / len(errors) ** 0.5
