import numpy as np
import pandas as pd
import pytest

from stormscale.api.tracks import read_storm
from stormscale.errors import InputError
from stormscale.tracks.agencies import convert

KNOT, NAN = 1852 / 3600, np.nan


def track(**columns):
    usual = {"storm": "2016-megi", "lat": 20.0, "lon": 130.0, "agency": "JMA"}
    usual |= {"pressure_hpa": 956.0, "max_wind_ms": 78 * KNOT, "radius_km": 300.0}
    return pd.DataFrame({"time": pd.date_range("2016-09-26", periods=3, freq="6h")} | usual | columns)


def test_jtwcs_wind_becomes_jmas_of_the_same_dvorak_number(caplog):
    theirs = track(agency="JTWC", max_wind_ms=np.array([45, 90, 140]) * KNOT)
    converted = convert(theirs, "JMA")
    np.testing.assert_allclose(converted["max_wind_ms"] / KNOT, [50, 78, 107])
    assert (converted["radius_km"] > 300).all()
    assert "converted from JTWC's practice to JMA's" in caplog.text
    pd.testing.assert_frame_equal(convert(converted, "JTWC"), theirs)


def test_winds_beyond_the_table_keep_their_order():
    winds = convert(track(agency="JTWC", max_wind_ms=np.array([15, 170, 187]) * KNOT), "JMA")["max_wind_ms"]
    np.testing.assert_allclose(winds / KNOT, [18, 122, 134.2])


def test_without_a_release_an_atlantic_wind_is_a_plain_ten_minute_mean():
    fixes = read_storm(track(agency="NHC", lon=-60.0, max_wind_ms=50.0), scale=None)
    assert fixes["max_wind_ms"].tolist() == pytest.approx([46.5] * 3)


def test_a_model_that_never_saw_a_measured_radius_is_not_given_one():
    assert convert(track(), "CMA")["radius_km"].isna().all()


@pytest.mark.parametrize(("source", "target"), [("", "JMA"), ("JMA", "")])
def test_a_missing_agency_on_either_side_gets_a_notice(caplog, source, target):
    pd.testing.assert_frame_equal(convert(track(agency=source), target), track(agency=target))
    assert "no agency" in caplog.text


def test_cwa_gives_its_position_and_pressure_and_its_wind_only_for_want_of_one(caplog):
    converted = convert(track(agency="CWA", pressure_hpa=[940, 945, NAN], max_wind_ms=45.0), "JMA")
    np.testing.assert_array_equal(converted[["max_wind_ms", "radius_km"]].T, [[NAN, NAN, 45], [NAN] * 3])
    assert "position and pressure are used, and the rest is estimated" in caplog.text


def test_the_wind_of_an_unknown_agency_is_not_guessed_at():
    with pytest.raises(InputError, match="is JWTC's"):
        convert(track(agency="JWTC", pressure_hpa=NAN), "JMA")


def test_an_agency_option_that_the_file_overrules_is_not_ignored_in_silence(caplog):
    pd.testing.assert_frame_equal(
        read_storm(track(), scale="JMA", agency="jtwc"), read_storm(track(), scale="JMA")
    )
    assert "--agency JTWC is not used" in caplog.text


@pytest.mark.parametrize(("factor", "noticed"), [(1, False), (1.2, True), (0.8, True)])
def test_a_wind_that_contradicts_the_pressure_gets_a_notice(caplog, factor, noticed):
    read_storm(track(max_wind_ms=78 * KNOT * factor), scale="JMA")
    assert ("contradict each other" in caplog.text) == noticed
