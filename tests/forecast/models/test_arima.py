import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.arima.model import ARIMA

from stormscale.forecast.backtest.protocol import WINDOW, Series, rolling_forecasts
from stormscale.forecast.models.arima import arma
from stormscale.forecast.models.arima.fitting import Arima, Likelihood, Order
from stormscale.forecast.models.registry import MODELS, Options

pytestmark = pytest.mark.filterwarnings("ignore::Warning:statsmodels")

WIND = (
    15 + np.random.default_rng(0).normal(size=3000).cumsum() / 5 + np.random.default_rng(1).normal(size=3000)
)


def kalman(values, order, angles):
    p, _, q = order
    ar, ma = arma.polynomial(angles[:p], p)[1 : p + 1], arma.polynomial(angles[p:], q)[1 : q + 1]
    return ARIMA(values, order=order, trend="n", concentrate_scale=True).filter(
        np.r_[-ar, ma], cov_type="none"
    )


@pytest.mark.parametrize("order", [(6, 1, 2), (1, 1, 3), (0, 1, 1), (2, 0, 0), (0, 1, 0), (1, 2, 1)])
@pytest.mark.parametrize("length", [6, 300])
def test_likelihood_and_forecast_are_those_of_statsmodels_kalman_filter(order, length):
    likelihood = Likelihood(WIND[:length], Order(*order))
    angles = np.random.default_rng(2).uniform(-1, 1, order[0] + order[2])
    expected = kalman(WIND[:length] - likelihood.level, order, angles)
    assert -likelihood.negative_log_likelihood(angles) == pytest.approx(expected.llf, abs=5e-3)
    np.testing.assert_allclose(
        likelihood.forecast(angles, 6), expected.forecast(6) + likelihood.level, atol=2e-3
    )


def test_warm_started_fits_are_as_likely_as_statsmodels_own(data):
    shortfalls = []
    for name, every in ("saola_waglan", 60), ("wipha_cheungchau", 8), ("wipha_waglan", 8):
        series = Series.split(pd.read_csv(data / "anemometers" / f"{name}.csv")["mean"].to_numpy())
        arima = Arima(series.setup)
        for origin in series.origins:
            arima(series.past(origin))
            if origin >= series.test and origin % every == 0:
                fitted = ARIMA(series.past(origin), order=(6, 1, 2)).fit(cov_type="none")
                shortfalls.append(fitted.llf + arima.optima[0].loss)
    assert len(shortfalls) >= 10
    assert max(shortfalls) < 0.1


def test_arima_statsmodels_gives_the_forecasts_of_arima():
    batch, options = [Series.split(WIND[:60], (8, 1, 1), horizons=2)], Options(order=(2, 1, 0))
    ours, original = (MODELS[name].forecast(batch, options) for name in ("arima", "arima-statsmodels"))
    np.testing.assert_allclose(original, ours, atol=0.05)


def test_a_jump_across_a_gap_is_no_change_of_wind():
    gapped = np.r_[WIND[:200], np.full(30, np.nan), WIND[200:260]]
    raised = gapped + 20 * (np.arange(len(gapped)) > 200)
    setup = Series.split(gapped).setup
    np.testing.assert_allclose(Arima(setup)(raised), Arima(setup)(gapped) + 20, atol=0.02)


def test_the_first_value_after_a_gap_is_forecast_to_persist():
    past = np.r_[WIND[:200], np.nan, 31.0]
    np.testing.assert_allclose(Arima(Series.split(past).setup)(past), 31.0)


def test_values_older_than_the_window_play_no_part():
    changed = np.r_[WIND[:-WINDOW] * 3, WIND[-WINDOW:]]
    setup = Series.split(WIND).setup
    np.testing.assert_array_equal(Arima(setup)(changed), Arima(setup)(WIND))


@pytest.mark.parametrize(
    "values",
    [
        np.arange(100.0),
        np.tile([4.0, 6.0], 50),
        np.r_[WIND[:30], np.zeros(170)],
        np.where(np.arange(200) % 2, WIND[:200], np.nan),
    ],
    ids=["ramp", "zigzag", "stuck", "every other value"],
)
def test_a_degenerate_series_gets_sane_forecasts(values):
    series = Series.split(values)
    errors = (rolling_forecasts(series, Arima) - series.observed)[series.scored]
    assert np.abs(errors).max() < 6
