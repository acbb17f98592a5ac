import numpy as np
import pandas as pd
import pytest

from stormscale.api.tracks import read_catalogue
from stormscale.errors import InputError
from stormscale.geo.sphere import distance_km
from stormscale.tracks.catalogues import Catalogue, Circle

TAIPEI = Circle(25.04, 121.51, 0)


@pytest.fixture(scope="module")
def jma(data):
    return read_catalogue(data / "catalogues/jma_1951_2021.txt.gz", scale="JMA")


@pytest.fixture(scope="module")
def history(jma):
    return Catalogue.of(jma)


def test_a_last_year_that_ends_early_is_left_out(history):
    assert (history.years, history.events["year"].min(), history.events["year"].max()) == (70, 1951, 2020)


def test_years_without_a_storm_count(jma):
    assert Catalogue.of(jma[jma["storm"].isin(["1990-yancy", "2005-talim", "2016-megi"])]).years == 27


def test_years_without_winds_are_as_strong_as_later_ones(history):
    fixes = history.fixes.assign(early=history.events["year"].loc[history.fixes["storm"]].to_numpy() < 1977)
    early, late = (
        fixes[(fixes["early"] == side) & (fixes["pressure_hpa"].between(915, 945))] for side in (True, False)
    )
    for name in "max_wind_ms", "radius_km":
        assert early[name].mean() == pytest.approx(late[name].mean(), rel=0.05)


def test_copies_keep_the_climate_and_stay_near_their_storm(history):
    near = history.near(TAIPEI, 700)
    copied = near.multiplied(None)
    climate = copied.climate(TAIPEI)
    assert climate["with_copies"].to_numpy() == pytest.approx(climate["as_given"], rel=0.08, abs=0.1)
    lat, lon = (copied.fixes[name].to_numpy().reshape(10, -1) for name in ("lat", "lon"))
    assert 25 < distance_km(lat[1:], lon[1:], lat[0], lon[0]).mean() < 35
    assert distance_km(lat, lon, lat[0], lon[0]).max() < 72
    pd.testing.assert_frame_equal(copied.fixes[: len(near.fixes)], near.fixes)


def test_a_storms_copies_depend_on_the_seed_and_not_on_the_other_storms(history):
    few, many, other = (
        history.near(TAIPEI, km).multiplied(2, seed) for km, seed in ((50, 0), (900, 0), (50, 1))
    )
    pd.testing.assert_frame_equal(few.fixes, many.fixes[many.fixes["storm"].isin(few.events.index)])
    assert not np.allclose(few.fixes["lat"], other.fixes["lat"])


def test_a_synthetic_set_is_not_multiplied_and_its_years_are_checked(data):
    fixes = read_catalogue(data / "catalogues/STORM_DATA_NA_10_YEARS_0.txt", scale=None)
    assert (Catalogue.of(fixes).years, Catalogue.of(fixes).multiplied(None).copies) == (10, 1)
    assert Catalogue.of(fixes.assign(year=2001), 500).events["year"].nunique() > 50
    with pytest.raises(InputError, match="storms in 10 years"):
        Catalogue.of(fixes, 5)


def test_an_ensemble_is_not_taken_for_a_history(jma):
    with pytest.raises(InputError, match="several members"):
        Catalogue.of(pd.concat([jma[:99].assign(member=member) for member in "12"]))
