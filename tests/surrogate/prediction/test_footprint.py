import numpy as np
import pytest

from stormscale.surrogate.model import Wind
from stormscale.surrogate.prediction.footprint import ensemble, footprint


def westerly(*speeds):
    speed = np.array(speeds, np.float32)[:, None]
    return Wind(speed, speed, 0 * speed, speed - 1, speed + 2)


def batch(*members):
    return Wind(*np.stack([list(vars(wind).values()) for wind in members], axis=1))


def test_the_footprint_counts_hours_strictly_above_the_threshold():
    arrays = footprint(westerly(10, 20, 31, 21), threshold=20)

    assert (arrays["peak_wind_speed"], arrays["hours_above_threshold"]) == ([31], [2])


def test_members_that_peak_at_different_hours_keep_their_peaks():
    members = [westerly(30, 10), westerly(10, 30), westerly(10, 12), westerly(10, 12)]

    arrays = ensemble([batch(*members[:3]), batch(members[3])], threshold=20)

    assert arrays["wind_speed"].ravel().tolist() == [15, 16]
    assert arrays["hourly_exceedance_probability"].ravel().tolist() == [0.25, 0.25]
    assert arrays["exceedance_probability"] == [0.5]
    assert arrays["peak_wind_speed"] == [21]
    assert arrays["hours_above_threshold"] == [0.5]


def test_a_member_that_ends_early_is_not_taken_for_calm():
    arrays = ensemble([batch(westerly(10, 30), westerly(20, np.nan))], threshold=25)

    assert arrays["wind_speed"].ravel().tolist() == [15, 30]
    assert arrays["hourly_exceedance_probability"].ravel().tolist() == [0, 1]


def test_identical_members_give_what_one_gives():
    wind = westerly(12.3, 33.3)
    arrays = ensemble([batch(wind)] * 3, threshold=20)

    for name, values in footprint(wind, threshold=20).items():
        np.testing.assert_allclose(arrays[name], values, atol=1e-5)


def test_an_ensembles_interval_covers_its_spread_and_the_models_error():
    random = np.random.default_rng(0)
    speeds = random.normal(30, 4, (2000, 1, 1))
    arrays = ensemble([Wind(speeds, speeds, speeds, speeds - 1.645 * 3, speeds + 1.645 * 3)], threshold=20)
    truth = random.normal(speeds, 3)
    assert np.mean(
        (arrays["wind_speed_lower"] < truth) & (truth < arrays["wind_speed_upper"])
    ) == pytest.approx(0.9, abs=0.02)
