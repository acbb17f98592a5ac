"""Comparisons: of a model with persistence, of models across records, and of the mean wind with the peak."""

import numpy as np
import pandas as pd

from stormscale.forecast.backtest.protocol import Array

RESAMPLES = 1000


def skill(errors: Array, reference: Array, horizon: int) -> dict[str, float]:
    """1 − Σ|errors| / Σ|reference|, with a 95% interval; NaN where the reference makes no error.

    Neighbouring errors are correlated, so the pairs are resampled in circular blocks (Politis and Romano,
    1992) of √n steps, and no fewer than the horizon.
    """
    pairs, n = np.abs([errors, reference]), len(errors)
    if not pairs[1].any():
        return dict.fromkeys(("skill", "skill_lower", "skill_upper"), np.nan)
    block = min(max(round(n**0.5), horizon), n // 2)
    running = np.hstack([np.zeros((2, 1)), pairs, pairs[:, :block]]).cumsum(axis=1)
    blocks = running[:, block : n + block] - running[:, :n]
    starts = np.random.default_rng(0).integers(n, size=(n // block, RESAMPLES))
    model, baseline = blocks.take(starts, axis=1).sum(axis=1)
    lower, upper = np.quantile(1 - model[baseline > 0] / baseline[baseline > 0], [0.025, 0.975])
    return {"skill": 1 - pairs[0].sum() / pairs[1].sum(), "skill_lower": lower, "skill_upper": upper}


def ranking(table: pd.DataFrame) -> pd.DataFrame:
    """By model and horizon, geometric means over series of MAE ratios: raw errors of records do not pool.

    `better` and `worse` count the series in which the interval of the skill excludes zero.
    """
    cell = ["record", "quantity", "horizon"]
    arima = table.mae.where(table.model == "arima").groupby([table[key] for key in cell]).transform("max")
    ratios = pd.DataFrame({"mae_over_persistence": 1 - table.skill, "mae_over_arima": table.mae / arima})
    counts = pd.DataFrame({"series": 1, "better": table.skill_lower > 0, "worse": table.skill_upper < 0})
    groups = [table.model, table.horizon]
    means = np.exp(np.log(ratios.where(ratios.gt(0) & ratios.lt(np.inf))).groupby(groups, sort=False).mean())
    return means.join(counts.groupby(groups, sort=False).sum()).reset_index()


def mean_against_peak(scores: pd.DataFrame) -> pd.DataFrame:
    """The paper's Table 4: by how many percent each score is better for the mean wind than for the peak."""
    measures = {"mae": -100, "mrpe": -100, "rmse": -100, "r2": 100}
    mean, peak = (
        scores[scores.quantity == quantity].set_index(["record", "model", "horizon"])[list(measures)]
        for quantity in ("mean", "peak")
    )
    mean, peak = mean.align(peak, join="inner")
    gains = (mean - peak) / peak.abs().where(peak != 0) * pd.Series(measures)
    return gains.add_suffix("_gain_percent").reset_index()
