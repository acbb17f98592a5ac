import numpy as np
import pandas as pd
import pytest

from stormscale.errors import InputError
from stormscale.readers.anemometers.records import open_logger, read_record, read_records
from stormscale.settings.inputs import TableLayout

MAST = {"columns": {"mean": "Spd60mS"}, "units": "m/s"}


def write(tmp_path, rows, header="time,mean,peak"):
    (path := tmp_path / "bridge.csv").write_text("\n".join([header, *rows, ""]))
    return str(path)


def minutes(*stamps):
    return [f"2023-09-01T01:{stamp}Z,{index + 1},20" for index, stamp in enumerate(stamps)]


@pytest.mark.parametrize(
    ("name", "layout", "time", "winds", "step"),
    [
        ("ndbc_realtime_44013.txt", {}, "2022-06-05 12:30Z", [5, 6], 10),
        ("toa5_campbell_scientific_demo_data1.csv", MAST, "2016-01-09 15:40Z", [7.884, 10.05], 10),
        ("windographer_demo_data1.txt", MAST | {"units": None}, "2016-01-09 15:50Z", [7.884, 10.05], 10),
        ("davis_weatherlink.txt", {"units": "mph"}, "2020-03-06 13:30", [1.78816, 5.36448], 5),
        (
            "hko_saola_wide.csv",
            {"units": "km/h", "columns": {"mean": "hka_windspeed"}},
            "2023-09-01 01:21Z",
            [21 / 3.6, np.nan],
            1,
        ),
    ],
)
def test_loggers_files_read_as_they_come_whole_and_line_by_line(data, name, layout, time, winds, step):
    path = data / "formats/anemometers" / name
    record, logger = (read(str(path), TableLayout(**layout)) for read in (read_record, open_logger))
    for frame in record.frame, logger.parse(path.read_bytes()[logger.offset :]):
        np.testing.assert_allclose(frame.loc[pd.Timestamp(time)], winds)
    assert record.step == logger.step == pd.Timedelta(minutes=step)
    assert record.utc == logger.utc == time.endswith("Z")


def test_a_mast_gives_a_record_for_each_sensor_and_asks_when_one_is_wanted(data):
    path = str(data / "formats/anemometers/toa5_campbell_scientific_demo_data1.csv")
    records = read_records(path)
    assert [record.height_m for record in records] == [80, 80, 60, 60, 40, 40]
    assert records[0].frame.iloc[0].tolist() == [8.37, 11.37]
    with pytest.raises(InputError, match="Choose one with --mean: Spd80mN, Spd80mS"):
        read_record(path)


def test_campbells_own_quoting_and_names(tmp_path):
    header = '"TOA5","Pier","CR1000"\n'
    header += '"TIMESTAMP","RECORD","WS_ms_S_WVT","WindDir_D1_WVT","WS_ms_Max","WS_ms_TMx"\n'
    header += '"TS","RN","meters/second","Deg","meters/second",""\n"","","WVc","WVc","Max","TMx"'
    rows = (
        '"2023-09-01 01:00:00",0,7.5,10,9,"2023-09-01 00:59:10"',
        '"2023-09-01 01:01:00",1,"NAN",0,"NAN",""',
    )
    np.testing.assert_array_equal(read_record(write(tmp_path, rows, header)).frame, [[7.5, 9], [np.nan] * 2])


def test_a_long_table_gives_a_record_for_each_station(tmp_path):
    rows = [
        f"2023-09-01 01:0{minute},{name},{wind}" for minute in (0, 1) for name, wind in (("A", 5), ("B", 7))
    ]
    records = read_records(write(tmp_path, rows, "time,station,mean"))
    assert {one.name: one.frame["mean"].tolist() for one in records} == {
        "bridge_A": [5, 5],
        "bridge_B": [7, 7],
    }


def test_gaps_stay_empty_and_a_jittery_clock_keeps_its_steps(tmp_path):
    record = read_record(write(tmp_path, minutes("00:01", "00:59", "02:00", "03:02", "06:00")))
    assert record.frame.index[0] == pd.Timestamp("2023-09-01 01:00Z")
    np.testing.assert_array_equal(record.frame["mean"], [1, 2, 3, 4, np.nan, np.nan, 5])


def test_codes_impossible_values_and_contradictions_are_counted_and_never_kept(tmp_path):
    cells = ["-999,MM", "250,9", "9,3", "oops,9", "8,9"]
    rows = [f"2023-09-01 01:0{minute},{pair}" for minute, pair in enumerate(cells)] + ["2023-09-01 01:04,7,9"]
    record = read_record(write(tmp_path, rows))
    assert record.frame.count().tolist() == [1, 3]
    assert record.dropped == {
        "mean: missing-value code": 1,
        "mean: impossible": 1,
        "mean: unreadable": 1,
        "mean: repeated with another value": 1,
        "peak: missing-value code": 1,
        "peak: below its mean": 1,
    }


def test_a_record_keeps_its_own_clock_unless_told_its_zone(tmp_path):
    path = write(tmp_path, ["2023-09-01 09:00,5,6", "2023-09-01 09:01,5,6"])
    assert str(read_record(path).frame.index[0]) == "2023-09-01 09:00:00"
    assert (
        str(read_record(path, TableLayout(timezone="Asia/Taipei")).frame.index[0])
        == "2023-09-01 01:00:00+00:00"
    )


def test_dates_that_could_be_either_way_round_name_the_line_and_the_option(tmp_path):
    with pytest.raises(
        InputError, match=r"line 2: time is '01/09/2023 09:00'.*day or the month.*--date-format"
    ):
        read_record(write(tmp_path, ["01/09/2023 09:00,5,6", "01/09/2023 09:01,5,6"]))


def test_a_mistyped_year_is_refused_by_its_line(tmp_path):
    rows = minutes("00", "01", "02", "03")
    rows[1] = rows[1].replace("2023", "2123")
    with pytest.raises(InputError, match=r"line 3: 2123-09-01 01:01:00 lies 36,5\d\d days from the rest"):
        read_record(write(tmp_path, rows))


def test_one_garbled_line_is_counted_but_many_are_an_error(tmp_path):
    rows = [f"{time:%Y-%m-%d %H:%M},5,6" for time in pd.date_range("2023-09-01", periods=200, freq="min")]
    assert read_record(write(tmp_path, [*rows, "20#3-09,5,6"])).dropped == {"rows: no readable time": 1}
    with pytest.raises(InputError, match="line 202: time is '20#3-09'"):
        read_record(write(tmp_path, rows + ["20#3-09,5,6"] * 5))


def test_raw_components_are_reduced_to_minutes_without_their_flagged_samples(tmp_path):
    times = pd.date_range("2023-09-01", periods=1200, freq="100ms")
    rows = [f"{time},30,40,bad" if 100 <= n < 200 else f"{time},3,4,0" for n, time in enumerate(times)]
    record = read_record(write(tmp_path, rows, "time,u,v,flag"))
    assert record.frame.to_numpy().tolist() == [[5, 5], [5, 5]]
    assert (record.averaging_s, record.dropped) == (60, {"speed: flagged": 100})


def test_a_logger_skips_bad_lines_and_keeps_the_order_of_its_dates(tmp_path):
    logger = open_logger(write(tmp_path, ["31/08/2023 23:58,5,6", "31/08/2023 23:59,5,6"]))
    parsed = logger.parse(b"01/09/2023 00:00,7,8\nreboot\n01/09/2023 00:01,1,2,3,4\n")
    assert parsed.to_dict("index") == {pd.Timestamp("2023-09-01"): {"mean": 7, "peak": 8}}
