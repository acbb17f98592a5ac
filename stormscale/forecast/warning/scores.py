"""How well the live warning would have served, replayed over a record's test span."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.forecast.backtest.protocol import Array, Series
from stormscale.forecast.warning.live import Watch
from stormscale.forecast.warning.state import hold_steps

BEAUFORT = (10.8, 17.2, 24.5, 32.7)  # m/s, where forces 6, 8, 10 and 12 begin.


def score_warnings(series: Series, thresholds: Sequence[float] = ()) -> pd.DataFrame:
    """A row for each threshold, or for each of `BEAUFORT`: the `episode_scores` and the `brier_scores`."""
    thresholds = thresholds or BEAUFORT
    companion = np.full(len(series.values), np.nan) if series.other is None else series.other
    is_peak = bool(np.nansum(series.values - companion) > 0)
    watch = Watch(series.horizons, thresholds, series.step_minutes, either=is_peak)
    outlook = watch.extend(series.values, companion)
    return pd.DataFrame(
        {"threshold": threshold}
        | episode_scores(series, threshold, outlook.warning[:, column])
        | brier_scores(series, threshold, outlook.probability[:, column])
        for column, threshold in enumerate(thresholds)
    )


def episode_scores(series: Series, threshold: float, warning: NDArray[np.bool_]) -> dict[str, float]:
    """Counts of the episodes and warnings that begin in the test span.

    An episode is wind at or above the threshold, through lulls no longer than a warning's hold. It is a hit
    if a warning was in force at the step before it. `lead_minutes` is the median over the hits of how long
    that warning had stood, since the previous episode at most. A false alarm is a warning during which the
    wind never reached the threshold; one still in force at the record's end is not judged.
    """
    reached = series.values >= threshold
    onsets, ends = _spells(reached, hold_steps(series.step_minutes))
    raised, lifted = _spells(warning, 0)
    leads = [
        onset - max(raised[raised < onset][-1], ends[ends <= onset].max(initial=0) - 1)
        for onset in onsets[onsets >= max(series.test, 1)]
        if warning[onset - 1]
    ]
    episodes = int(np.sum(onsets >= series.test))
    spells = [(start, end) for start, end in zip(raised, lifted, strict=True) if start >= series.test - 1]
    return {
        "episodes": episodes,
        "hits": len(leads),
        "misses": episodes - len(leads),
        "warnings": len(spells),
        "false_alarms": sum(end < len(warning) and not reached[start:end].any() for start, end in spells),
        "lead_minutes": float(np.median(leads)) * series.step_minutes if leads else np.nan,
    }


def brier_scores(series: Series, threshold: float, probability: Array) -> dict[str, float]:
    """mean (p − o)², where o is 1 if the wind reached the threshold within the horizon (Brier, 1950).

    It is taken over the `n` origins whose whole horizon was measured and lies in the test span. Persistence
    says 1 where the wind is at the threshold already, else 0. Climatology always says the span's mean of o.
    """
    counted = series.scored.all(axis=1) & np.isfinite(probability)
    outcome = (series.observed[counted] >= threshold).any(axis=1).astype(float)
    forecasts = {
        "brier": probability[counted],
        "brier_persistence": series.values[counted] >= threshold,
        "brier_climatology": _mean(outcome),
    }
    return {name: _mean((said - outcome) ** 2) for name, said in forecasts.items()} | {"n": len(outcome)}


def _mean(values: Array) -> float:
    return float(values.mean()) if len(values) else np.nan


def _spells(flags: NDArray[np.bool_], bridged: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The starts and ends (exclusive) of the runs of True, joined across breaks of up to `bridged` steps."""
    steps = np.flatnonzero(flags)
    apart = np.diff(steps, prepend=-np.inf, append=np.inf) > bridged + 1
    return steps[apart[:-1]], steps[apart[1:]] + 1
