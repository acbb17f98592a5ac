import gzip
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from stormscale.api.tracks import read_tracks
from stormscale.errors import InputError

KNOT, MILE, NAN = 0.514444, 1.852, np.nan
MEASURES = ["lat", "lon", "pressure_hpa", "max_wind_ms", "radius_km", "rmw_km"]
STORM = "catalogues/STORM_DATA_NA_10_YEARS_0.txt"
CHANTHU = "forecasts/ecmwf_chanthu_2021091000"


@pytest.mark.parametrize(
    ("file", "tracks", "fix", "expected"),
    [
        (
            "catalogues/IBTrACS.last3years.v04r00_2_storms.nc",
            2,
            ("2021-imogen", "", "2021-01-03 00:00", "JTWC"),
            [-16.2, 139.15, 996, 35 * KNOT, 45 * MILE, 35 * MILE],
        ),
        (
            "catalogues/tctracks_hdf5_legacy.nc",
            6,
            ("1993-calvin", "", "1993-07-04 12:00", "NHC"),
            [12.9, -97.7, 1007, 25 * KNOT, NAN, 46.2321 * MILE],
        ),
        (STORM, 134, ("0000-na-0", "", "2001-09-24 06:00", "STORM"), [8.3, -35.2, 998.1, 16.4, NAN, 45.7553]),
        (
            "forecasts/FNV3_2025_09_27T18_00_paired.csv",
            100,
            ("2025-wp252025", "0", "2025-09-27 18:00", "JTWC"),
            [33.2, 160.5, 972, 74 * KNOT, (121 + 195 + 167 + 102) / 4, 37],
        ),
        (
            "forecasts/adeck.ecmb.26W.2018.2018090900.txt",
            50,
            ("2018-unnamed-wp26", "EE01", "2018-09-09 12:00", "JTWC"),
            [15.5, 150.4, 997, 47 * KNOT, NAN, NAN],
        ),
        (
            f"{CHANTHU}.bufr",
            52,
            ("2021-chanthu", "1", "2021-09-10 00:00", "ECMWF"),
            [17, 124, 970, 33.4, (3 * 103.7 + 107.4) / 4, 30.76],
        ),
    ],
)
def test_each_format_gives_our_units_and_is_taken_back_whole(data, tmp_path, file, tracks, fix, expected):
    found = read_tracks(data / file)
    assert len(found.groupby(["storm", "member"])) == tracks
    assert found["issued"].notna().all() == file.startswith("forecasts")
    row = found.set_index(["storm", "member", "time", "agency"]).loc[fix]
    np.testing.assert_allclose(row[MEASURES].astype(float), expected, rtol=1e-4)
    found.to_csv(tmp_path / "again.csv", index=False)
    for again in found, tmp_path / "again.csv":
        pd.testing.assert_frame_equal(read_tracks(again), found)


def test_bufr_agrees_with_the_same_forecast_decoded_by_others(data):
    ours, theirs = read_tracks(data / f"{CHANTHU}.bufr"), pd.read_csv(data / f"{CHANTHU}.csv")
    ours = ours.astype({"member": int}).sort_values(["member", "time"])
    np.testing.assert_allclose(ours[MEASURES[2:4]], theirs[["pressure", "wind"]])
    np.testing.assert_allclose(ours[["lat", "lon"]] % 360, theirs[["lat", "lon"]] % 360)


def test_storms_that_have_yet_to_form_begin_at_their_first_position(data):
    tracks = read_tracks(data / "forecasts/ecmwf_genesis_2022041812.bufr")
    members = tracks.groupby("storm")["member"].nunique().to_dict()
    assert members == {"2022-70e": 49, "2022-70w": 32, "2022-71e": 23, "2022-71w": 16, "2022-72w": 2}


def test_bufr_without_eccodes_names_the_extra(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "eccodes", None)
    with pytest.raises(InputError, match=r"stormscale\[bufr\]"):
        read_tracks(data / f"{CHANTHU}.bufr")


@pytest.mark.parametrize("file", [f"{CHANTHU}.bufr", "catalogues/tctracks_hdf5_legacy.nc"])
def test_a_binary_file_that_is_cut_short_is_refused(data, tmp_path, file):
    (tmp_path / "cut").write_bytes((data / file).read_bytes()[:20_000])
    with pytest.raises(InputError, match=r"Copy (it|the file) again"):
        read_tracks(tmp_path / "cut")


