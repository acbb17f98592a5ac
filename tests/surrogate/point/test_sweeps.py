from math import inf

import pandas as pd

from stormscale.surrogate.point.sweeps import Settings, sweep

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

    def run(parameter, trials):
        rounds[parameter] = trials
        return [[[bowl(settings, optimum) for optimum in OPTIMA] for settings in trial] for trial in trials]

    best, curves = sweep({"a": [0], "b": [1], "both": [0, 1]}, Settings(epochs=1), 10, run)
    return best, pd.DataFrame(curves), rounds


def test_each_point_gets_its_own_best_settings_and_the_grid_their_compromise():
    best, _, _ = run_sweeps()

    assert best == {
        "a": Settings(1, *OPTIMA[0]),
        "b": Settings(1, *OPTIMA[1]),
        "both": Settings(1, 0.4, 0.3, 5),
    }


def test_the_sweeps_follow_one_another_from_the_papers_start():
    _, curves, rounds = run_sweeps()

    assert list(rounds) == ["learning_rate", "momentum", "depth"]
    assert rounds["learning_rate"] == [[Settings(1, rate / 10, 0.2, 5)] for rate in range(1, 11)]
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
