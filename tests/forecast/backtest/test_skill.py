import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from stormscale.forecast.backtest.skill import mean_against_peak, ranking, skill


def test_the_interval_holds_the_true_skill_although_errors_are_correlated():
    random, held = np.random.default_rng(0), []
    for _ in range(200):
        errors, reference = lfilter(np.ones(6), 1, random.normal(size=(2, 300)))
        found = skill(0.8 * errors, reference, horizon=6)
        held.append(found["skill_lower"] <= 0.2 <= found["skill_upper"])
    assert 0.88 <= np.mean(held) <= 0.99


def test_skill_is_undefined_where_persistence_is_perfect():
    assert np.isnan(list(skill(np.ones(20), np.zeros(20), 1).values())).all()


def test_the_ranking_weighs_a_smooth_record_like_a_gusty_one():
    table = pd.DataFrame(
        [
            ("smooth", "arima", 0.1, 0.5, 0.4, 0.6),
            ("smooth", "svr", 0.4, -1.0, -1.5, -0.5),
            ("gusty", "arima", 8.0, 0.0, -0.1, 0.1),
            ("gusty", "svr", 4.0, 0.5, -0.1, 0.7),
        ],
        columns=["record", "model", "mae", "skill", "skill_lower", "skill_upper"],
    ).assign(quantity="mean", horizon=1)
    svr = ranking(table).set_index("model").loc["svr"].to_dict()
    expected = {"mae_over_persistence": 1, "mae_over_arima": 2**0.5, "series": 2, "better": 0, "worse": 1}
    assert svr == pytest.approx(expected | {"horizon": 1})


def test_a_gain_is_positive_where_the_mean_is_easier_than_the_peak():
    scores = pd.DataFrame(
        [("a", "peak", 2.0, 10, 4.0, -0.5), ("a", "mean", 1.5, 11, 2.0, 0.25), ("b", "mean", 1, 1, 1, 1)],
        columns=["record", "quantity", "mae", "mrpe", "rmse", "r2"],
    ).assign(model="arima", horizon=1)
    (row,) = mean_against_peak(scores).itertuples(index=False)
    assert row == pytest.approx(("a", "arima", 1, 25, -10, 50, 150))
