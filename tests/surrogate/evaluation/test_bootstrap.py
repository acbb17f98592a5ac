import numpy as np
import pytest
from scipy import stats

from stormscale.surrogate.evaluation.bootstrap import bootstrap


def mean(totals):
    return {"mean": totals[0] / totals[1]}


def test_the_interval_is_scipys_for_resampled_storms():
    storms = np.random.default_rng(0).normal(5, 1, 30)
    expected = stats.bootstrap([storms], np.mean, method="percentile", rng=0).confidence_interval

    scores = bootstrap([(48 * storm, 48) for storm in storms], mean)

    assert scores["mean"] == pytest.approx(storms.mean())
    assert (scores["mean_lower"], scores["mean_upper"]) == pytest.approx(expected, abs=0.04)


def test_one_storm_gives_no_interval():
    assert list(bootstrap([(6, 3)], mean).values()) == pytest.approx([2, np.nan, np.nan], nan_ok=True)
