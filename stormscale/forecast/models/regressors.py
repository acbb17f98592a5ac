"""Any scikit-learn regressor as a forecast model: one copy for each horizon, on the last six values."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from stormscale.errors import InputError
from stormscale.forecast.backtest.protocol import FEWEST_EXAMPLES, WINDOW, Array, Series, lags, leads
from stormscale.forecast.models.registry import Options


def forecast(regressor: Any, series: Series, options: Options, renewal: float = 0.1) -> Array:
    """Fit again whenever the share `renewal` of the window is new. Too few examples give persistence."""
    setup, origins, tags = series.setup, series.origins, get_tags(regressor).target_tags
    unseeded = [
        key for key, value in regressor.get_params().items() if "random_state" in key and value is None
    ]
    regressor = clone(regressor).set_params(**dict.fromkeys(unseeded, 0))
    inputs, forecasts = lags(setup.standardise(series.values)), np.full(series.observed.shape, np.nan)

    def predict(examples: Array, wind: Array, rows: Array) -> Array:
        targets = np.maximum(wind, 0.01) if tags.positive_only else setup.standardise(wind)
        try:
            fitted = clone(regressor).fit(examples, targets if tags.single_output else targets[:, None])
            predicted = np.asarray_chkfinite(fitted.predict(rows), float).reshape(len(rows))
        except Exception as error:
            raise InputError(f"{regressor} cannot forecast the wind from its last values: {error}") from error
        return predicted if tags.positive_only else setup.restore(predicted)

    while len(origins):
        past = series.past(first := origins[0])[-WINDOW:]
        served, origins = np.split(origins, [origins.searchsorted(first + renewal * len(past), "right")])
        examples, forecasts[served] = inputs[: first + 1][-WINDOW:], series.values[served, None]
        for column, wind in enumerate(leads(past, series.horizons).T):
            if (usable := np.isfinite(wind + examples[:, 0])).sum() >= FEWEST_EXAMPLES["training"]:
                forecasts[served, column] = predict(examples[usable], wind[usable], inputs[served])
    return forecasts
