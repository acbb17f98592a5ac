"""What a file says beside its values is obeyed or refused, wherever it stands."""

import pandas as pd
import pytest

from stormscale.api.tracks import read_tracks
from stormscale.errors import InputError
from stormscale.readers.anemometers.records import read_record
from stormscale.readers.stations.observations import read_observations
from stormscale.settings.inputs import TableLayout

TIMES = pd.date_range("2039-08-14 13:10", periods=6, freq="10min")
STATIONS = pd.DataFrame({"station": ["A1"], "name": ["Harbour"]})


@pytest.fixture
def table(tmp_path):
    def write(head, row, foot=""):
        rows = [row.format(t=time, i=i, minutes=10 * i) for i, time in enumerate(TIMES)]
        (path := tmp_path / "A1.csv").write_text("\n".join([head, *rows, foot]))
        return str(path)

    return write


@pytest.mark.parametrize(
    "file",
    [
        ("time,mean", "{t},36", "Note: all speeds are in km/h\n"),
        ("time,mean\n# Wind in km/h", "{t},36"),
        ("date,time,half,mean", "{t:%F},{t:%I:%M},PM,10"),
        ("time,Wind,Speed", "{t},NNE,36 km/h"),
        ("FORMATTED DATE_TIME,mean", "{t},10"),
        ("time (minutes since 2039-08-14 13:10),mean", "{minutes},10"),
        ("time,mean,Precip_Max (mm/h)", "{t},10,40"),
        ("time,mean,gust_factor,Max Daily Gust (m/s)", "{t},10,1.5,40"),
    ],
)
def test_a_record_is_the_same_however_it_is_put(table, file):
    frame = read_record(table(*file)).frame
    assert list(frame.index) == list(TIMES)
    assert frame["mean"].tolist() == pytest.approx([10] * 6)
    assert frame["peak"].isna().all()


def test_a_unit_that_changes_with_a_later_header_is_refused(table):
    file = table("time,mean (m/s)", "{t},10", "time,mean (km/h)\n2039-08-14 14:10:00,36\n")
    with pytest.raises(InputError, match=r"line 8: .* their units"):
        read_record(file)


def test_flags_that_are_not_used_are_named(table, caplog):
    read_record(table("time,mean,mean_qc", "{t},10,9"))
    assert "flags in mean_qc are not used" in caplog.text


def test_a_flag_drops_a_stations_report(table):
    reports = read_observations(table("time,wind_speed,flag", "{t}Z,10,{i}"), None, STATIONS)
    assert (len(reports.frame), reports.dropped) == (1, {"rows: flagged": 5})


def test_values_of_other_hours_and_heights_are_not_read(table):
    file = table("time,wind_speed,rain (24 h),precip_3h (mm),pressure (msl)", "{t}Z,10,80,20,990")
    frame = read_observations(file, None, STATIONS).frame
    assert list(frame.dropna(axis=1)) == ["time", "station", "wind_speed"]


def test_imperial_units_are_not_taken_for_ours(table):
    with pytest.raises(InputError, match="mentions imperial"):
        read_record(table("Units: imperial\ntime,mean", "{t},22"))


@pytest.mark.parametrize(("unit", "total"), [("mm/h", 12), ("mm", 72)])
def test_rates_of_rain_are_not_added_up(table, unit, total):
    file = table(f"time,wind_speed,rain ({unit})", "{t},10,12")
    frame = read_observations(file, TableLayout(timezone="UTC"), STATIONS).frame
    assert frame["precipitation_amount"].sum() == pytest.approx(total)


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("time,lat,NS,lon,EW", "{t},20,S,150,W"),
        ("time,lat (deg),lat_hem,lon (deg),lon_hem", "{t},-20,S,150,W"),
        ("time,lead (min),lat,lon", "2039-08-14 13:10,{minutes},-20,-150"),
        ("init_time,lead (min),lat,lon", "2039-08-14 13:10,{minutes},-20,-150"),
        ("time,utc_offset,lat,lon", "2039-08-14 03:{t:%M},-10,-20,-150"),
        ("storm,storm_id,time,lat,lon", "name{i},SP01,{t},-20,-150"),
        ("name,id,time,lat,lon", "name{i},SP01,{t},-20,-150"),
    ],
)
def test_a_track_is_the_same_however_it_is_put(table, head, row):
    fixes = read_tracks(table(f"{head},pressure_hpa", f"{row},950"))
    assert set(TIMES[:5]) < set(fixes["time"])
    assert len(fixes[["storm", "lat", "lon"]].drop_duplicates()) == 1
    assert fixes.loc[0, ["lat", "lon"]].tolist() == [-20, -150]


@pytest.mark.parametrize("time", ["time (EDT)", "time (AEST)", "time (UTC+9.5)", "Times: Beijing time\ntime"])
def test_a_track_on_a_clock_that_is_not_known_is_refused(table, time):
    with pytest.raises(InputError, match="local clock"):
        read_tracks(table(f"{time},lat,lon,pressure_hpa", "{t},20,125,950"))


def test_ibtracs_gives_jmas_values_from_wmos_columns(table):
    head = "SID,ISO_TIME,LAT,LON,WMO_PRES,WMO_WIND,WMO_AGENCY,USA_WIND"
    fixes = read_tracks(table(head, "2039226N20125,{t},20,125,955,80,tokyo,100"))
    assert fixes.loc[0, ["agency", "pressure_hpa"]].tolist() == ["JMA", 955]


def test_numbered_aids_that_are_no_members_are_left_out(tmp_path):
    (path := tmp_path / "a.dat").write_text(
        "".join(
            f"WP, 14, 2039081400, 03, {aid}, {lead}, 200N, 1250E, 80, 960,\n"
            for aid in ("AP01", "AP02", "RI30", "TV15")
            for lead in (0, 12)
        )
    )
    assert set(read_tracks(path)["member"]) == {"AP01", "AP02"}
