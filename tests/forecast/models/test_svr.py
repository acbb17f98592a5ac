import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVR

from stormscale.forecast.backtest.protocol import Series, rolling_forecasts
from stormscale.forecast.models.registry import MODELS, Options
from stormscale.forecast.models.svr import fitting as svr


def scikit_learn(series, origin, horizon):
    training = series.values[: series.validation]
    mean, spread = np.nanmean(training), np.nanstd(training)
    past = (pd.Series(series.values[: origin + 1]) - mean) / spread
    inputs = pd.concat([past.ffill().shift(lag) for lag in range(6)], axis=1)[past.notna()]
    rows = inputs.assign(target=past.shift(-horizon)).loc[origin + 1 - svr.WINDOW :].dropna().to_numpy()
    machine = SVR(C=svr.COST, gamma=svr.GAMMA, epsilon=svr.tube_width(series.setup), tol=1e-5)
    return mean + spread * machine.fit(rows[:, :6], rows[:, 6]).predict(inputs.to_numpy()[-1:])[0]


def assert_agreement(series, origins):
    forecasts = rolling_forecasts(series, svr.Svr)
    for index, origin in enumerate(origins):
        horizon = 1 + index % 6
        assert forecasts[origin, horizon - 1] == pytest.approx(
            scikit_learn(series, origin, horizon), abs=0.02
        )


@pytest.mark.parametrize(("name", "quantity"), [("saola_pengchau", "mean"), ("wipha_waglan", "peak")])
def test_forecasts_agree_with_scikit_learn_through_the_storms_peak(data, name, quantity):
    values = pd.read_csv(data / "anemometers" / f"{name}.csv")[quantity].to_numpy()
    series = Series.split(values, (3, 1, 6))
    assert_agreement(series, [*series.origins[:: len(series.origins) // 6], np.nanargmax(values)])


def test_svr_sklearn_gives_the_forecasts_of_svr(example):
    values = pd.read_csv(example / "anemometers" / "2032-elm.csv")["peak"].to_numpy(copy=True)[:90]
    values[[20, 75]] = np.nan
    batch = [Series.split(values, horizons=2)]
    ours, original = (MODELS[name].forecast(batch, Options()) for name in ("svr", "svr-sklearn"))
    np.testing.assert_allclose(original, ours, atol=0.02)


def test_forecasts_agree_with_scikit_learn_as_the_window_slides_over_gaps(example, monkeypatch):
    monkeypatch.setattr(svr, "WINDOW", 100)
    values = pd.read_csv(example / "anemometers" / "2032-elm.csv")["peak"].to_numpy(copy=True)
    values[[250, 300, 301, 640]] = values[400:530] = np.nan
    assert_agreement(Series.split(values, (3, 1, 6)), [215, 251, 302, 399, 570, 600, 641, 718])
