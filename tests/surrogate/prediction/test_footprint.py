import numpy as np
import pytest

from stormscale.surrogate.model import Wind
from stormscale.surrogate.prediction.footprint import footprint


def westerlies(*members, threshold=20, finished=None):
    speed = np.array(members, np.float32)[..., None]
    finished = np.array(finished or [True] * len(members))
    arrays = footprint(Wind(speed, speed, 0 * speed, speed - 1, speed + 2), finished, [threshold])
    return {name: values.squeeze().tolist() for name, values in arrays.items()}


def test_the_footprint_counts_hours_strictly_above_the_threshold():
    found = westerlies([10, 20, 31, 21])

    assert (found["peak_wind_speed"], found["hours_above_threshold"]) == (31, 2)


def test_members_that_peak_at_different_hours_keep_their_peaks():
    found = westerlies([30, 10], [10, 30], [10, 12], [10, 12])

    assert found["wind_speed"] == [15, 16]
    assert found["hourly_exceedance_probability"] == [0.25, 0.25]
    assert found["exceedance_probability"] == 0.5
    assert found["peak_wind_speed"] == 21
    assert found["hours_above_threshold"] == 0.5


def test_a_member_that_ends_early_is_not_taken_for_calm():
    found = westerlies([10, 30], [20, np.nan], threshold=25, finished=[True, False])

    assert found["wind_speed"] == [15, 30]
    assert found["hourly_exceedance_probability"] == [0, 1]
    assert (found["peak_wind_speed"], found["exceedance_probability"]) == (30, 1)
    assert westerlies([10, 30], [40, np.nan], finished=[True, False])["peak_wind_speed"] == 35


def test_identical_members_give_what_one_gives():
    found = westerlies(*[[12.3, 33.3]] * 3)

    for name, values in westerlies([12.3, 33.3]).items():
        np.testing.assert_allclose(found[name], values, atol=1e-5)


def test_an_ensembles_interval_covers_its_spread_and_the_models_error():
    random = np.random.default_rng(0)
    speeds = random.normal(30, 4, (2000, 1, 1))
    wind = Wind(speeds, speeds, speeds, speeds - 1.645 * 3, speeds + 1.645 * 3)
    found, truth = footprint(wind, np.ones(2000, bool), [20]), random.normal(speeds, 3)
    inside = (found["wind_speed_lower"] < truth) & (truth < found["wind_speed_upper"])
    assert inside.mean() == pytest.approx(0.9, abs=0.02)
