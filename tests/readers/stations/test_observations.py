import tomllib

import numpy as np
import pandas as pd
import pytest

from stormscale.errors import InputError
from stormscale.readers.stations.lists import read_stations
from stormscale.readers.stations.observations import read_observations
from stormscale.settings.inputs import Observations, TableLayout

STATIONS = pd.DataFrame({"station": ["466920", "466940"], "name": ["Taipei", "Keelung"]})
NOON = "2016-09-27T12:00Z"
WINDS = ["wind_speed", "wind_speed_of_gust"]


def read(tmp_path, files, **layout):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return read_observations(tmp_path, Observations(files="any", **layout), STATIONS)


def at(reports, time, station="466920"):
    return reports.frame.set_index(["time", "station"]).loc[pd.Timestamp(time), station]


@pytest.mark.parametrize(
    ("files", "layout"),
    [
        ({"a.csv": f"time,station,wind_speed\n{NOON},466940,10\n{NOON},466920,5\n"}, {}),
        ({"a.csv": f"time,name,wind_speed\n{NOON},TAIPEI,5\n{NOON},keelung,10\n"}, {}),
        ({"a.csv": f"time,Taipei_ws,Keelung_ws\n{NOON},18,36\n"}, {"units": "km/h"}),
        ({"a.csv": f"time,466920,466940\n{NOON},5,10\n"}, {"units": "m/s"}),
        (
            {"a.csv": f"time,F Taipei,F Keelung\n{NOON},5,10\n"},
            {"units": "m/s", "columns": {"wind_speed": "F {station}"}},
        ),
        (
            {
                "2016_466920.csv": f"time,wind_speed\n{NOON},5\n",
                "Keelung/2016.csv": f"time,wind_speed\n{NOON},10\n",
            },
            {},
        ),
    ],
    ids=["long", "by name", "wide", "wide and bare", "wide by pattern", "a file each"],
)
def test_every_arrangement_gives_the_same_reports(tmp_path, files, layout):
    frame = read(tmp_path, files, **layout).frame
    assert frame["time"].tolist() == [pd.Timestamp("2016-09-27 12:00")] * 2
    assert frame.set_index("station")["wind_speed"].to_dict() == {"466920": 5, "466940": 10}


def test_both_codis_layouts_read_as_they_come(data):
    reports = read_observations(data / "formats/stations/4669[24]0_*", None, STATIONS)
    megi = at(reports, "2016-09-27 14:00")
    assert megi[["air_pressure", "air_temperature", "wind_speed", "wind_from_direction"]].tolist() == [
        977.7,
        28.6,
        13.1,
        90,
    ]
    assert at(reports, "2016-09-27 16:00")["precipitation_amount"] == 0  # -9.8, a trace
    assert np.isnan(at(reports, "2016-01-04 03:00")["wind_from_direction"])  # 999.9
    assert at(reports, "2019-08-01 16:00")["dew_point_temperature"] == 23.7  # Hour 24 in Taipei.


def test_ndbc_gives_its_own_zone_and_units(data):
    buoy = pd.DataFrame({"station": ["44013"], "name": ["Boston"]})
    reports = read_observations(data / "formats/anemometers/ndbc_realtime_44013.txt", None, buoy)
    assert at(reports, "2022-06-05 12:30", "44013").dropna().to_dict() == {
        "air_pressure": 1015.0,
        "wind_speed": 5,
        "wind_from_direction": 290,
        "wind_speed_of_gust": 6,
    }


def test_davis_gives_its_wind_and_no_temperature_from_its_transmitter_column(data):
    layout = Observations(files="any", station="Taipei", units="mph", timezone="UTC")
    reports = read_observations(data / "formats/anemometers/davis_weatherlink.txt", layout, STATIONS)
    assert at(reports, "2020-03-06 13:30").dropna().to_dict() == pytest.approx(
        {
            "relative_humidity": 47,
            "wind_speed": 1.78816,
            "wind_from_direction": 225,
            "wind_speed_of_gust": 5.36448,
        }
    )


def test_a_big5_file_of_wet_hours_has_its_midnights_and_its_dry_hours(data):
    layout = TableLayout(
        timezone="UTC+8",
        columns={"time": "accu_end_time", "precipitation_amount": "accu_value"},
    )
    banqiao = pd.DataFrame({"station": ["466880"], "name": ["Banqiao"]})
    reports = read_observations(data / "formats/stations/rain_big5.csv", layout, banqiao)
    rain = reports.frame.set_index("time")["precipitation_amount"]
    assert rain["2015-07-09 15:00":"2015-07-09 17:00"].tolist() == [0, 2, 5]


