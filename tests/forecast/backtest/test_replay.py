from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from stormscale.forecast.backtest import protocol
from stormscale.forecast.backtest.protocol import Series
from stormscale.forecast.backtest.replay import backtest
from stormscale.forecast.models.networks.architectures import ARCHITECTURES
from stormscale.forecast.models.registry import Options
from stormscale.settings.forecast_models import DEFAULT_MODELS

MODELS = (*DEFAULT_MODELS, "sklearn.linear_model:Ridge")


@pytest.fixture(autouse=True)
def _brief_training(monkeypatch):
    for name, architecture in ARCHITECTURES.items():
        monkeypatch.setitem(ARCHITECTURES, name, replace(architecture, most_steps=40))


@pytest.fixture
def wind(example):
    values = pd.read_csv(example / "anemometers" / "2032-elm.csv")[["peak", "mean"]][200:400].to_numpy(
        copy=True
    )
    values[[0, 50, 130, 170, 171]] = np.nan
    return values


def run(model, wind, **options):
    return backtest(model, [Series.split(wind[:, 0], other=wind[:, 1])], Options(**options))[0]


# The test span starts at 160, so 154 is the first origin that is scored, at horizon 6.
@pytest.mark.parametrize("last_kept", [154, 180])
@pytest.mark.parametrize(("model", "order"), [*((model, (6, 1, 2)) for model in MODELS), ("arima", None)])
def test_changing_the_future_changes_no_earlier_forecast_or_interval(wind, model, order, last_kept):
    changed = wind.copy()
    changed[last_kept + 1 :] = changed[last_kept + 1 :] * 2 + 5
    before, after = (
        run(model, values, order=order)["forecasts"].drop(columns="observed") for values in (wind, changed)
    )
    earlier = before.step - before.horizon <= last_kept
    assert earlier.any()
    pd.testing.assert_frame_equal(before[earlier], after[earlier], check_exact=True)
    assert (before.forecast != after.forecast)[~earlier].all()


@pytest.mark.parametrize("model", MODELS)
def test_every_model_forecasts_the_same_measured_points_within_an_interval(wind, model):
    forecasts = run(model, wind)["forecasts"]
    expected = [(h, t) for h in range(1, 7) for t in range(160, 200) if not {t, t - h} & {170, 171}]
    assert list(zip(forecasts.horizon, forecasts.step, strict=True)) == expected
    np.testing.assert_array_equal(forecasts.observed, wind[forecasts.step, 0])
    assert (forecasts.lower.ge(0) & forecasts.forecast.between(forecasts.lower, forecasts.upper)).all()


def test_persistence_repeats_the_origins_value_and_has_no_skill(wind):
    tables = run("persistence", wind)
    forecasts = tables["forecasts"]
    np.testing.assert_array_equal(forecasts.forecast, wind[forecasts.step - forecasts.horizon, 0])
    assert (tables["summary"][["skill", "skill_lower", "skill_upper"]] == 0).all(axis=None)


@pytest.mark.parametrize("model", ["persistence", "gru", "blend"])
def test_leaving_out_the_distant_past_changes_no_forecast(model, monkeypatch):
    values = 12 + np.sin(np.arange(6000) / 90) + np.random.default_rng(0).normal(0, 0.5, 6000)
    batch = [Series.split(values.round(1), (30, 29, 1))]
    whole = backtest(model, batch, Options(seeds=1))[0]
    monkeypatch.setattr(protocol, "HISTORY", 4000)
    recent = backtest(model, batch, Options(seeds=1))[0]
    assert len(batch[0].tail.values) == 4100
    pd.testing.assert_frame_equal(recent["forecasts"].iloc[:, :4], whole["forecasts"].iloc[:, :4])
    pd.testing.assert_frame_equal(recent["forecasts"], whole["forecasts"], atol=0.1)


def test_the_summary_follows_from_the_forecasts(wind):
    tables = run("gru", wind)
    rows, summary = tables["forecasts"].query("horizon == 3"), tables["summary"].iloc[2]
    pair, peak = (rows.observed, rows.forecast), rows.loc[rows.observed.idxmax()]
    persisted = metrics.mean_absolute_error(rows.observed, wind[rows.step - 3, 0])
    expected = {
        "mae": metrics.mean_absolute_error(*pair),
        "mrpe": 100 * metrics.mean_absolute_percentage_error(*pair),
        "rmse": metrics.root_mean_squared_error(*pair),
        "r2": metrics.r2_score(*pair),
        "skill": 1 - metrics.mean_absolute_error(*pair) / persisted,
        "coverage": rows.observed.between(rows.lower, rows.upper).mean(),
        "error": peak.forecast - peak.observed,
        "seeds": 3,
    }
    assert summary[list(expected)].to_dict() == pytest.approx(expected)
    assert summary.mae_lowest < summary.mae_mean < summary.mae_highest
