import numpy as np
import pandas as pd
import pytest

from stormscale.errors import InputError
from stormscale.features.cases import STATION_ATTRIBUTES
from stormscale.features.drivers import hourly_frames, hourly_reports, usable_hours
from stormscale.tracks.hourly import hourly_attributes, hourly_tracks

START = pd.Timestamp("2016-09-26")
NAN = np.nan


def track(count=3, **columns):
    usual = {"storm": "2016-megi", "lat": 20.0, "lon": 130.0, "agency": "JMA"}
    usual |= {"pressure_hpa": 960.0, "max_wind_ms": 40.0, "radius_km": 300.0}
    return pd.DataFrame({"time": pd.date_range(START, periods=count, freq="6h")} | usual | columns)


def test_a_storm_crosses_the_date_line_the_short_way():
    fixes = track(lat=0.0, lon=[178.0, 179.5, -179.0])
    hourly = hourly_attributes(fixes)
    assert hourly["lon"].iloc[[7, 9]].tolist() == [179.75, -179.75]
    assert hourly["speed_kmh"].tolist() == pytest.approx([111.2 / 4] * 13, rel=1e-3)
    assert set(hourly["heading_deg"]) == {90}
    assert hourly_attributes(fixes, around_lon=175)["lon"].iloc[-1] == 181


def test_what_an_agency_leaves_out_is_estimated_and_marked_and_never_calm():
    fixes = track(pressure_hpa=[1002, 996, 990.0], max_wind_ms=[NAN, 18, 20], radius_km=[NAN, NAN, 150])
    hourly = hourly_attributes(fixes)
    assert hourly["wind_estimated"].tolist() == [True] * 6 + [False] * 7
    assert hourly["radius_estimated"].tolist() == [True] * 12 + [False]
    assert 10 < hourly["max_wind_ms"].iloc[0] < 18
    assert hourly["radius_km"].between(100, 150).all()


def test_one_missing_fix_is_bridged_by_its_neighbours():
    assert hourly_attributes(track(radius_km=[500, NAN, 600]))["radius_km"].iloc[6] == 550


def test_pressure_and_wind_stand_in_for_each_other_but_one_is_needed():
    # Atkinson and Holliday give 83 knots over one minute at 960 hPa, which is 77 over ten.
    assert hourly_attributes(track(max_wind_ms=NAN))["max_wind_ms"].iloc[0] == pytest.approx(39.8, abs=0.3)
    assert hourly_attributes(track(pressure_hpa=NAN))["pressure_hpa"].iloc[0] == pytest.approx(960, abs=1)
    with pytest.raises(InputError, match="neither a pressure nor a wind"):
        hourly_attributes(track(pressure_hpa=NAN, max_wind_ms=NAN))


def test_tracks_in_any_order_are_interpolated_each_by_itself():
    first = track(member="1", lon=[179, -179, -178.0], radius_km=[NAN, 200, 200], rmw_km=[NAN, 30, 60])
    second = track(member="2", max_wind_ms=[NAN, 20, 26], radius_km=NAN, circle_km=[0, NAN, 120])
    late = track(member="", storm="2016-chaba", time=START + pd.to_timedelta([30, 150, 200], "min"))
    hourly = hourly_tracks(pd.concat([first, second, late]).sample(frac=1, random_state=1))
    assert hourly["member"].tolist() == [""] * 3 + ["1"] * 13 + ["2"] * 13
    assert hourly["time"].dt.hour.tolist() == [1, 2, 3, *range(13), *range(13)]
    one, two = (hourly[hourly["member"] == member].iloc[::3] for member in "12")
    assert one["lon"].tolist() == [179, -180, -179, -178.5, -178]
    assert one["rmw_km"].tolist() == [30, 30, 30, 45, 60]
    assert two["max_wind_ms"].tolist() == [20, 20, 20, 23, 26]
    assert two["circle_km"].tolist() == [0, 30, 60, 90, 120]
    assert two["rmw_km"].count() == one["circle_km"].count() == two["speed_kmh"].max() == 0


@pytest.mark.parametrize(
    ("columns", "last"),
    [
        ({"radius_km": [500, NAN, NAN], "max_wind_ms": [40, 30, 16]}, 500),
        ({"radius_km": [450, 500, NAN], "max_wind_ms": 16, "issued": START + pd.Timedelta(hours=6)}, 500),
        ({"radius_km": [450, 500, NAN]}, 500),
        ({"radius_km": [450, 500, NAN], "max_wind_ms": [40, 30, 16]}, 200),
    ],
)
def test_a_forecasts_radius_is_carried_on_but_not_a_dying_storms(columns, last):
    assert hourly_attributes(track(**columns))["radius_km"].iloc[-1] == last


@pytest.mark.parametrize(("hours", "lon"), [([0, 6, 90, 96], 130.0), ([0, 6, 12, 18], [130, 130, 150, 150])])
def test_no_hour_is_made_up_between_fixes_that_cannot_be_joined(hours, lon):
    hourly = hourly_attributes(track(4, time=START + pd.to_timedelta(hours, "h"), lon=lon))
    assert list(hourly.index) == list(
        START + pd.to_timedelta([*range(7), *range(hours[2], hours[3] + 1)], "h")
    )
    assert hourly["speed_kmh"].max() == 0


def test_an_hour_has_the_latest_report_before_it_and_the_sum_of_its_rain():
    times = START + pd.to_timedelta([-70, -30, -10, 5], "min")
    reports = pd.DataFrame({"time": times, "station": "A"} | dict.fromkeys(STATION_ATTRIBUTES, NAN))
    reports = reports.assign(wind_speed=[1.0, 2, 3, 4], precipitation_amount=[1.0, 2, 4, 8])
    observed = hourly_reports(reports, pd.DatetimeIndex([START]), pd.Index(["B", "A"]))
    np.testing.assert_array_equal(observed[0, :, [5, 7]], [[NAN, 3], [NAN, 6]])


def test_each_hour_takes_the_frame_that_is_on_it_or_seconds_from_it():
    frames = hourly_frames(np.array([0, 1800, 3590, 3720, 6000, 10800]))
    assert dict(zip(frames.index.hour, frames, strict=True)) == {0: 0, 1: 2, 3: 5}


def test_a_run_may_outlast_its_track_a_little_but_not_much():
    hours, notices = usable_hours("2016-megi", pd.date_range(START, periods=15, freq="h"), track())
    assert (len(hours), notices) == (
        13,
        ["2016-megi: 2 hours of its run lie beyond its track, and are left out."],
    )
    with pytest.raises(InputError, match="to 2016-09-26 12:00 UTC, and does not cover"):
        usable_hours("2016-megi", pd.date_range(START, periods=30, freq="h"), track())