def test_a_report_stamped_with_its_start_counts_from_its_end(data):
    layout = Observations(files="any", station="Taipei", units="m/s", columns={"wind_speed": "Spd80mN"})
    reports = read_observations(data / "formats/anemometers/windographer_demo_data1.txt", layout, STATIONS)
    assert at(reports, "2016-01-09 15:40")["wind_speed"] == 8.37


def test_codes_are_counted_but_a_pressure_of_999_9_is_weather(tmp_path):
    rows = ["999.9,999.9,V,T", "999,-999.5,NNW,X", "9999,/,360,&"]
    text = "time,station,air_pressure,wind_speed,wind_from_direction,precipitation_amount\n"
    reports = read(
        tmp_path,
        {"a.csv": text + "".join(f"2016-09-27T0{n}:00Z,466920,{row}\n" for n, row in enumerate(rows))},
    )
    measured = reports.frame[["air_pressure", "wind_speed", "wind_from_direction", "precipitation_amount"]]
    nan = np.nan
    np.testing.assert_array_equal(
        measured, [[999.9, nan, nan, 0], [999, nan, 337.5, nan], [nan, nan, 0, nan]]
    )
    assert sum(reports.dropped.values()) == 7


@pytest.mark.parametrize(
    "given", ["dew_point_temperature,20", "relative_humidity,55.1", "vapour_pressure,23.39"]
)
def test_the_three_humidities_fill_one_another_in(tmp_path, given):
    # Water's saturation pressure is 23.39 hPa at 20 °C and 42.47 hPa at 30 °C.
    name, value = given.split(",")
    frame = read(
        tmp_path, {"a.csv": f"time,station,air_temperature,{name}\n{NOON},466920,30,{value}\n"}
    ).frame
    humidity = frame[["dew_point_temperature", "relative_humidity", "vapour_pressure"]].iloc[0]
    assert humidity.tolist() == pytest.approx([20, 55.1, 23.39], abs=0.06)


def test_files_complete_each_other_and_unknown_stations_are_named(tmp_path):
    wind = f"time,station,wind_speed\n{NOON},466920,5\n{NOON},C0A9,7\n"
    reports = read(tmp_path, {"wind.csv": wind, "heat.csv": f"time,station,Temp (°F)\n{NOON},466920,86\n"})
    assert reports.frame[["wind_speed", "air_temperature"]].iloc[0].tolist() == pytest.approx([5, 30])
    assert (len(reports.frame), reports.strangers) == (1, ("C0A9",))


def test_an_hourly_report_at_23_59_is_that_of_midnight(tmp_path):
    text = "time,station,wind_speed\n2016-09-27T23:00Z,466920,5\n2016-09-27T23:59Z,466920,6\n"
    assert at(read(tmp_path, {"a.csv": text}), "2016-09-28 00:00")["wind_speed"] == 6


def test_a_frame_is_read_like_a_file():
    frame = pd.DataFrame(
        {"station": [466920], "wind_speed": [5.0]}, pd.DatetimeIndex(["2016-09-27 20:00+08:00"])
    )
    assert at(read_observations(frame, None, STATIONS), "2016-09-27 12:00")["wind_speed"] == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "time,station,wind_speed\n2016-09-25 09:00,466920,5\n",
            r'no time zone \(the first is "2016-09-25 09:00"\)',
        ),
        (f"time,station,WS\n{NOON},466920,5\n", "WS has no known unit"),
        (f"time,wind_speed\n{NOON},5\n", "does not say whose reports it holds"),
        (
            "time,station,air_temperature\n"
            + "".join(f"2016-09-27T0{n}:00Z,466920,30{n}\n" for n in range(6)),
            "looks like K",
        ),
    ],
)
def test_what_a_file_leaves_open_is_asked_for(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, {"reports.csv": text})


def test_both_sections_of_real_gusts_read_and_the_second_gives_no_mean_wind(data):
    folder = data / "taiwan"
    stations = read_stations(folder / "stations.csv")
    first, second = (
        read_observations(folder / section["files"], Observations(**section), stations)
        for section in tomllib.loads((folder / "sites.toml").read_text())["observations"]
    )
    assert at(first, "2015-09-27 00:00", "466880")[WINDS].tolist() == [1.0, 2.4]
    assert at(second, "2019-07-16 00:00", "466880")["wind_speed_of_gust"] == 2.8
    assert second.frame["wind_speed"].isna().all()


