import numpy as np
import pytest
from scipy.stats import genpareto

from stormscale.site.return_levels import Peaks, widened

PERIODS = np.array([2, 10, 50, 100])


def catalogues(years, shape, number, rate=3):
    """Independent catalogues as places, and their true levels."""
    random, tail = np.random.default_rng(1), genpareto(shape, 15, 8)
    year = np.repeat(np.arange(years), 12)
    speed = tail.rvs((len(year), number), random_state=random)
    return Peaks(speed * (random.random(speed.shape) < rate / 12), year, years), tail.isf(1 / rate / PERIODS)


@pytest.mark.parametrize("shape", [-0.3, -0.1, 0.05])
def test_a_known_tail_is_recovered(shape):
    peaks, truth = catalogues(3000, shape, 8)
    assert peaks.fitted(PERIODS)[0].mean(axis=1) == pytest.approx(truth, rel=0.015)
    assert peaks.empirical(PERIODS).mean(axis=1) == pytest.approx(truth, rel=0.03)


def test_intervals_of_short_histories_hold_the_truth():
    peaks, truth = catalogues(70, -0.15, 300)
    _, lower, upper = peaks.fitted(PERIODS)
    covered = ((lower < truth[:, None]) & (truth[:, None] < upper)).mean(axis=1)
    assert ((covered > 0.85) & (covered < 0.95)).all(), covered


def test_copies_of_a_storm_do_not_narrow_the_interval():
    peaks, _ = catalogues(64, -0.15, 3)
    copied = Peaks(np.tile(peaks.speed, (10, 1)), np.tile(peaks.year, 10), 64, 10)
    assert copied.fitted(PERIODS) == pytest.approx(peaks.fitted(PERIODS))


def test_a_lasting_error_widens_the_interval_and_leaves_the_level():
    assert widened(np.array([40, 37, 45]), 36, 52).tolist() == [40, 35, 53]


def test_years_without_a_storm_count():
    peaks = Peaks(np.array([[10.0], [40], [30], [20]]), np.arange(4), 20)
    levels = peaks.empirical([2, 5, 10, 20, 50]).ravel()
    assert levels == pytest.approx([0, 10, 30, 40, np.nan], nan_ok=True)


def test_a_place_that_no_storm_reaches_has_no_wind():
    assert Peaks(np.zeros((30, 1)), np.arange(30), 30).fitted([10, 50]) == pytest.approx(0, abs=1e-6)


def test_the_share_is_of_the_storms_that_reach_the_level():
    speed = np.arange(1.0, 101)[:, None]
    share = Peaks(speed, np.arange(100), 100).share(speed > 95, np.array([[81], [200]]))
    assert share.ravel() == pytest.approx([5 / 20, 5 / 10])
