import numpy as np
import pandas as pd
import pytest

from stormscale import InputError
from stormscale.geo.sphere import distance_km
from stormscale.settings.prediction import ForecastErrors
from stormscale.tracks.anchoring import analysed_storm, anchor
from stormscale.tracks.hourly import hourly_tracks
from stormscale.tracks.sampling import sample_tracks

ISSUED = pd.Timestamp("2030-08-01")
LEADS = np.array([-12, 0, 24, 48, 72])
FIXES = pd.DataFrame({"storm": "a", "time": ISSUED + pd.to_timedelta(LEADS, "h"), "lon": 177 + LEADS / 12})
FIXES = FIXES.assign(lat=-30.0, max_wind_ms=45.0, pressure_hpa=950.0, radius_km=300.0)


def errors(fixes):
    """On (member, lead), at 2,000 members' fixes."""
    tracks = sample_tracks(hourly_tracks(fixes, 180), ISSUED, ForecastErrors(), 2000, seed=0)
    tracks = tracks[tracks["time"].isin(fixes["time"])]
    lat, lon, wind = tracks[["lat", "lon", "max_wind_ms"]].to_numpy().T.reshape(3, -1, len(fixes))
    return distance_km(lat, lon, -30, fixes["lon"].to_numpy()), lat + 30, wind - 45


def test_errors_have_the_stated_means_and_last_from_day_to_day():
    distance, north, wind = errors(FIXES)

    np.testing.assert_allclose(distance.mean(axis=0), [0, 0, 72, 124, 172], rtol=0.04, atol=1e-6)
    np.testing.assert_allclose(abs(wind).mean(axis=0), [0, 0, 5, 7, 8], rtol=0.05)
    assert np.corrcoef(north[:, 2], north[:, 3])[0, 1] == pytest.approx(0.7, abs=0.05)


def test_seven_members_in_ten_lie_within_the_forecasts_circle():
    distance, *_ = errors(FIXES.assign(circle_km=[np.nan, np.nan, 200, 250, 500]))

    np.testing.assert_allclose((distance[:, 2:] < [200, 250, 500]).mean(axis=0), 0.7, atol=0.03)


def test_a_weak_model_storm_starts_from_the_analysis_and_still_decays():
    model = hourly_tracks(
        FIXES[1:].assign(max_wind_ms=[30.0, 35, 30, 10], pressure_hpa=980.0, radius_km=100.0)
    )
    others = FIXES.assign(storm="b", lat=-10.0, max_wind_ms=20.0)
    analysis = pd.concat([others, FIXES.assign(max_wind_ms=[40.0, 45, 70, 70, 70])])

    anchored = anchor(model, analysed_storm(analysis, model, ISSUED), ISSUED)[::24]

    assert anchored["max_wind_ms"].tolist() == [45, 50, 45, 15]
    assert anchored[["pressure_hpa", "radius_km"]].drop_duplicates().to_numpy().tolist() == [[950, 300]]
    with pytest.raises(InputError, match="no fix within 500 km"):
        analysed_storm(others, model, ISSUED)