@pytest.mark.parametrize(
    ("names", "layout", "winds"),
    [
        ("wind_speed,wind_speed_of_gust", {}, [9, 18]),
        ("remark,wind_speed_of_gust", {}, [np.nan, 18]),
        ("WS,Gust", {"units": {"wind_speed": "km/h"}}, [2.5, 5]),
        ("WS,G", {"units": "m/s", "columns": {"wind_speed_of_gust": "G"}}, [np.nan, 18]),
        ("wind_speed,G", {"units": "m/s", "columns": {"wind_speed_of_gust": "G"}}, [9, 18]),
        ("wind_speed,gust", {}, [9, np.nan]),
    ],
)
def test_a_gust_is_read_beside_the_mean_or_alone_and_never_by_a_guess(tmp_path, names, layout, winds):
    frame = read(tmp_path, {"a.csv": f"time,station,{names}\n{NOON},466920,9,18\n"}, **layout).frame
    np.testing.assert_allclose(frame[WINDS], [winds])


@pytest.mark.parametrize(
    ("rain", "total", "notices"), [(None, 28, 1), ("interval", 28, 0), ("running", 15, 0)]
)
def test_rain_that_only_rises_within_an_hour_is_queried_until_its_kind_is_set(
    tmp_path, caplog, rain, total, notices
):
    rows = [
        f"2016-09-27T{time}Z,466920,{mm}\n"
        for time, mm in {"11:00": 0, "11:20": 4, "11:40": 9, "12:00": 15}.items()
    ]
    frame = read(tmp_path, {"a.csv": "time,station,rain\n" + "".join(rows)}, rain=rain).frame
    assert (frame["precipitation_amount"].sum(), caplog.text.count("running total")) == (total, notices)


@pytest.mark.parametrize(
    ("title", "names", "cells"),
    [
        ("Times are UTC+8\n", "time", "2016-09-27 20:00"),
        ("Exported 2020-01-01 10:00 UTC\nTime zone: Asia/Taipei (UTC+8)\n", "time", "2016-09-27 20:00"),
        ("", "time (JST)", "2016-09-27 21:00"),
        ("", "time,timezone", "2016-09-27 20:00,Asia/Taipei"),
        ("", "date,time (UTC)", "20160927,1200"),
        ("", "hour (UTC),day,year,month", "12,27,2016,9"),
    ],
)
def test_a_stated_clock_is_obeyed_wherever_it_stands(tmp_path, title, names, cells):
    reports = read(tmp_path, {"a.csv": f"{title}{names},station,wind_speed\n{cells},466920,5\n"})
    assert at(reports, "2016-09-27 12:00")["wind_speed"] == 5


@pytest.mark.parametrize(
    ("title", "names", "cells", "ours", "value"),
    [
        ("Wind in knots, temperature in °F\n", "temperature", "86", "air_temperature", 30),
        ("Wind in knots, temperature in °F\n", "WS", "10", "wind_speed", 5.144),
        ("", "temp (0.1 °C)", "253", "air_temperature", 25.3),
        ("", "rain_in", "2", "precipitation_amount", 50.8),
        ("", "pressure,pressure_unit", "99.5,kPa", "air_pressure", 995),
        ("", "Wind (80 m; km h-1)", "36", "wind_speed", 10),
        ("", "wind_speed_cm_s", "360", "wind_speed", 3.6),
        ("", "wind_speed_10m (m/s),temperature_2m (K)", "5,300", "air_temperature", 26.85),
    ],
)
def test_a_stated_unit_is_obeyed_wherever_it_stands(tmp_path, title, names, cells, ours, value):
    frame = read(tmp_path, {"a.csv": f"{title}time,station,{names}\n{NOON},466920,{cells}\n"}).frame
    assert frame[ours][0] == pytest.approx(value, abs=1e-3)


@pytest.mark.parametrize(
    "name", ["rain (tips)", "wind_direction (points)", "wind_speed (Bft)", "pressure (°C)"]
)
def test_a_unit_that_cannot_be_obeyed_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=r"has no known unit \(its header says"):
        read(tmp_path, {"a.csv": f"time,station,{name}\n{NOON},466920,5\n"})