def test_jmas_whole_history_is_read_from_gzip(data):
    path = data / "catalogues/jma_1951_2021.txt.gz"
    lines = gzip.decompress(path.read_bytes()).split(b"\n")
    storms = sum(line.startswith(b"66666") for line in lines)
    tracks = read_tracks(path)
    assert (tracks["storm"].nunique(), len(tracks)) == (storms, sum(b" 002 " in line[8:13] for line in lines))
    assert set(tracks["year"]) == set(range(1951, 2022))


def test_storm_as_published_counts_its_years_on_through_files(data, tmp_path):
    cells = [line.split(",") for line in (data / STORM).read_text().splitlines()]
    for name in "ab":
        (tmp_path / name).write_text("".join(",".join(row[:2] + row[3:]) + "\n" for row in cells))
    tracks, dated = read_tracks([tmp_path / "a", tmp_path / "b"]), read_tracks(data / STORM)
    assert set(tracks["year"]) == set(range(20))
    assert tracks["time"][:2].tolist() == [pd.Timestamp("2001-09-01 00:00"), pd.Timestamp("2001-09-01 03:00")]
    pd.testing.assert_frame_equal(tracks[: len(dated)].drop(columns="time"), dated.drop(columns="time"))


def test_climadas_newer_files_have_all_tracks_side_by_side(tmp_path):
    steps = {"lat": [[20, 21], [15, NAN]], "lon": [[125, 124], [140, NAN]], "radius_max_wind": [[10, 10]] * 2}
    steps |= {"max_sustained_wind": [[100, 90], [50, NAN]], "environmental_pressure": [[1010, 1010]] * 2}
    steps["time"] = np.array([["2016-09-26T00", "2016-09-26T06"], ["2016-09-26T00", "NaT"]], "datetime64[ns]")
    storms = {"sid": ["a", "b"], "name": ["MEGI", "CHABA"], "max_sustained_wind_unit": ["kn", "kn"]}
    xr.Dataset(
        {name: (("storm", "step"), values) for name, values in steps.items()}
        | {name: ("storm", values) for name, values in storms.items()}
    ).to_netcdf(tmp_path / "tracks.h5")
    tracks = read_tracks(tmp_path / "tracks.h5")
    assert tracks["storm"].tolist() == ["2016-chaba", "2016-megi", "2016-megi"]
    expected = [[knots * KNOT, 10 * MILE] for knots in (50, 100, 90)]
    np.testing.assert_allclose(tracks[["max_wind_ms", "rmw_km"]], expected, rtol=1e-5)


def test_a_wrfout_is_no_track(example):
    with pytest.raises(InputError, match="is NetCDF, but holds no track"):
        read_tracks(example / "wrf/2031-alder")


def test_ibtracs_obeys_its_units_and_the_choice_of_an_agency(tmp_path):
    (path := tmp_path / "ibtracs.csv").write_text(
        "SID,NAME,ISO_TIME,LAT,LON,TOKYO_WIND,USA_WIND\n , , ,degrees_north,degrees_east,m/s,kts\n"
        "2016266N11144,MEGI,2016-09-27 00:00:00,23.3,123.3,44,120\n"
    )
    for agency, expected in (None, ["JMA", 44]), ("jtwc", ["JTWC", 61.7]):
        assert (
            read_tracks(path, agency=agency)
            .round({"max_wind_ms": 1})
            .loc[0, ["agency", "max_wind_ms"]]
            .tolist()
            == expected
        )


def test_the_fixes_below_a_damaged_title_go_to_no_other_storm(data, tmp_path, caplog):
    text = (data / "formats/tracks/hurdat2-nepac-2015.txt").read_text()
    (tmp_path / "hurdat").write_text(text.replace("EP022015,", "EP02215,"))
    tracks = read_tracks(tmp_path / "hurdat")
    assert (tracks["storm"] == "2015-andres").sum() == 40
    assert "line 42, 43" in caplog.text


def test_an_impossible_fix_does_not_stop_a_catalogue(data, tmp_path, caplog):
    (tmp_path / "storm").write_text((data / STORM).read_text().replace(",998.1, 16.4,", ",98.1, 16.4,", 1))
    assert len(read_tracks(tmp_path / "storm")) == (data / STORM).read_text().count("\n") - 1
    assert "line 2: left out, since pressure_hpa cannot be 98.1" in caplog.text
