import numpy as np
import pandas as pd
import pytest

from stormscale.forecast.backtest.protocol import Series, leads
from stormscale.forecast.models.blend import blend
from stormscale.forecast.models.uncertainty import exceedance, intervals


def gusts(steps=3000):
    return 20 + np.random.default_rng(0).normal(0, 2, steps)


@pytest.mark.parametrize("storm", ["saola", "nalgae", "wipha"])
def test_intervals_cover_nine_in_ten_of_each_measured_storm_and_its_windiest_part(data, storm):
    inside, windiest = [], []
    for path in sorted((data / "anemometers").glob(f"{storm}_*.csv")):
        series = Series.split(pd.read_csv(path)["mean"].to_numpy(), (3, 1, 6))
        forecasts = blend(series.values, 6)
        lower, upper = intervals(series.values, forecasts)
        inside += list(((lower <= series.observed) & (series.observed <= upper))[series.scored])
        windiest += list(forecasts[series.scored] >= np.quantile(forecasts[series.scored], 0.9))
    assert 0.87 <= np.mean(inside) <= 0.93
    assert np.mean(inside, where=windiest) >= 0.85


def test_a_poor_model_that_starts_late_gets_wide_intervals_from_its_first_origin():
    values, forecasts = gusts(), np.full((3000, 2), 12.0)
    forecasts[:1000] = np.nan
    lower, upper = intervals(values, forecasts)
    np.testing.assert_array_equal(np.isfinite(lower + upper), np.isfinite(forecasts))
    observed = leads(values, 2)
    assert ((lower <= observed) & (observed <= upper))[1000:-2].mean() == pytest.approx(0.9, abs=0.03)


def test_the_future_changes_no_earlier_interval():
    values, forecasts = gusts(600), np.full((600, 6), 20.0)
    altered = np.r_[values[:300], values[300:] * 2]
    before, after = (np.array(intervals(series, forecasts))[:, :300] for series in (values, altered))
    np.testing.assert_array_equal(before, after)


def test_a_stuck_spell_does_not_narrow_the_intervals():
    values = np.r_[gusts(300), np.full(600, 20.0), 20.5]
    lower, upper = intervals(values, np.full((len(values), 1), 20.0))
    assert (upper - lower)[-1] > 4  # Nine in ten of these gusts span 6.6 m/s.


@pytest.mark.parametrize("threshold", [22, 24, 26])
def test_each_step_of_a_gusty_wind_is_a_fresh_chance_to_reach_the_threshold(threshold):
    values, forecasts = gusts(), np.full((3000, 6), 20.0)
    probability = exceedance(forecasts, intervals(values, forecasts)[1], [threshold])[500:]
    expected = 1 - {22: 0.8413, 24: 0.97725, 26: 0.99865}[threshold] ** 6  # The normal distribution.
    assert probability.mean() == pytest.approx(expected, abs=0.09)


def test_the_probability_falls_smoothly_past_anything_measured_and_is_never_certain():
    forecasts = np.full((1, 6), 20.0)
    (probability,) = exceedance(forecasts, forecasts + 3, [1, 20, 24, 28, 32, 100])
    assert (np.diff(probability) < 0).all()
    assert 0.99 < probability[0] < 1
    assert 0 < probability[-1] < 0.001
