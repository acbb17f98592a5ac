import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import GammaRegressor, LinearRegression, MultiTaskLasso

from stormscale.forecast.backtest.protocol import Series
from stormscale.forecast.models.registry import Options
from stormscale.forecast.models.regressors import forecast

WAVE = Series.split(12 + 5 * np.sin(np.arange(150) / 4), horizons=3)


@pytest.mark.parametrize(
    ("regressor", "error"),
    [(LinearRegression(), 1e-6), (MultiTaskLasso(0.01), 0.5), (GammaRegressor(alpha=1e-3), 1)],
)
def test_a_linear_regressor_continues_a_wave_whatever_targets_it_needs(regressor, error):
    assert np.abs(forecast(regressor, WAVE, Options()) - WAVE.observed)[WAVE.scored].mean() < error


def test_a_random_regressor_gives_the_same_forecasts_twice():
    np.testing.assert_array_equal(*(forecast(ExtraTreesRegressor(2), WAVE, Options()) for _ in range(2)))


def test_after_a_gap_longer_than_the_window_the_forecast_is_persistence():
    values = np.r_[np.random.default_rng(0).uniform(5, 9, 2000), np.full(1500, np.nan), np.arange(10.0)]
    assert forecast(LinearRegression(), Series.split(values, (1, 1, 2), 2), Options())[-3].tolist() == [7, 7]
