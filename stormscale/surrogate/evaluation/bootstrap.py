"""Intervals for scores, from resampling whole storms: the hours of one storm are far from independent."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

DRAWS = 1000


def bootstrap(totals: ArrayLike, measure: Callable[[NDArray[Any]], Mapping[str, float]]) -> dict[str, float]:
    """The scores that `measure` makes of pooled totals, each with `_lower` and `_upper`, a 95% interval.

    `totals` has a row of sums for each storm. One storm alone gives no interval.
    """
    rows = np.asarray(totals, np.float64)
    storms = len(rows)
    counts = np.random.default_rng(0).multinomial(storms, np.full(storms, 1 / storms), DRAWS * (storms > 1))
    scores = measure(rows.sum(axis=0))
    draws = pd.DataFrame([measure(draw) for draw in counts @ rows], columns=list(scores), dtype=float)
    lower, upper = draws.quantile(0.025), draws.quantile(0.975)
    return {
        f"{name}{suffix}": float(values[name])
        for name in scores
        for suffix, values in (("", scores), ("_lower", lower), ("_upper", upper))
    }
