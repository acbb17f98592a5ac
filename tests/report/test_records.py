import numpy as np
import pandas as pd
import pytest

from stormscale.report.colours import style
from stormscale.report.records import drawn_forecasts


def test_the_excerpt_of_a_long_test_span_keeps_its_peak_and_the_spread_of_its_errors():
    observed = np.where(np.arange(50_000) == 30_000, 40.0, 10.0)
    forecast = observed + np.random.default_rng(0).normal(0.5, 2, len(observed))
    labels = {"quantity": "mean", "model": "svr", "horizon": 1}
    drawn = drawn_forecasts(pd.DataFrame({**labels, "observed": observed, "forecast": forecast}))
    assert drawn.index[drawn.near_peak].tolist() == list(range(28_500, 31_500))
    errors = (drawn.forecast - drawn.observed)[drawn.error_quantile]
    assert (len(errors), errors.mean(), errors.std()) == pytest.approx((5000, 0.5, 2), abs=0.02)


def test_unknown_models_get_colours_of_their_own_and_labels_without_tags():
    names = ["svr", "svr-sklearn", "arima-statsmodels", "sklearn.linear_model:Ridge", "Ridge()", "<b>mine"]
    assert len({style(name).colour for name in names}) == len(names)
    assert style("<b>mine").label == "‹b›mine"
