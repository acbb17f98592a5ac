import numpy as np
import pandas as pd

from stormscale.features.drivers import hourly_values
from stormscale.settings.inputs import Storms
from stormscale.stages.sites import split_by_year


def test_storms_without_a_run_split_by_year_and_follow_a_held_back_storm_that_they_overlap():
    starts = {
        "2030-a": "2030-07-01",
        "2031-b": "2031-07-01",
        "2031-gate": "2031-08-01",
        "2031-beside": "2031-08-02",
        "2031-late": "2031-12-31",
        "2032-c": "2032-01-01",
    }
    times = pd.DataFrame({storm: pd.date_range(day, periods=30, freq="h") for storm, day in starts.items()}).T
    settings = Storms(tracks="tracks.csv", validation_years=(2031,), test_years=(2032,))
    splits = split_by_year(times, {"2031-gate": "gate"}, settings)
    assert splits == ["training", "validation", "gate", "gate", "test", "test"]


def test_an_hour_has_its_highest_gust_and_its_latest_mean():
    times, stations = pd.date_range("2030-07-01 01:00", periods=2, freq="h"), pd.Index(["a"])
    moments = pd.to_datetime(["2030-07-01 00:20", "2030-07-01 01:00"])
    reports = pd.DataFrame(
        {"time": moments, "station": "a", "wind_speed": [20, 10], "wind_speed_of_gust": [30, 15]}
    )
    for frame, column, first in (
        (reports, "wind_speed", 10),
        (reports, "wind_speed_of_gust", 30),
        (reports.iloc[:, :3], "wind_speed_of_gust", np.nan),
    ):
        np.testing.assert_array_equal(hourly_values(frame, times, stations, column), [[first], [np.nan]])
