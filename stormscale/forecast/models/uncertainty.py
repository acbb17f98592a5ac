"""How far any model's forecasts may be off: 90% intervals, and the chance of reaching a threshold."""

from collections.abc import Sequence
from functools import cache
from math import exp, isnan

import numpy as np
from numpy.typing import NDArray

from stormscale.forecast.backtest.protocol import Array
from stormscale.forecast.models.streams import DueForecasts, ExponentialMean, blocks, from_log, to_log
from stormscale.forecast.warning.sensor import Repeats

COVERAGE = 0.9
UPWARD_LEAN = 0.1  # An interval reaches further up than down, since a miss above it is the dangerous one.
FIRST_FACTOR, FACTOR_RANGE, GAIN = 2.2, (1.0, 6.0), 0.025
PATHS, DEGREES_OF_FREEDOM = 1000, 7


def intervals(values: Array, forecasts: Array) -> tuple[Array, Array]:
    """The lower and upper bounds of forecasts [origin, horizon − 1], each from its origin's past alone.

    Where the model made no forecast, as before its test span, the errors of persistence stand in for its own.
    """
    model, trusted = Intervals(forecasts.shape[1]), Repeats().extend(values)
    lower, upper = np.empty((2, *forecasts.shape))
    for part in blocks(len(values)):
        made = np.isfinite(forecasts[part])
        bounds = model.extend(trusted[part], np.where(made, forecasts[part], values[part, None]))
        lower[part], upper[part] = np.where(made, bounds, np.nan)
    return lower, upper


class Intervals:
    """Half-width on the log scale = recent one-step error × its growth with the lead × a tracked factor."""

    def __init__(self, horizons: int) -> None:
        leads = np.arange(1, horizons + 1)
        self.due_forecasts, self.due_scales, self.due_spreads = (
            DueForecasts(leads),
            DueForecasts(leads),
            DueForecasts(leads),
        )
        self.recent, self.usual = (
            ExponentialMean(20, 0.05, strength=0.1),
            ExponentialMean(100, 0.05, strength=0.3),
        )
        self.growth, self.level = (
            ExponentialMean(150, leads.astype(float) ** 0.35, strength=8),
            ExponentialMean(150),
        )
        self.factors = [_Factor(lead) for lead in leads.tolist()]

    def extend(self, values: Array, forecasts: Array) -> Array:
        """[lower and upper, origin, horizon − 1]"""
        centre = to_log(forecasts)
        errors = to_log(values)[:, None] - self.due_forecasts.extend(centre)
        sizes = np.abs(errors)
        scale = (self.recent.extend(sizes[:, :1]) + self.usual.extend(sizes[:, :1])) / 2
        growth = self.growth.extend(sizes / self.due_scales.extend(np.broadcast_to(scale, sizes.shape)))
        # A wind above its recent level changes faster than its recent errors say.
        rise = centre[:, :1] - self.level.extend(centre[:, :1])
        spread = scale * growth * np.exp(0.3 * rise)

        scores = sizes / (1 + UPWARD_LEAN * np.sign(errors)) / self.due_spreads.extend(spread)
        factors = [factor.extend(column) for factor, column in zip(self.factors, scores.T, strict=True)]
        width = spread * np.transpose(factors)
        return from_log(np.stack([centre - (1 - UPWARD_LEAN) * width, centre + (1 + UPWARD_LEAN) * width]))


class _Factor:
    """Grows after a miss and shrinks after a hit, by steps that balance at 90% whatever the errors' shape.

    This is the quantile tracker of Angelopoulos, Candès and Tibshirani (2023), on a log scale.
    """

    def __init__(self, lead: int) -> None:
        self.issued = [FIRST_FACTOR] * lead

    def extend(self, scores: Array) -> list[float]:
        issued, lead = self.issued, len(self.issued)
        (least, most), up, down = FACTOR_RANGE, exp(GAIN * COVERAGE), exp(GAIN * (COVERAGE - 1))
        factor = issued[-1]
        for score in scores.tolist():
            if not isnan(score):
                factor = min(factor * up, most) if score > issued[-lead] else max(factor * down, least)
            issued.append(factor)
        self.issued = issued[-lead:]
        return issued[lead:]


def exceedance(forecasts: Array, upper: Array, thresholds: Sequence[float]) -> Array:
    """[origin, threshold]: the probability that some value within the horizon reaches the threshold.

    It is the share of simulated paths that do. They are those of a linear process whose error grows as the
    intervals do: e[h] = Σ ψ[j] shock[h − j], with ψ[j]² = width[j]² − width[j − 1]². So a gusty wind has a
    fresh chance at each step, and a smooth one has not. No threshold need ever have been reached before.
    """
    horizons, centre = forecasts.shape[1], to_log(forecasts)
    widths = np.maximum.accumulate(to_log(upper) - centre, axis=1) / (1 + UPWARD_LEAN)
    responses = np.sqrt(np.diff(widths**2, axis=1, prepend=0)).astype(np.float32)
    paths = (responses @ _shocks(horizons)).reshape(-1, horizons, PATHS)
    paths += centre[..., None].astype(np.float32)
    reached = (paths.max(axis=1)[:, None] >= to_log(np.array(thresholds))[:, None]).sum(axis=2)
    return np.where(np.isfinite(upper[:, :1]), (reached + 0.5) / (PATHS + 1), np.nan)


@cache
def _shocks(horizons: int) -> NDArray[np.float32]:
    """[j, (h, path)]: shock[h − j], of Student's t, scaled so that 90% lie within ±1."""
    random = np.random.default_rng(0)
    draws = random.standard_normal((horizons, PATHS // 2)) / np.sqrt(
        random.chisquare(DEGREES_OF_FREEDOM, PATHS // 2)
    )
    draws = np.hstack([draws, -draws]) / np.quantile(np.abs(draws), COVERAGE)
    delayed = [np.pad(draws, ((delay, 0), (0, 0)))[:horizons] for delay in range(horizons)]
    return np.reshape(delayed, (horizons, -1)).astype(np.float32)
