import re

import numpy as np
import pandas as pd
import pytest

from stormscale.api.tracks import read_storm
from stormscale.errors import InputError
from stormscale.readers.tracks.fixes import read_tracks, select_storm
from stormscale.settings.inputs import TableLayout
from stormscale.tracks.agencies import convert

KNOT, MILE = 0.514444, 1.852
JMA, FORMATS = "taiwan/jma_best_track.txt", "formats/tracks"
MEASURES = ["lat", "lon", "pressure_hpa", "max_wind_ms", "radius_km"]
HEADER = "name,time,lat,lon,pressure_hpa\n"


def read(tmp_path, text):
    (path := tmp_path / "track.txt").write_text(text)
    return read_tracks(path)


def fix(tracks, storm, time):
    return select_storm(tracks, storm).set_index("time").loc[time]


@pytest.mark.parametrize(
    ("name", "storm", "time", "agency", "expected"),
    [
        (JMA, "2016-megi", "2016-09-27 00:00", "JMA", [23.3, 123.3, 945, 85 * KNOT, (325 + 240) / 2 * MILE]),
        (JMA, "2016-megi", "2016-09-23 00:00", "JMA", [15.7, 140.6, 1000, np.nan, np.nan]),
        (f"{FORMATS}/CH2016BST.txt", "megi", "2016-09-23 00:00", "CMA", [15.6, 140.5, 998, 18, np.nan]),
        (
            f"{FORMATS}/bwp202016.dat",
            None,
            "2016-09-26 06:00",
            "JTWC",
            [21.4, 126.2, 948, 100 * KNOT, 212.5 * MILE],
        ),
        (
            f"{FORMATS}/bwp182000.txt",
            None,
            "2000-08-17 06:00",
            "JTWC",
            [8.3, 139.2, np.nan, 25 * KNOT, np.nan],
        ),
        (
            f"{FORMATS}/hurdat2-nepac-2015.txt",
            "Andres 2015",
            "2015-05-28 18:00",
            "NHC",
            [11.4, -112.1, 998, 50 * KNOT, 55 * MILE],
        ),
        (
            f"{FORMATS}/ibtracs.ACTIVE.list.v04r01.csv",
            "KIKO",
            "2025-08-27 18:00",
            "NHC",
            [10.8, -108.9, 1010, 20 * KNOT, np.nan],
        ),
    ],
)
def test_each_agencys_file_gives_our_units(data, name, storm, time, agency, expected):
    found = fix(read_tracks(data / name), storm, time)
    np.testing.assert_allclose(found[MEASURES].astype(float), expected, rtol=1e-5)
    assert found["agency"] == agency


@pytest.mark.parametrize("name", ["CH2016BST.txt", "bwp202016.dat"])
def test_megi_agrees_across_agencies_within_their_real_differences(data, name):
    ours = select_storm(read_tracks(data / JMA), "2016-megi").set_index("time")[MEASURES]
    theirs = convert(select_storm(read_tracks(data / FORMATS / name), "megi"), "JMA").set_index("time")[
        MEASURES
    ]
    differences = (theirs - ours).abs().median().fillna(0)
    assert (differences <= [0.25, 0.25, 12, 9, 120]).all()


def test_storms_that_share_a_name_stay_apart(data, tmp_path):
    assert {"2015-eight", "2015-eight-cp08"} < set(
        read_tracks(data / FORMATS / "hurdat2-nepac-2015.txt")["storm"]
    )
    rows = [
        f"{name},{day} {hour}:00,20,130,990\n"
        for name, day in (("Bilis", "2000-08-21"), ("BILIS", "2006-07-12"))
        for hour in (10, 16)
    ]
    tracks = read(tmp_path, HEADER + "".join(rows))
    assert list(tracks["storm"].unique()) == ["2000-bilis", "2006-bilis"]
    with pytest.raises(InputError, match="2 storms called bilis: 2006-bilis, 2000-bilis"):
        select_storm(tracks, "bilis")


