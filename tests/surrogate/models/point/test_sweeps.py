from itertools import product
from math import hypot, inf

import pandas as pd

from stormscale.surrogate.models.point.networks import Hyperparameters
from stormscale.surrogate.models.point.sweeps import sweep

OPTIMA = [(0.2, 0.1, 8), (0.6, 0.5, 2)]


def bowl(settings, optimum):
    rate, momentum, depth = optimum
    if settings.momentum == 1:
        return inf
    return (
        1
        + (settings.learning_rate - rate) ** 2
        + (settings.momentum - momentum) ** 2
        + (settings.depth - depth) ** 2 / 100
    )


def run_sweeps():
    rounds = {}

    def search(parameter, space):
        rounds[parameter], rows = space.grid, []
        for value, fixed in product(space.grid[parameter], space.grid["fixed"]):
            a, b = (bowl(Hyperparameters(**fixed, **{parameter: value}), optimum) for optimum in OPTIMA)
            rows.append({parameter: value, "fixed": fixed, "a": a, "b": b, "both": hypot(a, b)})
        return pd.json_normalize(rows[::-1], sep="/")

    return *sweep({name: name for name in ("a", "b", "both")}, Hyperparameters(epochs=1), 10, search), rounds


def test_each_point_gets_its_own_best_settings_and_the_grid_their_compromise():
    best, _, _ = run_sweeps()

    assert best == {
        "a": Hyperparameters(1, *OPTIMA[0]),
        "b": Hyperparameters(1, *OPTIMA[1]),
        "both": Hyperparameters(1, 0.4, 0.3, 5),
    }


def test_the_sweeps_follow_one_another_from_the_papers_start():
    _, curves, rounds = run_sweeps()

    assert list(rounds) == ["learning_rate", "momentum", "depth"]
    assert rounds["learning_rate"] == {
        "learning_rate": [rate / 10 for rate in range(1, 11)],
        "fixed": [{"epochs": 1, "momentum": 0.2, "depth": 5}],
    }
    depth = curves.query("point == 'b' and parameter == 'depth'")
    assert depth[["learning_rate", "momentum", "value"]].to_numpy().tolist() == [
        [0.6, 0.5, n] for n in range(1, 11)
    ]


def test_a_diverged_trial_stays_on_the_curve_and_is_never_chosen():
    _, curves, _ = run_sweeps()

    diverged = curves[curves["diverged"]]
    assert list(diverged["momentum"]) == [1, 1, 1]
    assert diverged["validation_rmse"].isna().all()
    assert not diverged["chosen"].any()
