from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stormscale.site.model import GUST, MEAN, SiteModel, Station, StationWinds

STATIONS = (Station("1", "Port", 25.0, 121.0, 0.03), Station("2", "Hill", 25.2, 121.0, 0.03))
MODEL = replace(SiteModel.published(), stations=STATIONS)


def steady(points, hours=30, reports=None, model=MODEL):
    points = pd.DataFrame(points)
    speed = np.full((hours, len(points)), 20.0)
    return model.at(points, 0.03).estimate(speed, speed * 0, reports)


def test_a_tower_gets_more_wind_and_a_wider_interval():
    gust = steady({"point": ["deck", "tower"], "lat": 25, "lon": 121, "height_m": [np.nan, 200]})[GUST]
    lower, upper = gust.interval()
    deck, tower = ((upper - lower) / gust.value)[0]
    assert gust.value[0, 1] > 1.2 * gust.value[0, 0]
    assert tower > deck
    assert lower[0, 1] > lower[0, 0]


def test_samples_are_unbiased_fill_the_interval_and_persist():
    gust = steady({"point": ["a"], "lat": 25, "lon": 121})[GUST]
    drawn, (lower, upper) = gust.sample(np.random.default_rng(0), 4000), gust.interval()
    assert drawn.mean() == pytest.approx(gust.value.mean(), rel=0.02)
    assert ((drawn > lower) & (drawn < upper)).mean() == pytest.approx(0.9, abs=0.015)
    next_hour, next_day = np.corrcoef(drawn[:, [0, 1, 24], 0].T)[0, 1:]
    assert next_hour > 0.8 > next_day > 0.1


def test_a_gust_report_corrects_later_hours_and_near_places_and_fades():
    points = {"point": ["Port", "bridge", "far"], "lat": [25, 25.02, 35], "lon": 121}
    observed = {name: np.full((30, 2), np.nan) for name in (MEAN, GUST)}
    observed[GUST][5] = 40, 0
    wind = np.full((30, 2), 20.0)
    alone, told = steady(points), steady(points, reports=StationWinds(wind, wind * 0, observed))
    more = told[GUST].value - alone[GUST].value
    assert more[:5] == pytest.approx(0)
    assert (np.diff(more[5:, 0]) < 0).all()
    assert more[17, 0] > 0.5
    assert more[5, 0] > more[5, 1] > 1 > 0.1 > more[5, 2]
    assert told[MEAN].value[5, 0] > 21
    assert np.ptp(told[GUST].interval(), axis=0)[6, 0] < np.ptp(alone[GUST].interval(), axis=0)[6, 0]


def test_reports_of_the_mean_alone_explain_only_the_part_of_the_gusts_error_that_goes_with_it():
    points, wind = {"point": ["Port"], "lat": 25, "lon": 121}, np.full((30, 2), 20.0)
    told = steady(points, reports=StationWinds(wind, wind * 0, {MEAN: wind, GUST: wind * np.nan}))
    assert told[MEAN].left.max() < 0.2
    assert told[GUST].left == pytest.approx(np.sqrt(1 - 0.8**2), abs=0.02)
