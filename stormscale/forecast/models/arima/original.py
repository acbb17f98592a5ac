"""statsmodels' ARIMA with the order of ours, fitted afresh at every origin."""

import warnings

import numpy as np
from statsmodels.tsa.arima.model import ARIMA

from stormscale.forecast.backtest.protocol import WINDOW, Array, Past, Series, rolling_forecasts
from stormscale.forecast.models.arima.model import choose_order
from stormscale.forecast.models.registry import Options


def forecast(series: Series, options: Options) -> Array:
    """Where a fit fails, as it does now and then, the forecast is that of persistence."""
    order = choose_order(series.setup, options)

    def refit(past: Past) -> Array:
        try:
            ahead = ARIMA(past[-WINDOW:], order=order).fit(cov_type="none").forecast(series.horizons)
        except np.linalg.LinAlgError:
            ahead = np.nan
        return np.where(np.isfinite(ahead), ahead, past[-1])

    with warnings.catch_warnings(action="ignore"):  # Most fits warn of their starting values.
        return rolling_forecasts(series, lambda setup: refit)
