"""A file as people save it gives the same numbers as a clean one, or a message."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stormscale.errors import InputError
from stormscale.readers.anemometers.records import read_record
from stormscale.readers.stations.lists import read_points, read_stations, read_storms
from stormscale.readers.tables import limits
from stormscale.readers.tracks.fixes import read_tracks
from stormscale.settings.inputs import TableLayout

CLEAN = "time,mean,peak\n2023-09-13 23:50,9.5,12.25\n2023-09-14 00:00,10,14.5\n2023-09-14 00:10,11.5,15\n"
HEADER, *ROWS = CLEAN.splitlines()
EXPECTED = {"2023-09-13 23:50": [9.5, 12.25], "2023-09-14 00:00": [10, 14.5], "2023-09-14 00:10": [11.5, 15]}

SAVED = {
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "old line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "a title": f"Wind speed and time, at the bridge\n,,\nSite,Tamsui,\n{CLEAN}",
    "Excel's separator line": f"sep=,\n{CLEAN}",
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "capitals and spaces": CLEAN.replace(HEADER, " Time , MEAN ,Peak").replace(",", ", "),
    "quotes": "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()),
    "unsorted and repeated": "\n".join([HEADER, ROWS[2], ROWS[0], ROWS[1], ROWS[0]]),
    "two files joined": "\n".join([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "a total and a note": f"{CLEAN}Total,31,41.75\nExported 2023-09-15\n",
    "a row of units": "\n".join([HEADER, ",m/s,m/s", *ROWS]),
    "units in the cells": CLEAN.replace("9.5", "34.2 km/h"),
    "a separator after each row": "\n".join([HEADER, *(f"{row}," for row in ROWS)]),
    "a last line being written": f"{CLEAN}2023-09-14 00:20,1",
    "date and time apart": CLEAN.replace("time", "Date,Time").replace(" ", ","),
    "date, hour and minute apart": CLEAN.replace("time", "date,hour,minute")
    .replace(" ", ",")
    .replace(":", ","),
    "five parts of a time": re.sub("[- :]", ",", CLEAN.replace("time", "year,month,day,hour,min")),
    "day numbers with decimal commas": "time;mean;peak\n"
    "45182,993056;9,5;12,25\n45183;10;14,5\n45183,006944;11,5;15\n",
    "a power cut's zeros": CLEAN.replace("14.5\n", "14.5\n\0\0\0\0"),
    "other names with units": CLEAN.replace(HEADER, "Timestamp,Wind speed [m/s],Gust (m s-1)"),
}


def read(tmp_path, content, **layout):
    path = tmp_path / "record.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_record(str(path), TableLayout(**layout))


def as_dict(record):
    return {f"{time:%Y-%m-%d %H:%M}": list(row) for time, row in record.frame.round(9).iterrows()}


@pytest.mark.parametrize("how", SAVED)
def test_a_saved_file_reads_like_a_clean_one(tmp_path, how):
    record = read(tmp_path, SAVED[how])
    assert (as_dict(record), record.dropped) == (EXPECTED, {})


@pytest.mark.parametrize("writer", ["to_excel", "to_parquet"])
def test_workbooks_and_parquet_read_like_text(tmp_path, writer):
    frame = pd.DataFrame(EXPECTED.values(), pd.to_datetime(list(EXPECTED)), ["mean", "peak"])
    getattr(frame, writer)(path := tmp_path / "record.xlsx")
    assert as_dict(read_record(str(path))) == EXPECTED


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Zoë-Mölô", "utf-8"),
        ("臺北", "utf-8-sig"),
        ("基隆", "utf-16"),
        ("Saint-Benoît", "cp1252"),
        ("臺北氣象站", "cp950"),
    ],
)
def test_names_survive_excels_encodings(tmp_path, name, encoding):
    (path := tmp_path / "points.csv").write_text(f"point,lat,lon\n{name},25,121.5\n", encoding)
    assert read_points(path)["point"].tolist() == [name]


@pytest.mark.parametrize(
    ("name", "encoding"), [("Łeba", "cp1250"), ("臺北", "big5"), ("厦门", "gbk"), ("부산", "cp949")]
)
def test_a_guessed_code_page_is_announced_and_can_be_overruled(tmp_path, caplog, name, encoding):
    (path := tmp_path / "stations.csv").write_text(f"station,lat,lon\n{name},54.8,17.5\n", encoding)
    assert read_stations(path, TableLayout(encoding=encoding))["name"].tolist() == [name]
    read_stations(path)
    assert caplog.text.count("set `encoding`") == 1
    with pytest.raises(InputError, match="not in the encoding utf-8"):
        read_stations(path, TableLayout(encoding="utf-8"))


@pytest.mark.parametrize(
    ("header", "layout", "metres_a_second"),
    [
        ("mean (km/h)", {}, 10),
        ("mean (10 min) [km/h]", {}, 10),
        ("WS_kph_Avg", {}, 10),
        ("wind_kt", {}, 18.52),
        ("Wind (over 1 minute) speed in km/h", {}, 10),
        ("Speed", {"units": "mph"}, 16.09344),
        ("mean", {"units": "knots"}, 18.52),
        ("mean (m/s),peak (kt)", {}, 36),
        ("Sensor 4", {"units": "km/h", "columns": {"mean": "sensor 4"}}, 10),
    ],
)
def test_wind_is_converted_from_its_stated_unit(tmp_path, header, layout, metres_a_second):
    record = read(tmp_path, f"time,{header}\n2023-09-13 10:00,36\n2023-09-13 10:01,36\n", **layout)
    assert record.frame["mean"].tolist() == pytest.approx([metres_a_second] * 2)


@pytest.mark.parametrize(
    ("content", "layout", "message"),
    [
        (CLEAN.replace("mean", "speed"), {}, "speed has no known unit"),
        (CLEAN.replace("mean", "Wind Speed"), {}, "Wind Speed has no known unit"),
        (CLEAN.replace("mean", "mean (Beaufort)"), {}, "no known unit"),
        (CLEAN.replace("mean", "mean (km/h)"), {"units": "m/s"}, "in km/h by its header"),
        (f"Wind in knots\n{CLEAN}", {"units": "m/s"}, "in knots by its title, but units says m/s"),
        (f"Wind alarm at 40 knots\n{CLEAN}", {}, "mean has no unit, and the file mentions knots"),
        (CLEAN.replace("mean", "mean (km/h)"), {}, "peak has no unit, and the file mentions km/h"),
        (
            "\n".join([f"{HEADER},Unit", *(f"{row},mph" for row in ROWS)]),
            {"units": "kt"},
            "in mph by its column",
        ),
        (CLEAN, {"units": "furlongs"}, "Choose from: m/s, km/h"),
        (CLEAN.replace("peak", "MEAN"), {}, "mean and MEAN could each be mean"),
        (CLEAN.replace("time", "when"), {}, "no column for time; it has when, mean, peak"),
        (CLEAN, {"columns": {"mean": "maen"}}, "Did you mean mean"),
        (CLEAN, {"columns": {"WS": "mean"}}, "maps our names to the file's"),
        (CLEAN.replace("10,14.5", "10,0,14,5"), {}, "line 3: it has 5 cells and the header 3"),
        ("date,clock,mean\n" + "".join(f"2023-09-13,1{n}h,5\n" for n in range(3)), {}, "no column for time"),
        ("time,mean\n23:50,5\n23:55,5\n", {}, "no column holds the date"),
        (HEADER, {}, "no rows"),
        ("", {}, "is empty"),
        (b"PK\x03\x04 and no more", {}, "not a readable workbook"),
        (b"PAR1 and no more", {}, "not readable Parquet"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, content, layout, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, **layout)


@pytest.mark.parametrize(
    ("limit", "what"), [("FILE_BYTES", "bytes"), ("ROWS", "rows"), ("COLUMNS", "columns")]
)
def test_a_file_past_a_limit_is_refused(tmp_path, monkeypatch, limit, what):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match=f"{what}, and the limit is 2"):
        read(tmp_path, CLEAN)


def test_places_may_have_hemispheres_and_ids_that_a_spreadsheet_took_for_numbers(tmp_path):
    (path := tmp_path / "s.csv").write_text(
        'ID;Latitude;Long;Elevation (ft)\n466.920;25,5°S;121,25 W;"1.000"\n'
    )
    assert read_stations(path).iloc[0].tolist() == ["466920", "466920", -25.5, -121.25, pytest.approx(304.8)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,121.5,25\n", "line 2: lat is '121.5', but lat lies from -90 to 90"),
        ("A,25,121\nB,,\n", "line 3: lat is ''"),
        ("A,25,121\nA,24,121\n", "line 3: point is 'A', which an earlier line describes differently"),
    ],
)
def test_a_place_is_never_dropped_in_silence(tmp_path, rows, message):
    (path := tmp_path / "points.csv").write_text(f"point,lat,lon\n{rows}")
    with pytest.raises(InputError, match=message):
        read_points(path)


def test_the_day_in_a_files_name_is_not_given_to_rows_past_its_midnight(tmp_path):
    (path := tmp_path / "mast_20230913.csv").write_text("time,mean\n23:50,5\n23:55,5\n00:00,6\n")
    with pytest.raises(InputError, match="line 4: time is '00:00', on another day"):
        read_record(str(path))


def test_a_typed_list_keeps_its_short_last_line(tmp_path):
    (path := tmp_path / "stations.csv").write_text("station,lat,lon,elevation_m\nA,25,121,5\nB,24,120")
    assert read_stations(path)["lon"].tolist() == [121, 120]


@pytest.mark.parametrize(
    ("reader", "text", "lines"),
    [
        (read_points, "point,lat,lon\nA,25,121\n,,\nOld Harbour Bridge,,\n", "4"),
        (read_storms, "year,name\n2031,Alder\n,Birch\n2032,\n", "3, 4"),
        (read_tracks, "time,lat,lon,pressure_hpa\n2031-07-21,20,125,950\n,21,124,950\n", "3"),
    ],
)
def test_a_row_taken_for_a_note_is_named(tmp_path, caplog, reader, text, lines):
    (path := tmp_path / "list.csv").write_text(text)
    assert len(reader(path)) == 1
    assert f"line {lines}: left out" in caplog.text


def test_a_storms_two_days_share_one_order(tmp_path):
    (path := tmp_path / "storms.csv").write_text("name,first_day,last_day\nAlder,28/9/2031,2/10/2031\n")
    assert read_storms(path)["last_day"].tolist() == [pd.Timestamp("2031-10-02")]


def test_cwas_station_list_and_the_papers_storms_read_as_they_come(data):
    stations = read_stations(data / "formats/stations/weather_sta_list.csv").set_index("station")
    assert stations.loc["466920"].tolist() == ["臺北", 25.037658, 121.514853, 6.3]
    storms = read_storms(data / "taiwan/storms.csv").set_index("storm")
    assert len(storms) == 47
    assert storms.loc["2014-fung-wong"].tolist() == [pd.Timestamp("2014-09-19"), pd.Timestamp("2014-09-22")]


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    tenths=st.lists(st.integers(0, 800), min_size=2, max_size=12),
    dialect=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("|", ".")]),
    columns=st.permutations(["time", "mean", "remark"]),
    title=st.sampled_from(["", "Bridge log\n", "# from 2023-09-13\n\n"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    shuffle=st.randoms(use_true_random=False),
)
def test_any_mix_of_habits_gives_the_same_winds(
    tmp_path_factory, tenths, dialect, columns, title, ending, encoding, shuffle
):
    times, winds = pd.date_range("2023-09-13", periods=len(tenths), freq="min"), np.array(tenths) / 10
    frame = pd.DataFrame({"time": times, "mean": winds, "remark": "gusty; 5 °C, wet"})[columns]
    frame = frame.iloc[shuffle.sample(range(len(frame)), len(frame))]
    text = title + frame.to_csv(index=False, sep=dialect[0], decimal=dialect[1], lineterminator="\n")
    record = read(tmp_path_factory.getbasetemp(), text.replace("\n", ending).encode(encoding))
    assert record.frame["mean"].to_dict() == dict(zip(times, winds, strict=True))


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(place=st.integers(0, len(CLEAN)), cut=st.integers(0, 30), junk=st.text('\n,;"\0 :-.T9é\t', max_size=4))
def test_a_mangled_file_gives_possible_winds_or_a_message(tmp_path_factory, place, cut, junk):
    try:
        outcome = read(tmp_path_factory.getbasetemp(), CLEAN[:place] + junk + CLEAN[place + cut :]).frame
    except InputError as error:
        outcome = str(error)
    assert (
        "record.csv" in outcome
        if isinstance(outcome, str)
        else not (outcome.lt(0) | outcome.gt(120)).any(axis=None)
    )


def test_a_tracks_half_written_last_line_is_not_dropped_in_silence(tmp_path, caplog):
    (path := tmp_path / "t.csv").write_text(
        "time,lat,lon,pressure_hpa\n2031-07-21,20,125,950\n2031-07-22,21,12"
    )
    assert len(read_tracks(path)) == 1
    assert caplog.text.count("last line is left out") == 1
