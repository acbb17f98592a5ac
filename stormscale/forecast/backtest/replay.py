"""The rolling-origin backtest of one model: its forecasts of the test span, and how good they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from stormscale.forecast.backtest.protocol import Array, Series
from stormscale.forecast.backtest.skill import skill
from stormscale.forecast.models.registry import Options, find_model
from stormscale.forecast.models.uncertainty import intervals
from stormscale.forecast.warning.scores import score_warnings
from stormscale.scores import score

Tables = dict[str, pd.DataFrame]


def backtest(model: Any, batch: Sequence[Series], options: Options) -> list[Tables]:
    """For each series the tables `forecasts` and `summary`, and `warnings` if the model gives them.

    `step` is the index of the value forecast. Of several seeds, the first speaks for the model.
    """
    found, results = find_model(model), []
    for series, raw in zip(batch, found.forecast(batch, options), strict=True):
        tables = _evaluate(series, np.maximum(raw, 0, out=raw))
        if found.warns:
            tables["warnings"] = score_warnings(series.tail, options.thresholds)
        results.append(tables)
    return results


def _evaluate(whole: Series, seeds: Array) -> Tables:
    series = whole.tail
    seeds, start = seeds[:, -len(series.values) :], whole.test - series.test
    lower, upper = intervals(series.values, seeds[0])
    column, origin = np.nonzero(series.scored.T)
    arrays = {"observed": series.observed, "forecast": seeds[0], "lower": lower, "upper": upper}
    forecasts: dict[str, Any] = {
        "horizon": (column + 1).astype(np.int8),
        "step": (start + origin + column + 1).astype(np.int32),
    }
    forecasts |= {name: array[origin, column] for name, array in arrays.items()}
    summary = []
    for horizon in range(1, series.horizons + 1):
        chosen = forecasts["horizon"] == horizon
        rows, origins = {name: array[chosen] for name, array in forecasts.items()}, origin[chosen]
        observed, forecast = rows["observed"], rows["forecast"]
        summary.append(
            {"horizon": horizon}
            | score(observed, forecast)
            | skill(forecast - observed, series.values[origins] - observed, horizon)
            | _coverage(rows)
            | _at_peak(rows, np.nanmax(whole.values))
            | _spread(np.abs(seeds[:, origins, horizon - 1] - observed).mean(axis=1))
        )
    return {"forecasts": pd.DataFrame(forecasts, copy=False), "summary": pd.DataFrame(summary)}


def _coverage(rows: dict[str, Any]) -> dict[str, float]:
    inside = (rows["lower"] <= rows["observed"]) & (rows["observed"] <= rows["upper"])
    windiest = rows["forecast"] >= np.quantile(rows["forecast"], 0.9)
    width = (rows["upper"] - rows["lower"]).mean()
    return {"coverage": inside.mean(), "coverage_windiest": inside[windiest].mean(), "width": width}


def _at_peak(rows: dict[str, Any], record_peak: float) -> dict[str, Any]:
    peak = {name: rows[name][rows["observed"].argmax()] for name in ("step", "observed", "forecast")}
    return peak | {
        "error": peak["forecast"] - peak["observed"],
        "record_peak": peak["observed"] == record_peak,
    }


def _spread(maes: Array) -> dict[str, float]:
    return {"seeds": len(maes), "mae_lowest": maes.min(), "mae_mean": maes.mean(), "mae_highest": maes.max()}