@pytest.mark.parametrize("typed", ["2016-meggi", "2017-megi"])
def test_an_unknown_storm_gets_the_nearest_names(data, typed):
    with pytest.raises(InputError, match=r"Did you mean .*2016-megi"):
        select_storm(read_tracks(data / JMA), typed)


def test_a_name_cannot_leave_the_workspace_and_new_year_does_not_split_a_storm(tmp_path):
    tracks = read(
        tmp_path, HEADER + "../Zeta,2005-12-31 18:00,25,320,1000\n../Zeta,2006-01-01 00:00,25,319,1000\n"
    )
    assert tracks[["storm", "lon"]].to_numpy().tolist() == [["2005-zeta", -40], ["2005-zeta", -41]]


def test_a_member_column_makes_an_ensemble_and_an_agency_column_is_kept():
    frame = pd.DataFrame({"member": [1, 2], "lat": [22, 23], "lon": 124, "vmax (kt)": 100, "agency": "jtwc"})
    tracks = read_tracks(frame.assign(storm="2016-megi", time=pd.Timestamp("2016-09-26")))
    assert tracks[["storm", "member", "agency"]].to_numpy().tolist() == [
        ["2016-megi", n, "JTWC"] for n in "12"
    ]
    assert tracks["max_wind_ms"].tolist() == pytest.approx([100 * KNOT] * 2, rel=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            HEADER + "A,2016-09-26 00:00,20,130,990\nA,2016-09-26 00:00,21,130,990\n",
            "line 3: 2016-a already has a different",
        ),
        (
            HEADER
            + "A,2016-09-26 00:00,20,130,990\nA,2016-09-26 06:00,20,130,990\nA,2061-09-26 12:00,20,130,990\n",
            "line 4: 2061",
        ),
        (HEADER + "A,2016-09-26 00:00,130,20,990\n", "line 2: lat is '130'"),
        ("name,time,lat,lon,wind\nA,2016-09-26 00:00,20,130,90\n", "wind has no known unit"),
        (
            "name,time,lat,lon,max_wind_ms,radius\nA,2016-09-26 00:00,20,130,40,200\n",
            "radius has no known unit",
        ),
        (
            "66666 1617  002 0024 1617 0 6 MEGI\n16092218 002 2 154 1411 1002     000\n16092300 002 2 157 14",
            "line 3",
        ),
        (
            "WP, 20, 2016092212,   , BEST,   0, 137N, 1408E,  20\nWP, 20, 2016092218,   , BEST,   0, 153",
            "line 2",
        ),
    ],
)
def test_a_faulty_track_is_refused_by_its_line_or_column(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("column", ["Time (JST)", "time (Asia/Tokyo)"])
def test_a_zone_in_the_header_is_obeyed(tmp_path, column):
    tracks = read(tmp_path, HEADER.replace("time", column) + "Alder,2031-07-21 09:00,20,125,950\n")
    assert tracks["time"].tolist() == [pd.Timestamp("2031-07-21 00:00")]


def test_a_local_clock_is_not_taken_for_utc(tmp_path):
    with pytest.raises(InputError, match="is on a local clock"):
        read(tmp_path, HEADER.replace("time", "local_time") + "Alder,2031-07-21 09:00,20,125,950\n")
    tracks = read_tracks(tmp_path / "track.txt", TableLayout(timezone="Asia/Tokyo"))
    assert tracks["time"].tolist() == [pd.Timestamp("2031-07-21 00:00")]


def test_an_unused_column_that_may_be_the_missing_wind_is_named(tmp_path, caplog):
    read(tmp_path, "time,lat,lon,pressure_hpa,Intensity (kt),basin\n2031-07-21 09:00,20,125,950,85,WP\n")
    assert "has no max_wind_ms, and does not use Intensity (kt). If" in caplog.text


def test_a_storm_may_be_chosen_by_its_name_and_year_or_by_its_id(data):
    for typed in "megi 2016", "MEGI2016", "1617":
        assert set(read_storm(data / JMA, scale="JMA", storm=typed)["storm"]) == {"2016-megi"}


def test_two_storms_of_one_name_and_year_are_not_chosen_between(example):
    alder = pd.read_csv(example / "tracks.csv").query("name == 'Alder'")
    with pytest.raises(InputError, match="2 storms called alder: 2031-alder-b, 2031-alder"):
        read_storm(pd.concat(alder.assign(storm_id=id) for id in "ab"), scale="", storm="alder")


@pytest.mark.parametrize("times", [["2016-09-26 06:00"] * 2, ["2016-09-26 06:00", "2016-09-27 06:00"]])
def test_a_table_with_leads_is_a_forecast(times):
    columns = {
        "lead": [0, 24],
        "lat": 22,
        "lon": 124,
        "pressure_hpa": 950,
        "circle_km": [0, 90],
        "rmw (nmi)": 20,
    }
    tracks = read_tracks(pd.DataFrame({"time": times} | columns))
    assert tracks["time"].dt.day.tolist() == [26, 27]
    assert set(tracks["issued"]) == {pd.Timestamp("2016-09-26 06:00")}
    np.testing.assert_allclose(tracks[["circle_km", "rmw_km"]], [[0, 37.04], [90, 37.04]])


def test_only_the_latest_forecast_of_a_table_continues_its_past(caplog):
    hours = {"time": [0, 6, 0, 24, 6, 30], "issued": [None, None, 0, 0, 6, 6]}
    times = {name: pd.Timestamp("2016-09-26") + pd.to_timedelta(hours[name], "h") for name in hours}
    frame = pd.DataFrame(
        times | {"name": "Megi", "lat": [20, 21, 20, 29, 21, 23], "lon": 124, "pressure_hpa": 950}
    )
    assert read_tracks(frame)["lat"].tolist() == [20, 21, 23]
    assert "leaving out earlier ones" in caplog.text


def test_a_frame_in_our_columns_is_checked_like_a_file(example):
    frame = pd.read_csv(example / "tracks.csv")
    pd.testing.assert_frame_equal(read_tracks(frame), read_tracks(example / "tracks.csv"))
    frame.loc[3, "max_wind_ms"] = 140
    with pytest.raises(InputError, match="line 5: max_wind_ms"):
        read_tracks(frame)


HEADINGS = {
    "name": ["Name", "storm_name", "Typhoon"],
    "time": ["Time (UTC)", "ISO_TIME", "DateTime"],
    "lat": ["Latitude", "LAT", "lat (°N)"],
    "lon": ["Longitude", "lng", "lon (°E)"],
    "pressure_hpa": ["MSLP (mb)", "Central Pressure", "pres"],
    "max_wind_ms": ["Vmax (m/s)", "Max Wind [m s-1]", "wind", "max_wind"],
    "radius_km": ["Gale radius (km)", "radius", "radius [km]"],
}
DECOYS = ["gust (kt)", "speed (km/h)", "heading", "wind (kt)", "pressure", "outer_pressure", "rmw (km)"]
DECOYS += ["radius_50kt (km)", "category", "dist2land", "wind_dir", "eye_diameter", "basin"]


@pytest.mark.parametrize("seed", range(30))
def test_shuffled_renamed_and_added_columns_give_the_same_track_or_a_refusal(example, tmp_path, seed):
    random = np.random.default_rng(seed)
    clean = pd.read_csv(example / "tracks.csv", nrows=40)
    names = {ours: random.choice(theirs) for ours, theirs in HEADINGS.items() if random.random() < 0.5}
    table = clean.rename(columns=names).assign(**dict.fromkeys(random.choice(DECOYS, 2), 55))
    table.sample(frac=1, random_state=random).sample(frac=1, axis=1, random_state=random).to_csv(
        path := tmp_path / "track.csv", index=False
    )
    try:
        found = read_tracks(path)
    except InputError as error:
        assert re.search(r"track\.csv.*(could each be|unit|line 2: pressure)", str(error))  # noqa: PT017
    else:
        pd.testing.assert_frame_equal(found.drop(columns="rmw_km"), read_tracks(clean).drop(columns="rmw_km"))
