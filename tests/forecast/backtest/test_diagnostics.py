import numpy as np
import pytest
from scipy.signal import lfilter

from stormscale.forecast.backtest.diagnostics import diagnose
from stormscale.forecast.backtest.protocol import Series
from stormscale.forecast.models.arima.fitting import Order
from stormscale.forecast.models.arima.model import identify

SHOCKS = np.random.default_rng(3).normal(size=720)


def setup_of(values):
    return Series.split(40 + values).setup


@pytest.mark.parametrize(
    ("ma", "ar", "order"),
    [([1, -0.5], [1], (0, 1, 1)), ([1], [1, -0.5, 0.4], (2, 1, 0)), ([1], [1, -0.6], (1, 0, 0))],
)
def test_the_order_of_a_known_process_is_identified(ma, ar, order):
    process = lfilter(ma, ar, SHOCKS)
    assert identify(setup_of(process.cumsum() if order[1] else process)) == order


def test_an_integrated_process_shows_the_textbook_signs():
    tables = diagnose(setup_of(lfilter([1], [1, -0.6], SHOCKS).cumsum()), Order(1, 1, 0))
    assert tables["stationarity"].stationary.tolist() == [False, True]
    assert tables["stationarity"].critical_value.tolist() == pytest.approx(
        [-2.868] * 2, abs=1e-3
    )  # The paper's.
    differences = tables["correlations"].query("of == 'differences'")
    assert differences.acf[:2].tolist() == pytest.approx([0.6, 0.36], abs=0.1)
    assert differences.pacf[:2].tolist() == pytest.approx([0.6, 0], abs=0.1)
    np.testing.assert_allclose(tables["residuals"].residual, SHOCKS[tables["residuals"].step], atol=0.3)
    assert tables["residual_checks"].ljung_box_p.item() > 0.05


def test_too_low_an_order_fails_the_residual_check():
    tables = diagnose(setup_of(lfilter([1], [1, -0.6], SHOCKS).cumsum()), Order(0, 1, 0))
    assert tables["residual_checks"].ljung_box_p.item() < 1e-6


@pytest.mark.parametrize("values", [np.arange(100.0), np.where(np.arange(720) % 2, SHOCKS, np.nan)])
def test_differences_that_are_constant_or_missing_are_not_called_stationary(values):
    setup = setup_of(values)
    tests = diagnose(setup, identify(setup))["stationarity"]
    assert np.isnan(tests.statistic[1])
    assert not tests.stationary[1]
