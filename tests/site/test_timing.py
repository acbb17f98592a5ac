import numpy as np
import pandas as pd

from stormscale.site.timing import exceedance, quantile

TIMES = pd.date_range("2030-08-01", periods=24, freq="h", unit="ns").to_numpy()


def test_onset_and_end_are_those_of_the_series_that_pass():
    series = np.zeros((20, 24, 2))
    for start in range(10):
        series[start, start + 1 : start + 12, 0] = 30

    found = exceedance(series, np.ones((20, 2), bool), TIMES, 25)

    names = "earliest_onset", "likely_onset", "likely_end", "latest_end"
    assert found["probability"].tolist() == [0.5, 0]
    assert found["hourly_probability"][3].tolist() == [0.15, 0]
    assert [pd.Timestamp(found[name][0]).hour for name in names] == [1, 5, 15, 19]
    assert all(np.isnat(found[name][1]) for name in names)


def test_quantiles_are_numpys():
    values = np.random.default_rng(0).normal(size=(40, 3, 2))
    values[values > 1] = np.nan
    expected = np.nanquantile(values, [0.05, 0.5, 0.95], axis=0, method="inverted_cdf")
    np.testing.assert_array_equal(quantile(values, [0.05, 0.5, 0.95]), expected)
