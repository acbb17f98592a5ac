import numpy as np
import pandas as pd
import pytest

from stormscale.forecast.backtest.protocol import Series
from stormscale.forecast.models.blend import blend
from stormscale.forecast.models.uncertainty import intervals
from stormscale.forecast.warning.live import Watch
from stormscale.forecast.warning.scores import brier_scores, episode_scores, score_warnings
from stormscale.forecast.warning.sensor import Collapses, Repeats, Spikes
from stormscale.forecast.warning.state import Alarm


def states(probabilities, values=(20.0, 19.0)):
    return list(Alarm(25, 1).extend(np.resize(values, len(probabilities)), np.array(probabilities)))


def test_a_warning_is_lifted_only_after_a_quarter_of_an_hour_of_quiet():
    assert states([0.2, 0.6] + [0.01] * 16) == [False] + [True] * 15 + [False] * 2


def test_a_wavering_probability_does_not_make_the_warning_flicker():
    assert all(states([0.6] + ([0.01] * 10 + [0.15]) * 10))


def test_a_dead_sensor_never_lifts_a_warning():
    assert all(states([0.6] + [0.01] * 10 + [np.nan] * 500 + [0.01] * 10))


def test_a_sensor_that_freezes_at_zero_lifts_no_warning_while_it_passes_for_calm():
    assert all(states([0.6] + [0.0] * 50, values=[30.0] + [0.0] * 50))


def test_a_measured_wind_at_the_threshold_warns_even_without_a_probability():
    assert states([np.nan], values=[25.0]) == [True]


def test_a_gusty_sensor_that_repeats_itself_is_stuck_within_ten_steps():
    values = np.r_[np.random.default_rng(0).normal(20, 2, 100).round(1), np.zeros(30), 18.0]
    stuck = np.isnan(Repeats().extend(values))
    assert stuck[110:130].all()
    assert not stuck[:100].any()
    assert not stuck[-1]


def test_no_measured_typhoon_record_looks_stuck_until_it_stands_for_an_hour(data):
    for path in (data / "anemometers").glob("*.csv"):
        values = pd.read_csv(path)["mean"].to_numpy()
        trusted = Repeats().extend(np.r_[values, np.full(60, values[-1])])
        np.testing.assert_array_equal(trusted[: len(values)], values)
        assert np.isnan(trusted[-1])


def test_no_healthy_record_looks_like_lost_cups_or_a_spike(data, example):
    for path in [*(data / "anemometers").glob("*.csv"), *(example / "anemometers").glob("*.csv")]:
        record = pd.read_csv(path, index_col="time", parse_dates=True).reindex(columns=["mean", "peak"])
        mean, peak = record.to_numpy().T
        minutes = (record.index[1] - record.index[0]).total_seconds() / 60
        assert not any(Collapses().extend(wind, minutes).any() for wind in (mean, peak)), path
        assert not Spikes().extend(peak, mean, minutes).any(), path


@pytest.mark.parametrize(("minutes", "first"), [(1, 1439), (10, 1439), (0.5, 2879)])
def test_cups_that_were_lost_before_the_record_begins_show_in_an_endless_calm(minutes, first):
    wind = np.r_[np.random.default_rng(0).uniform(0.5, 1.5, 2880), 6, 1]
    assert list(Collapses().extend(wind, minutes).nonzero()[0]) == list(range(first, 2880))


def test_a_long_gap_is_no_calm():
    assert not Collapses().extend(np.r_[np.full(3000, np.nan), 1.5, 1.2], 1).any()


def test_the_calm_of_an_eye_is_believed_and_a_fall_at_once_is_not_until_the_wind_returns():
    assert not Collapses().extend(np.geomspace(45, 2, 12), 1).any()
    assert list(Collapses().extend(np.array([30, 32, 31, 14, 1, 2, 1, 28, 27.0]), 1).nonzero()[0]) == [
        4,
        5,
        6,
    ]


@pytest.mark.parametrize(
    ("peaks", "means", "spikes"),
    [([7, 75, 7], [5, 5, 5], [1]), ([7, 45, 7], [5, 8, 5], []), ([7, 45, 46], [5, 5, 5], [1])],
    ids=["lone", "moves the mean", "lasts"],
)
def test_only_a_lone_peak_that_leaves_its_mean_unmoved_is_a_spike(peaks, means, spikes):
    assert list(Spikes().extend(np.array(peaks, float), np.array(means, float), 1).nonzero()[0]) == spikes


def test_a_step_at_a_time_gives_what_the_backtest_scores(example):
    record = pd.read_csv(example / "anemometers" / "2032-elm.csv")[300:]
    peak, mean = record["peak"].to_numpy(copy=True), record["mean"].to_numpy(copy=True)
    peak[50:55], peak[100:130], mean[200:210] = np.nan, 21.0, np.nan
    watch = Watch(6, [25, 35], 1)
    steps = [watch.extend(peak[[step]], mean[[step]]) for step in range(len(peak))]
    forecast, lower, upper, probability, warning, *_ = map(np.concatenate, zip(*steps, strict=True))

    np.testing.assert_allclose(forecast, blend(peak, 6, mean))
    np.testing.assert_allclose((lower, upper), intervals(peak, blend(peak, 6, mean)))
    whole = Watch(6, [25, 35], 1).extend(peak, mean)
    np.testing.assert_allclose(probability, whole.probability, atol=0.002)
    np.testing.assert_array_equal(warning, whole.warning)
    assert np.isnan(probability[np.r_[:9, 50:55, 115:130]]).all()


def test_episodes_are_counted_as_hits_misses_and_false_alarms():
    values, warning = np.full(300, 10.0), np.zeros(300, bool)
    values[[10, 100, 103, 110, 200]] = 30  # One before the test span, one in three gusts, and a last one.
    for start, end in [(5, 30), (96, 130), (150, 170), (200, 220), (295, 300)]:
        warning[start:end] = True
    scores = episode_scores(Series(values, 40, 50, 6, step_minutes=2), 25, warning)
    assert scores == dict(episodes=2, hits=1, misses=1, warnings=4, false_alarms=1, lead_minutes=8)  # noqa: C408


def test_the_brier_score_leaves_out_horizons_with_a_gap():
    series = Series(np.array([10, 10, 30, 10, 10, np.nan, 10]), 0, 1, horizons=2)
    scores = brier_scores(series, 25, np.array([0.5, 0.9, 0.2, 1, 1, 1, 1]))
    expected = {"brier": (0.25 + 0.01 + 0.04) / 3, "brier_persistence": 1, "brier_climatology": 2 / 9, "n": 3}
    assert scores == pytest.approx(expected)


def test_the_warning_comes_ahead_of_a_measured_storm_and_beats_persistence(data):
    records = [pd.read_csv(path)["mean"].to_numpy() for path in (data / "anemometers").glob("saola_*.csv")]
    tables = pd.concat(score_warnings(Series.split(values, (3, 1, 6)), [20, 25, 80]) for values in records)
    total = tables.sum()
    assert total.hits > 0.8 * total.episodes > 0
    assert total.brier < 0.8 * total.brier_persistence
    assert not tables[tables.threshold == 80][["episodes", "warnings"]].to_numpy().any()
