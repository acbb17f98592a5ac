import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.arima_process import arma_acovf

from stormscale.forecast.backtest.protocol import Series
from stormscale.forecast.models.blend import blend
from stormscale.forecast.models.experts import Regime
from stormscale.forecast.models.streams import Changes, ExponentialMean


def wind(steps=900, seed=0):
    """A slow swell with gusts on top."""
    return 20 + 8 * np.sin(np.arange(steps) / 200) + np.random.default_rng(seed).normal(0, 1.5, steps)


def against_persistence(values, companion=None):
    """The ratio of the two MAEs at each horizon, on the last six tenths."""
    series = Series.split(values, (3, 1, 6))
    errors = [np.abs(said - series.observed) for said in (blend(values, 6, companion), values[:, None])]
    ours, theirs = (np.mean(error, axis=0, where=series.scored) for error in errors)
    return ours / theirs


@pytest.mark.parametrize("storm", ["saola", "nalgae", "wipha"])
def test_blend_beats_persistence_at_every_horizon_of_each_measured_storm(data, storm):
    ratios = []
    for path in sorted((data / "anemometers").glob(f"{storm}_*.csv")):
        record = pd.read_csv(path).dropna(axis=1, how="all")
        for ours, other in [("mean", "peak"), ("peak", "mean")]:
            if ours in record:
                companion = record[other].to_numpy() if other in record else None
                ratios.append(against_persistence(record[ours].to_numpy(), companion))
    assert (np.log(ratios).mean(axis=0) < 0).all()


def test_blend_comes_close_to_the_best_possible_on_uncorrelated_gusts():
    # Persistence has the error of two gusts, and a perfect forecast of the swell has that of one.
    assert against_persistence(wind()).max() < 1.1 / np.sqrt(2)


def test_blend_falls_back_on_persistence_for_a_running_maximum():
    assert against_persistence(pd.Series(wind()).rolling(10, min_periods=1).max().to_numpy())[0] < 1.01


def test_a_less_noisy_companion_improves_the_forecast():
    random = np.random.default_rng(1)
    mean = 20 * np.exp(np.cumsum(random.normal(0, 0.02, 900)))
    peak = 1.3 * mean * np.exp(random.normal(0, 0.05, 900))
    assert against_persistence(peak, mean)[0] < 0.98 * against_persistence(peak)[0]


def test_the_future_changes_no_earlier_forecast():
    values, companion = wind(), wind(seed=1)
    values[[100, 298, 299]] = np.nan
    altered = [np.r_[series[:300], series[300:] * 2] for series in (values, companion)]
    np.testing.assert_array_equal(blend(values, 6, companion)[:300], blend(altered[0], 6, altered[1])[:300])


def test_forecasts_exist_exactly_where_the_origin_was_measured():
    values = np.r_[np.nan, wind(50), np.full(5000, np.nan), np.zeros(200), wind(50)]
    forecasts = blend(values, 3, np.full(len(values), np.nan))
    np.testing.assert_array_equal(np.isfinite(forecasts).all(axis=1), np.isfinite(values))
    assert np.nanmin(forecasts) >= 0


def test_after_a_long_gap_the_forecast_starts_from_the_new_wind():
    values = np.r_[wind(300) - 12, np.full(180, np.nan), 35.0]
    assert blend(values, 6)[-1] == pytest.approx(35, abs=2)


def test_forecasts_keep_to_the_resolution_of_the_logger():
    forecasts = blend(np.round(wind() * 2) / 2, 6)[100:]
    np.testing.assert_allclose(forecasts * 2, np.round(forecasts * 2), atol=1e-9)


def test_the_running_mean_of_a_random_walk_changes_as_a_moving_average():
    covariance = Regime(running_mean=10, storm=0, gusts=0, gust_steps=1, rounding=0).covariance(15)
    expected = arma_acovf([1], np.ones(10), nobs=15)
    np.testing.assert_allclose(covariance / covariance[0], expected / expected[0], atol=1e-12)


def test_a_fading_mean_equals_that_of_pandas_across_blocks_and_gaps():
    values, fading = wind(300), ExponentialMean(20)
    values[40:50] = np.nan
    means = np.r_[fading.extend(values[:45]), fading.extend(values[45:])]
    np.testing.assert_allclose(means, pd.Series(values).ewm(alpha=1 - np.exp(-1 / 20), ignore_na=True).mean())


def test_a_change_across_a_gap_is_shared_between_its_steps():
    changes = Changes()
    found = np.r_[changes.extend(np.array([1, 2, np.nan])), changes.extend(np.array([np.nan, 8, 7]))]
    np.testing.assert_array_equal(found, [np.nan, 1, np.nan, np.nan, 2, -1])
