"""Files as people in this field report them. Each folder's expected.txt says what is right."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stormscale import forecast_wind
from stormscale.features.cases import STATION_ATTRIBUTES
from stormscale.features.drivers import hourly_reports
from stormscale.readers.stations.lists import read_points, read_stations
from stormscale.readers.stations.observations import read_observations
from stormscale.settings.inputs import Observations

CASES = Path(__file__).parents[2] / "cases"


def reports(name):
    (section,) = tomllib.loads((CASES / name / "pipeline.toml").read_text())["observations"]
    stations = read_stations(CASES / name / "stations.csv")
    return read_observations(CASES / name / section["files"], Observations(**section), stations)


@pytest.mark.parametrize(
    ("file", "options", "quantity", "wind", "time", "warning"),
    [
        ("bom-split-time/minutes.txt", {}, "peak", 15.8, "14T03:39:00", False),
        ("flag-ignored-in-minute-rows/deck.csv", {}, "peak", 16.2, "14T03:38:00+00:00", False),
        ("gust-column-ignored/deck.csv", {}, "peak", 29.0, "14T03:39:00+00:00", True),
        ("nrg-long-preamble/mast.txt", {}, "peak", 15.8, "14T09:30:00", False),
        ("open-meteo-title/site.csv", {}, "peak", 15.8, "15T18:00:00", False),
        (
            "peak-of-another-sensor/mast.csv",
            {"columns": {"mean": "WS_2"}},
            "peak",
            29.0,
            "14T03:39:00+00:00",
            True,
        ),
        ("toa5-avg-max-header/pier.dat", {}, "mean", 11.3, "14T03:39:00", False),
        ("toa5-avg-max-header/pier.dat", {"units": "m/s"}, "mean", 11.3, "14T03:39:00", False),
        ("toa5-temperature-as-wind/pier.dat", {"on": "mean"}, "mean", 11.3, "14T03:39:00", False),
        (
            "toa5-temperature-as-wind/pier.dat",
            {"on": "mean", "units": "m/s"},
            "mean",
            11.3,
            "14T03:39:00",
            False,
        ),
        ("unit-column-ignored/deck.csv", {}, "peak", 15.8, "14T03:39:00+00:00", False),
        ("year-month-day-time/deck.csv", {}, "peak", 15.8, "14T09:30:00", False),
    ],
)
def test_a_loggers_file_gives_its_newest_wind(file, options, quantity, wind, time, warning):
    about = forecast_wind(CASES / file, thresholds=[25], **options).attrs
    assert (about["quantity"], round(about["observed"], 1)) == (quantity, wind)
    assert (about["time"].isoformat(), about["thresholds"][0]["warning"]) == (f"2039-08-{time}", warning)


@pytest.mark.parametrize(
    ("file", "notice"),
    [
        ("flag-ignored-in-minute-rows/deck.csv", "1 × rows: flagged"),
        ("peak-of-another-sensor/mast.csv", "not used: WS_2 (m/s), Gust_2 (m/s)"),
        ("nrg-long-preamble/mast.txt", "its title names the zone UTC+08:00"),
    ],
)
def test_what_is_not_used_is_noticed(caplog, file, notice):
    forecast_wind(CASES / file)
    assert caplog.text.count(notice) == 1


def test_a_day_of_codis_has_its_station_and_day_in_its_name():
    frame = reports("codis-file-name").frame
    assert frame["time"].tolist() == list(pd.date_range("2039-08-14 17:00", periods=24, freq="h"))
    assert frame.loc[0, ["station", "air_pressure", "wind_speed"]].tolist() == ["C0Z990", 990.2, 17.3]


def test_hong_kongs_words_are_units_and_directions():
    frame = reports("hko-words").frame
    assert frame[["wind_speed", "wind_from_direction"]].count().tolist() == [12, 11]
    first = frame.loc[0, ["wind_speed", "wind_speed_of_gust", "wind_from_direction"]]
    assert first.tolist() == pytest.approx([61 / 3.6, 85 / 3.6, 45])


def test_special_metars_do_not_add_to_the_hours_rain():
    hours = pd.date_range("2039-08-14 23:00", periods=3, freq="h")
    hourly = hourly_reports(reports("metar-rain-summed").frame, hours, pd.Index(["A1"]))
    assert hourly[:, 0, STATION_ATTRIBUTES.index("precipitation_amount")].tolist() == [0, 15, 0]


def test_tens_of_degrees_and_centimetres_are_obeyed():
    frame = reports("unknown-unit-in-header").frame
    np.testing.assert_allclose(frame[["wind_from_direction", "precipitation_amount"]], [[220, 25]] * 13)


def test_the_names_of_points_stay_as_written():
    assert read_points(CASES / "point-names-as-numbers/points.csv")["point"].tolist() == [
        "007",
        "12.500",
        "3.0",
    ]


def test_points_may_be_in_degrees_and_minutes():
    points = read_points(CASES / "points-in-degrees-minutes/points.csv")
    np.testing.assert_allclose(points[["lat", "lon"]], [[25.1, 121.7], [25.0583, 121.6042]], atol=1e-4)
