import numpy as np
import pandas as pd
import pytest

from stormscale.readers.anemometers.samples import to_minutes


def samples(seconds=180, rate=10, noise=0.0):
    times = pd.Timestamp("2030-08-01 12:00") + pd.to_timedelta(np.arange(seconds * rate) / rate, "s")
    speed = 20 + np.random.default_rng(0).normal(0, noise, len(times))
    return pd.DataFrame({"speed": speed, "flag": 0.0}, times.round("ms"))


def test_turbulence_gives_the_plain_mean_and_highest_three_second_mean():
    raw = samples(noise=2)
    speed, minutes = raw["speed"].to_numpy(), to_minutes(raw)
    assert list(minutes.index.strftime("%H:%M")) == ["12:01", "12:02", "12:03"]
    np.testing.assert_allclose(minutes["mean"], speed.reshape(3, 600).mean(axis=1))
    gusts = np.convolve(speed, np.ones(30) / 30)[:1800].reshape(3, 600)
    np.testing.assert_allclose(minutes["peak"][1:], gusts.max(axis=1)[1:])


@pytest.mark.parametrize("rate", [1, 4, 10, 20])
def test_spikes_and_flagged_samples_go_and_a_real_gust_stays(rate):
    raw = samples(rate=rate)
    raw.iloc[10 * rate : 10 * rate + max(rate // 3, 1), 0] = 70
    raw.iloc[30 * rate : 40 * rate] = 55, 1
    raw.iloc[90 * rate : 93 * rate, 0] = 45
    np.testing.assert_allclose(to_minutes(raw), [[20, 20], [20 + 25 * 3 / 60, 45], [20, 20]])


def test_an_unfinished_minute_is_left_off():
    assert len(to_minutes(samples(seconds=175))) == 2
    assert to_minutes(samples(seconds=50)).empty
    assert to_minutes(samples()[:1]).empty


def test_a_mostly_invalid_or_absent_minute_is_a_gap():
    raw = samples(seconds=240)
    raw.iloc[:200, 0] = np.nan
    raw.iloc[600:950, 1] = 1
    minutes = to_minutes(raw.drop(raw.index[1200:1800]))
    np.testing.assert_array_equal(minutes["mean"], [20, np.nan, np.nan, 20])


def test_samples_that_are_all_flagged_give_gaps():
    assert to_minutes(samples().assign(flag=1)).isna().to_numpy().tolist() == [[True, True]] * 3


def test_stamps_in_whole_seconds_give_the_same_minutes():
    raw = samples(noise=2)
    pd.testing.assert_frame_equal(to_minutes(raw.set_axis(raw.index.floor("s"))), to_minutes(raw))
