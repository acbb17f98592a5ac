import numpy as np
import pandas as pd
import pytest

from stormscale.errors import InputError
from stormscale.features.cases import STATION_ATTRIBUTES
from stormscale.features.drivers import hourly_frames, hourly_reports, usable_hours
from stormscale.tracks.agencies import convert
from stormscale.tracks.hourly import hourly_attributes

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


def test_another_agencys_track_is_converted_with_a_notice(caplog):
    converted = convert(track(agency="JTWC"), "JMA")
    assert converted["max_wind_ms"].tolist() == pytest.approx([37.2] * 3)
    assert (converted["radius_km"] > 300).all()
    assert "converted from JTWC's practice to JMA's" in caplog.text
    pd.testing.assert_frame_equal(convert(converted, "JTWC"), track(agency="JTWC"))


def test_a_model_that_never_saw_a_measured_radius_is_not_given_one():
    assert convert(track(), "CMA")["radius_km"].isna().all()


def test_a_track_with_no_agency_is_taken_as_the_training_agencys_with_a_notice(caplog):
    pd.testing.assert_frame_equal(convert(track(agency=""), "JMA"), track())
    assert "names no agency" in caplog.text


@pytest.mark.parametrize(("source", "target"), [("CWA", "JMA"), ("JMA", "CWA"), ("JMA", "")])
def test_what_cannot_be_converted_is_refused(source, target):
    with pytest.raises(InputError, match=f"is {source}'s"):
        convert(track(agency=source), target)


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
