"""On invented storms, in which the stations' gains and errors are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from stormscale.site.calibration import calibrate
from stormscale.site.history import History
from stormscale.site.model import GUST, MEAN, USUAL_ERRORS, Station
from stormscale.site.verification import verify

STATIONS = [Station(str(n), f"S{n}", 25 + n / 10, 121.0, 0.25) for n in range(4)]
GUST_GAINS, MEAN_GAINS = np.array([1.2, 1.6, 2.2, np.nan]), np.array([0.3, 0.9, np.nan, 0.4])


def invented(storms=30, hours=60):
    rng, shape, kept = np.random.default_rng(0), (storms * hours, len(STATIONS)), np.exp(-1 / 5)
    swell = np.exp(-(np.linspace(-2, 2, hours) ** 2))
    speed = np.tile(5 + np.outer(rng.uniform(5, 25, storms), swell).reshape(-1, 1), len(STATIONS))
    errors = lfilter([0.1 * np.sqrt(1 - kept**2)], [1, -kept], rng.standard_normal(shape), axis=0)
    observed = {
        name: (gains * speed + 15) * np.exp(errors * share) - 15
        for name, gains, share in ((GUST, GUST_GAINS, 1), (MEAN, MEAN_GAINS, 0.3))
    }
    observed[GUST][100, 0] = 110
    names = pd.Series(np.arange(storms).repeat(hours), pd.date_range("2030", periods=len(speed), freq="h"))
    return History.of(names.astype(str), speed, rng.uniform(0, 360, shape), observed)


@pytest.fixture(scope="module")
def model():
    return calibrate(STATIONS, invented()[np.arange(30) < 20])


def test_each_variable_gets_its_own_gain_and_a_sheltered_mean_leaves_the_gust_alone(model):
    speed = np.full((2, 4), [[20.0], [50.0]])
    found = model.at_stations().estimate(speed, speed)
    assert found[GUST].value / speed == pytest.approx(np.tile([1.2, 1.6, 2.2, 1.81], (2, 1)), rel=0.06)
    assert found[MEAN].value[0] / 20 == pytest.approx([0.3, 0.9, 1, 0.4], rel=0.06)


def test_the_size_and_fading_of_the_errors_are_learned(model):
    assert model.errors[GUST].variance ** 0.5 == pytest.approx(0.1, rel=0.15)
    assert 3.5 < model.errors[GUST].fading_hours < 7
    assert model.errors[GUST].shared < 0.2


def test_later_storms_lie_in_the_interval_and_their_sampled_peaks_are_unbiased(model):
    history = invented()
    tables = verify(model, history[np.arange(30) < 20], history, ["training"] * 20 + ["test"] * 10)
    scores = tables["scores"].set_index(["variable", "split", "of", "method"]).sort_index().loc[GUST, "test"]
    assert scores.loc[("hour", "calibrated"), "coverage"] == pytest.approx(0.9, abs=0.04)
    assert abs(scores.loc[("peak", "sampled"), "bias"]) < 1.5 < -scores.loc[("peak", "calibrated"), "bias"]


def test_a_point_is_a_station_by_name_and_place_unless_it_asks_for_another_height(model):
    points = pd.DataFrame(
        {"point": ["s0", "0", "S0", "S0", "x"], "lat": [25, 25, 25.1, 25, 25], "lon": 121}
    ).assign(height_m=[np.nan, 10, np.nan, 50, np.nan])
    assert list(model.at(points, 0.25).stations) == [0, 0, -1, -1, -1]


@pytest.mark.parametrize("stations", [0, 4])
def test_with_no_reports_the_published_model_stands(stations):
    model = calibrate(STATIONS[:stations], none := History.empty(stations))
    assert model.errors == USUAL_ERRORS
    assert verify(model, none, none, [])["scores"].empty
