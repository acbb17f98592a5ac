"""The checks of Box and Jenkins on the training span: stationarity, correlations and residuals."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.stats.stattools import jarque_bera
from statsmodels.tsa.stattools import acf, adfuller, pacf

from stormscale.forecast.backtest.protocol import LAGS, WINDOW, Array, Setup
from stormscale.forecast.models.arima.fitting import Arima, Likelihood, Order
from stormscale.forecast.models.arima.model import varies

MOST_LAGS = 20


def dickey_fuller(values: Array) -> dict[str, Any]:
    """The augmented test with a constant, lags chosen by AIC. `stationary`: a unit root is rejected at 5%."""
    measured = values[np.isfinite(values)]
    statistic = p_value = critical = np.nan
    if varies(measured):
        # A series that barely moves makes singular regressions.
        with warnings.catch_warnings(action="ignore"):
            test = adfuller(measured, result_object=True)
        statistic, p_value, critical = test.statistic, test.pvalue, test.critical_values["5%"]
    return {
        "statistic": statistic,
        "critical_value": critical,
        "p_value": p_value,
        "stationary": bool(statistic < critical),
    }


def correlations(values: Array) -> pd.DataFrame:
    """ACF and PACF by lag, and the half-width 1.96 / √n of the band that holds 95% of white noise's."""
    measured = values[np.isfinite(values)]
    if not varies(measured):
        return pd.DataFrame()
    most = min(MOST_LAGS, len(measured) // 2 - 1)
    both = {"acf": acf(measured, nlags=most)[1:], "pacf": pacf(measured, most, "ldb")[1:]}
    return pd.DataFrame({"lag": np.arange(1, most + 1), **both, "band": 1.96 / np.sqrt(len(measured))})


def residuals(training: Array, setup: Setup, order: Order) -> Array:
    """The one-step errors, measured minus forecast, of the ARIMA fitted to all of `training`."""
    arima = Arima(setup, order)
    arima(training)
    likelihood, errors = Likelihood(training, order), np.full(len(training), np.nan)
    for step in np.flatnonzero(np.isfinite(np.diff(training)))[LAGS:] + 1:
        errors[step] = training[step] - likelihood.forecast(arima.optima[0].angles, 1, step)[0]
    return errors


def check_residuals(errors: Array, order: Order) -> dict[str, Any]:
    """A small Ljung-Box p-value says that the residuals are correlated; a small Jarque-Bera, not normal."""
    measured = pd.Series(errors).dropna()
    checks = {"n": len(measured), "mean": measured.mean(), "std": measured.std()}
    if varies(measured.to_numpy()):
        most = min(MOST_LAGS, len(measured) - 1)
        checks["ljung_box_p"] = acorr_ljungbox(measured, [most], model_df=order.p + order.q).lb_pvalue.item()
        checks["jarque_bera_p"] = jarque_bera(measured)[1]
    return order._asdict() | checks


def diagnose(setup: Setup, order: Order) -> dict[str, pd.DataFrame]:
    """All the checks, as tables. `step` counts from the start of the series."""
    steps = np.arange(len(setup.training_values))[-WINDOW:]
    training = setup.known[steps]
    errors = residuals(training, setup, order)
    tests = [{"differences": d} | dickey_fuller(np.diff(training, d)) for d in (0, 1)]
    correlated = {"differences": np.diff(training), "residuals": errors}
    return {
        "stationarity": pd.DataFrame(tests),
        "correlations": pd.concat(correlations(series).assign(of=of) for of, series in correlated.items()),
        "residuals": pd.DataFrame({"step": steps, "residual": errors}).dropna(),
        "residual_checks": pd.DataFrame([check_residuals(errors, order)]),
    }
