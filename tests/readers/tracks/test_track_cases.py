"""Files as people report them. Each folder's expected.txt says what is right."""

from pathlib import Path

import pandas as pd
import pytest

import stormscale
from stormscale.api.tracks import read_storm, read_tracks
from stormscale.errors import InputError
from stormscale.tracks.hourly import hourly_tracks

CASES = Path(__file__).parents[2] / "cases"
KNOT = 0.514444


def hours(fixes):
    return hourly_tracks(fixes[fixes["storm"] == "2039-hawthorn"]).set_index("time")


@pytest.mark.parametrize(
    ("file", "agency", "wind"),
    [
        ("atcf-best-hides-forecast/storm.dat", "JTWC", 80 * KNOT),
        ("atcf-best-with-hours/fort.22", "JTWC", 100 * KNOT),
        ("hurdat-one-bad-line/hurdat2.txt", "NHC", 75 * KNOT),
        ("ibtracs-wmo-columns/ibtracs.csv", "JMA", 75 * KNOT),
        ("netcdf-track/track.nc", "", 38),
        ("one-storm-renamed/track.csv", "", 38),
        ("track-local-time/track.csv", "", 38),
    ],
)
def test_hawthorn_lasts_two_days_and_is_off_taiwan_at_midnight(file, agency, wind):
    fixes = read_tracks(CASES / file)
    hourly = hours(fixes)
    assert list(hourly.index) == list(pd.date_range("2039-08-14", "2039-08-16", freq="h"))
    found = hourly.loc["2039-08-15 00:00", ["lat", "lon", "max_wind_ms"]]
    assert found.tolist() == pytest.approx([25, 121.8, wind], rel=1e-5)
    assert set(fixes["agency"]) == {agency}


def test_a_damaged_line_of_another_storm_is_named(caplog):
    read_tracks(CASES / "hurdat-one-bad-line/hurdat2.txt")
    assert "line 3: left out" in caplog.text


def test_a_strong_storm_of_jtwcs_is_rated_as_jma_would(caplog):
    fixes = read_storm(CASES / "jtwc-wind-to-jma/tracks.csv", scale="JMA", storm="hawthorn")
    assert set(fixes["max_wind_ms"].round()) == {49}
    assert "differ by a further 4 m/s" in caplog.text
    assert "contradict" not in caplog.text


def test_days_without_a_fix_are_named_and_not_made_up(caplog):
    track, gap = (
        CASES / "track-long-gap/track.csv",
        "lines 5 and 6: these fixes of 2039-hawthorn are 84 hours",
    )
    with pytest.raises(InputError, match=gap):
        read_storm(track, scale="")
    assert len(hours(read_storm(track, scale="", partial=True))) == 2 * 19
    assert gap in caplog.text


def test_two_ids_are_two_storms():
    track = CASES / "two-storms-one-name/track.csv"
    with pytest.raises(InputError, match=r"2 storms.*--storm"):
        read_storm(track, scale="")
    assert read_storm(track, scale="", storm="WP152039")["lat"].tolist() == [28.5, 28.9, 29.2, 29.6]


def test_a_stored_release_takes_jmas_megi_as_it_was_read(data, caplog):
    tracks = read_tracks(data / "taiwan/jma_best_track.txt")
    pier = CASES / "netcdf-track/points.csv"
    found = stormscale.predict(CASES.parent / "workspace/version_1", tracks, storm="2016-megi", points=pier)
    assert found["time"][found["wind_speed"].idxmax()].day == 27
    assert "training tracks name no agency" in caplog.text
