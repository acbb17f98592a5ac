import numpy as np
import pytest

from stormscale.forecast.backtest.protocol import (
    LAGS,
    WARM_UP,
    WINDOW,
    Series,
    forward_fill,
    lags,
    rolling_forecasts,
)

nan = np.nan


def test_the_papers_720_minutes_split_into_432_144_and_144():
    series = Series.split(np.arange(720.0))
    assert (series.validation, series.test) == (432, 576)
    assert series.scored.sum(axis=0).tolist() == [144] * 6


def test_a_model_is_shown_nothing_past_its_origin():
    series, latest = Series.split(np.arange(100.0)), []

    def start(setup):
        latest.append(setup.known[-1])
        return lambda past: np.full(6, past[-1])

    forecasts = rolling_forecasts(series, start)
    first_scored = np.flatnonzero(series.scored.any(axis=1))[0]
    assert latest == [first_scored] == [80 - 6]
    np.testing.assert_array_equal(forecasts[series.origins, 0], series.origins)


def test_gaps_are_filled_from_the_past_alone():
    np.testing.assert_array_equal(forward_fill(np.array([nan, 1, nan, nan, 9])), [nan, 1, 1, 1, 9])
    windows = lags(np.array([1, 2, 3, nan, 5, 6, nan]))
    np.testing.assert_array_equal(windows[5], [1, 2, 3, 3, 5, 6])
    assert np.isnan(windows[6]).all()


def test_a_gap_is_neither_a_target_nor_an_origin():
    values = np.arange(100.0)
    values[90] = nan
    series = Series.split(values)
    assert 90 not in series.origins
    assert np.flatnonzero(series.scored[:, 2]).tolist() == [t for t in range(77, 97) if t not in (87, 90)]


def test_validation_targets_never_train_and_training_targets_never_validate():
    training, validation = Series.split(np.arange(100.0)).setup.examples()
    assert np.nanmax(training) == 59
    assert (np.nanmin(validation[:, LAGS:]), np.nanmax(validation)) == (60, 74)


def test_a_long_record_has_no_more_examples_or_warm_up_than_the_bounds():
    series = Series.split(np.arange(20_000.0))
    assert [len(rows) for rows in series.setup.examples()] == [WINDOW, WINDOW]
    assert len(series.origins) == WARM_UP + 4000 + 5


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (np.array([3.0]), "too short"),
        (np.arange(30.0), "too short"),
        (np.r_[np.full(85, nan), np.arange(15.0)], "training span"),
        (np.r_[np.arange(80.0), np.full(20, nan)], "test span"),
        (np.full(200, 7.5), "constant, at 7.5 m/s"),
    ],
)
def test_a_series_that_cannot_be_benchmarked_says_why(values, reason):
    assert reason in Series.split(values).flaw()
