import numpy as np
import pandas as pd
import pytest

from stormscale.tracks.matching import Run, by_storm, match, named_in

START = pd.Timestamp("2017-07-29")
HOUR = 3600


def tracks(**storms):
    """Storms that pass westward at the given latitude, for two days. A dict overrides columns."""
    tables = []
    for name, given in storms.items():
        columns = {
            "storm": f"2017-{name}",
            "time": pd.date_range(START, periods=9, freq="6h"),
            "lon": np.linspace(126, 118, 9),
        }
        columns |= {"first_day": pd.NaT, "last_day": pd.NaT, "listed": True}
        tables.append(pd.DataFrame(columns | (given if isinstance(given, dict) else {"lat": given})))
    return by_storm(pd.concat(tables))


def storms_of(candidates, folder="/wrf", hours=(12, 36), lon=122.0):
    start, end = (int(START.timestamp()) + HOUR * hour for hour in hours)
    return match(Run(start, end, 25.0, lon, 150.0, (folder,)), candidates)[folder]


def test_the_clearly_nearer_storm_is_chosen():
    assert storms_of(tracks(nesat=24.0, haitang=16.0)) == ["2017-nesat"]


def test_a_storm_at_another_time_or_in_another_ocean_is_not():
    assert storms_of(tracks(nesat=24.0), hours=(60, 80), folder="/wrf/nesat") == []
    assert storms_of(tracks(nesat=24.0), lon=-90.0) == []


def test_a_folder_settles_what_nearness_leaves_open():
    both = tracks(nesat=24.0, haitang=26.5)
    assert storms_of(both) == ["2017-haitang", "2017-nesat"]
    assert storms_of(both, "/nesat/HAITANG_2017/2017072900") == ["2017-haitang"]


def test_a_period_admits_runs_that_touch_it():
    one_day = tracks(nesat={"lat": 24.0, "first_day": START, "last_day": START})
    assert storms_of(one_day, hours=(23, 40)) == ["2017-nesat"]
    assert storms_of(one_day, hours=(24, 40)) == []


def test_an_unlisted_storm_keeps_its_own_runs_but_loses_a_tie():
    both = tracks(nesat=24.0, haitang={"lat": 26.5, "listed": False})
    assert storms_of(both) == ["2017-nesat"]
    assert storms_of(both, "/wrf/haitang") == ["2017-haitang"]


def test_a_track_is_followed_across_the_date_line():
    crossing = tracks(hector={"lat": 25.0, "lon": [-176, -177, -178, -179, 180, 179, 178, 177, 176]})
    assert storms_of(crossing, hours=(19, 23), lon=180.0) == ["2017-hector"]


@pytest.mark.parametrize(
    ("folder", "named"),
    [
        ("/wrf/FungWong", ["2014-fung-wong"]),
        ("/wrf/fung_wong/d02", ["2014-fung-wong"]),
        ("/wrf/megi2016", ["2016-megi"]),
        ("/wrf/megi", []),
        ("/wrf/omegiro", []),
    ],
)
def test_a_folder_names_a_storm_in_any_spelling(folder, named):
    assert named_in(folder, ["2014-fung-wong", "2010-megi", "2016-megi"]) == named
