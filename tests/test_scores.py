import numpy as np
import pytest
from scipy.stats import linregress
from sklearn import metrics

from stormscale.scores import Sums, score

OBSERVED = np.random.default_rng(0).gamma(4, 3, 200)
ESTIMATED = 0.8 * OBSERVED + np.random.default_rng(1).normal(1, 2, 200)


def test_the_measures_agree_with_scikit_learn_and_scipy():
    line = linregress(OBSERVED, ESTIMATED)
    mae, rmse = (
        metrics.mean_absolute_error(OBSERVED, ESTIMATED),
        metrics.root_mean_squared_error(OBSERVED, ESTIMATED),
    )
    assert score(OBSERVED, ESTIMATED) == pytest.approx(
        {
            "n": 200,
            "bias": np.mean(ESTIMATED - OBSERVED),
            "mae": mae,
            "rmae": mae / OBSERVED.mean(),
            "mrpe": 100 * metrics.mean_absolute_percentage_error(OBSERVED, ESTIMATED),
            "rmse": rmse,
            "rrmse": rmse / OBSERVED.mean(),
            "r": line.rvalue,
            "slope": line.slope,
            "r2": metrics.r2_score(OBSERVED, ESTIMATED),
        }
    )


def test_sums_of_parts_give_the_scores_of_the_whole():
    parts = Sums.of(OBSERVED[:30], ESTIMATED[:30]) + Sums.of(OBSERVED[30:], ESTIMATED[30:])
    assert parts.scores() == pytest.approx(score(OBSERVED, ESTIMATED))


def test_gaps_are_left_out_and_calms_do_not_blow_up_the_relative_error():
    scores = score([0, 10, np.nan, 5], [1, 12, 3, np.nan])
    assert (scores["n"], scores["mae"], scores["mrpe"]) == (2, 1.5, 20)


def test_what_is_undefined_is_nan():
    assert np.isnan(score([], [])["rmse"])
    assert np.isnan(score([0.1] * 7, range(7))["r"])
