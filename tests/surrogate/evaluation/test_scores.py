from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stormscale.features.cases import Drivers
from stormscale.surrogate.evaluation.scores import measures, pooled_scores, totals
from stormscale.surrogate.model import Wind
from stormscale.surrogate.stations.readings import thinned

# Two hours at a land cell and a sea cell, with the wind from 350°.
LAND = np.array([True, False])
SPEED = np.array([[4.0, 20], [10, 30]], np.float32)
WRF = Wind.of(SPEED, SPEED * np.sin(np.radians(10)), -SPEED * np.cos(np.radians(10)))

# Errors of 0, 1, 1 and −3 m/s, with the wind from 20°.
GUESS = np.array([[4.0, 21], [11, 27]], np.float32)
WIND = Wind(GUESS, -GUESS * np.sin(np.radians(20)), -GUESS * np.cos(np.radians(20)), GUESS - 2, GUESS + 2)
NOTHING = np.full_like(GUESS, np.nan)


def test_scores_are_those_worked_by_hand():
    assert measures(totals(WIND, WRF, LAND).values()) == pytest.approx(
        {
            "rmse": (11 / 4) ** 0.5,
            "mae": 5 / 4,
            "bias": -1 / 4,
            "r": np.corrcoef(SPEED.ravel(), GUESS.ravel())[0, 1],
            "peak_bias_percent": (10 - 10) / 2,
            "bias_above_25": -3,
            "direction_mae_deg": 30,
            "coverage": 0.75,
            "coverage_land": 1,
            "coverage_sea": 0.5,
            "interval_width": 4,
            "strong_peak_bias_percent": np.nan,
            "finite": 1,
        },
        abs=1e-4,
        nan_ok=True,
    )


def test_a_model_without_direction_or_interval_has_no_score_for_them():
    scores = pd.Series(measures(totals(Wind(GUESS, *[NOTHING] * 4), WRF, LAND).values()))

    assert list(scores.dropna().index) == [
        "rmse",
        "mae",
        "bias",
        "r",
        "peak_bias_percent",
        "bias_above_25",
        "finite",
    ]


def test_storms_are_pooled_by_their_hours_not_by_their_scores():
    perfect = totals(replace(WIND, speed=SPEED), WRF, LAND)
    rows = pd.DataFrame([totals(WIND, WRF, LAND), perfect]).assign(model="m")

    (scores,) = pooled_scores(rows, ["model"]).to_dict("records")

    assert (scores["storms"], scores["rmse"]) == pytest.approx((2, (11 / 8) ** 0.5))
    assert (scores["rmse_lower"], scores["rmse_upper"]) == pytest.approx((0, (11 / 4) ** 0.5), abs=1e-4)


@pytest.mark.parametrize(("share", "left"), [(1, 4), (0.5, 2), (0, 0)])
def test_thinning_counts_only_the_stations_that_report(share, left):
    observed = np.ones((3, 10, 8), np.float32)
    observed[:, 4:] = np.nan

    kept = thinned(Drivers("2030-a", None, None, observed), share).observed

    assert np.isfinite(kept).any(axis=(0, 2)).sum() == left
    assert np.isfinite(observed[:, :4]).all()


@pytest.mark.parametrize(
    ("change", "finite"),
    [
        ({}, True),
        ({"lower": NOTHING, "upper": NOTHING}, True),
        ({"speed": NOTHING}, False),
        ({"speed": np.where(LAND, np.nan, GUESS)}, False),
        ({"upper": np.where(LAND, np.nan, GUESS)}, False),
    ],
)
def test_a_hole_in_the_wind_is_not_hidden_by_the_scores(change, finite):
    assert (measures(totals(replace(WIND, **change), WRF, LAND).values())["finite"] == 1) is finite


def test_only_peaks_that_wrf_has_above_30_count_as_strong():
    wrf = replace(WRF, speed=np.array([[4.0, 20], [10, 36]]))
    assert measures(totals(WIND, wrf, LAND).values())["strong_peak_bias_percent"] == pytest.approx(-25)
