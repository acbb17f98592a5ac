"""A site model's estimates beside what the stations measured."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from stormscale.geo.sphere import Field
from stormscale.site.history import History
from stormscale.site.model import GUST, MEAN, SiteModel

# A rule of thumb for each variable, as a factor on the grid-scale wind.
FIXED_FACTORS = {MEAN: 1.0, GUST: 1.6}
METHODS = "calibrated", "withheld", "plain_gain", "fixed_factor"
THRESHOLDS_MS, DRAWS = (15, 20, 25, 30), 200


def verify(
    model: SiteModel, fitted: History, history: History, splits: Sequence[str]
) -> dict[str, pd.DataFrame]:
    """The tables `pairs` (hours), `peaks` (storms) and `scores`. `splits` has each storm of `history`."""
    stations = model.at_stations()
    unknown = replace(stations, stations=np.full(len(model.stations), -1))
    own, withheld = (one.estimate(history.speed, history.direction) for one in (stations, unknown))
    pairs, peaks = [], []
    for name, observed in history.observed.items():
        storm, hour, station = where = np.nonzero(reported := np.isfinite(observed + history.speed))
        columns = {
            "observed": observed,
            "wind_speed": history.speed,
            "plain_gain": history.speed * _plain_gains(fitted.speed, fitted.observed[name]),
            "fixed_factor": history.speed * FIXED_FACTORS[name],
        }
        for method, one in ("calibrated", own[name]), ("withheld", withheld[name]):
            columns |= zip(
                (method, f"{method}_lower", f"{method}_upper"), (one.value, *one.interval()), strict=True
            )
        labels = {
            "variable": name,
            "split": np.array(splits, str)[storm],
            "storm": history.times.index[storm],
            "station": np.array([one.station for one in model.stations], str)[station],
            "name": np.array([one.name for one in model.stations], str)[station],
        }
        time = {"time": pd.to_datetime(history.times.to_numpy()[storm, hour], utc=True)}
        pairs.append(pd.DataFrame(labels | time | {key: values[where] for key, values in columns.items()}))
        drawn = np.zeros((DRAWS, len(splits), len(model.stations)))
        for number in range(len(splits)):
            one = replace(own[name], value=own[name].value[number])
            drawn[:, number] = one.sample(np.random.default_rng(number), DRAWS).max(
                1, where=reported[number], initial=0
            )
        odds = {f"probability_{speed}": (drawn > speed).mean(axis=0) for speed in THRESHOLDS_MS}
        odds |= zip(
            ("sampled_lower", "sampled", "sampled_upper"),
            np.quantile(drawn, [0.05, 0.5, 0.95], axis=0),
            strict=True,
        )
        hours = pairs[-1].assign(**{key: values[storm, station] for key, values in odds.items()})
        peaks.append(hours.groupby(list(labels), as_index=False)[["observed", *METHODS, *odds]].max())
    tables = {"pairs": pd.concat(pairs, ignore_index=True), "peaks": pd.concat(peaks, ignore_index=True)}
    scores = [
        *_scores(tables["pairs"], "hour", METHODS),
        *_scores(tables["peaks"], "peak", ["sampled", *METHODS]),
    ]
    names = ["variable", "split", "of", "method", "storms", "count", "bias", "rmse", "coverage"]
    return tables | {"scores": pd.DataFrame(scores, columns=names)}


def _plain_gains(speed: Field, observed: Field) -> Field:
    """By least squares through the origin, for each station. It is NaN for one with no report."""
    squares = np.nansum(speed**2 + 0 * observed, axis=(0, 1))
    return np.nansum(speed * observed, axis=(0, 1)) / np.where(squares > 0, squares, np.nan)


def _scores(table: pd.DataFrame, of: str, methods: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    for labels, rows in table.groupby(["variable", "split"]):
        for method in methods:
            miss, coverage = rows[method] - rows["observed"], np.nan
            if f"{method}_lower" in rows:
                coverage = rows["observed"].between(rows[f"{method}_lower"], rows[f"{method}_upper"]).mean()
            counts = rows["storm"].nunique(), miss.count()
            yield *labels, of, method, *counts, miss.mean(), (miss**2).mean() ** 0.5, coverage
