"""ARIMA of the order that is given, or of one identified on the training span."""

import warnings
from itertools import product

import numpy as np
from statsmodels.tsa.stattools import kpss

from stormscale.forecast.backtest.protocol import WINDOW, Array, Series, Setup, rolling_forecasts
from stormscale.forecast.models.arima.fitting import Arima, Likelihood, Order
from stormscale.forecast.models.registry import Options

MOST_P, MOST_Q = 12, 3
VALUES_PER_COEFFICIENT = 10


def forecast(series: Series, options: Options) -> Array:
    return rolling_forecasts(series, lambda setup: Arima(setup, choose_order(setup, options)))


def choose_order(setup: Setup, options: Options) -> Order:
    return Order(*options.order) if options.order else identify(setup)


def identify(setup: Setup) -> Order:
    """Difference, at most twice, until KPSS finds no trend; then take the p and q of least AICc.

    These are the criteria of Hyndman and Khandakar (Journal of Statistical Software, 2008).
    """
    training = setup.training_values[-WINDOW:]
    d = next((d for d in (0, 1) if not _trends(np.diff(training, d))), 2)
    n = np.isfinite(np.diff(training, d)).sum()

    def aicc(order: Order) -> float:
        likelihood, random, k = Likelihood(training, order), np.random.default_rng(0), order.p + order.q + 1
        fits = [likelihood.search(), *(likelihood.search(random) for _ in range(order.q))]
        return 2 * min(fit.loss for fit in fits) + 2 * k * n / max(n - k - 1, 1)

    orders = (Order(p, d, q) for p, q in product(range(MOST_P + 1), range(MOST_Q + 1)))
    return min((order for order in orders if (order.p + order.q) * VALUES_PER_COEFFICIENT <= n), key=aicc)


def _trends(values: Array) -> bool:
    measured = values[np.isfinite(values)]
    if not varies(measured):
        return False
    with warnings.catch_warnings(action="ignore"):  # Its table of p-values is short.
        test = kpss(measured, nlags=int(3 * len(measured) ** 0.5 / 13), result_object=True)
    return bool(test.pvalue < 0.05)


def varies(values: Array) -> bool:
    return len(values) >= 10 and bool(np.ptp(values) > 1e-9)
