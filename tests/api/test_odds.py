"""`predict`'s gusts, odds and outputs, with no workspace or with the tiny stored release."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr

import stormscale
from stormscale import InputError
from stormscale.features.cases import Drivers
from stormscale.site.model import SiteModel, Station
from stormscale.surrogate.prediction.envelope import Envelope
from stormscale.tracks.hourly import hourly_attributes
from tests.studies import EXAMPLE

STORED = Path(__file__).parents[1] / "workspace/version_1"
TIMES = pd.date_range("2030-08-01", periods=9, freq="6h", tz="UTC")
TAIPEI = pd.DataFrame({"point": ["Taipei"], "lat": [25.037658], "lon": [121.514853]})
VORTEX = stormscale.load_surrogate()


def storm(lat=25.0, lon=121.5, step=-0.9, **more):
    """It passes (lat, lon) at the middle of `TIMES`, heading west."""
    track = {"storm": "2030-a", "time": TIMES, "lat": lat, "lon": lon + step * np.arange(-4, 5)}
    return pd.DataFrame(track | {"max_wind_ms": 45.0, "radius_km": 300.0} | more)


def points(lat, lon, **more):
    return pd.DataFrame({"lat": lat, "lon": lon, **more}).assign(point=lambda rows: rows.index.astype(str))


@pytest.fixture(scope="module")
def released():
    return stormscale.load_surrogate(STORED, model="parametric")


def test_a_vortex_at_sea_has_its_tracks_peak_and_gale_radius():
    north = points(20 + np.array([20, 40, 60, 300]) / 111.2, 140)

    wind = VORTEX.predict(storm(20, 140, step=0, rmw_km=40), points=north).isel(time=0)

    np.testing.assert_allclose(wind["wind_speed"][[1, 3]], [45, 15], rtol=0.01)
    assert wind["wind_speed"].argmax("point") == 1
    np.testing.assert_allclose(wind["wind_from_direction"], 90 - 22.6, atol=0.1)


def test_the_south_mirrors_the_north_across_the_date_line():
    north = VORTEX.predict(storm(20, 140), points=points([20.5, 19.5], 140.5))
    track = storm(-30, 180).assign(lat=-20, lon=lambda rows: (rows["lon"] + 180) % 360 - 180)
    south = VORTEX.predict(track, points=points([-20.5, -19.5], -179.5))

    np.testing.assert_allclose(south["eastward_wind"], north["eastward_wind"], atol=0.01)
    np.testing.assert_allclose(south["northward_wind"], -north["northward_wind"], atol=0.01)
    assert north["peak_wind_speed"][0] > north["peak_wind_speed"][1]


def test_a_geotiff_across_the_date_line_shows_fiji_and_knows_no_terrain(tmp_path):
    options = {"bounds": "176,-20,-178,-16", "threshold": [20, 25], "start": TIMES[4], "end": TIMES[4]}
    wind = stormscale.predict(None, storm(-18.9, 178), tmp_path / "map.tif", **options)

    with rasterio.open(tmp_path / "map.tif") as file:
        land, sea, east = (values[0] for values in file.sample([(178, -17.8), (178, -19.99), (181, -19)]))
        assert file.descriptions == (
            "peak_wind_speed",
            "hours_above_threshold_20",
            "hours_above_threshold_25",
        )
        assert "knows no terrain" in file.tags()["comment"]
    assert land < 0.7 * sea
    assert east == wind["peak_wind_speed"].sel(x=181, y=-19, method="nearest")


def test_the_command_leads_with_the_gust_and_needs_nothing_heavy(tmp_path):
    storm().to_csv(tmp_path / "track.csv", index=False)
    points(25.175, 121.417, height_m=[20, 200]).to_csv(tmp_path / "bridge.csv", index=False)
    words = (
        "predict --track track.csv --points bridge.csv --threshold 20 --threshold 300 --summary -o out.csv"
    )
    command = [sys.executable, "-X", "importtime", "-m", "stormscale", *words.split()]

    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    assert not {"torch", "dask", "ray", "scipy"} & set(done.stderr.split())
    assert done.stdout.splitlines()[1].startswith("Gusts in m/s")
    assert "over 300: under 1%" in done.stdout
    deck, never, tower, _ = pd.read_csv(tmp_path / "out.csv").itertuples()
    assert deck.peak_lower < deck.peak < tower.peak < tower.peak_upper
    assert deck.earliest_onset < deck.likely_onset < deck.peak_time < deck.likely_end <= deck.latest_end
    assert (never.probability, pd.isna(never.likely_onset)) == (0, True)
    assert "knows no terrain" in deck.comment


def test_the_page_repeats_the_notices_and_a_tower_is_windier_at_every_odds(tmp_path):
    bridge = points([24.0] * 2, 140, height_m=[20, 200])
    track, page = storm(25, 140, radius_km=np.nan), tmp_path / "out.html"
    summary = stormscale.predict(track=track, points=bridge, summary=True, output=page)
    assert summary["peak_lower"].is_monotonic_increasing
    assert "can check the wind above 10 m" in page.read_text()
    assert "no gale radius in 100%" in page.read_text()


def test_a_storm_in_another_ocean_brings_no_wind():
    wind = VORTEX.predict(storm(), points=points([-25.0], 180))
    assert wind["peak_wind_speed"].item() < 0.1
    assert "far away" in wind.attrs["comment"]


def test_an_analysis_with_no_radius_leaves_the_forecasts_own():
    asked = {"points": points([27.0], 121.5)}
    anchored = VORTEX.predict(storm(), analysis=storm(radius_km=np.nan), **asked)
    xr.testing.assert_allclose(anchored, VORTEX.predict(storm(), **asked))


def test_a_forecast_is_a_seeded_ensemble_and_less_sure_than_a_best_track(tmp_path):
    asked = {"points": points([21.5], 140), "threshold": 50, "summary": True, "position_error": 200}
    sure = stormscale.predict(None, storm(20, 140), **asked)
    forecast = storm(20, 140, issued=TIMES[0])
    unsure = stormscale.predict(None, forecast, tmp_path / "out.nc", **asked)

    assert unsure["peak_lower"].item() < 0.9 * sure["peak_lower"].item()
    pd.testing.assert_frame_equal(stormscale.predict(None, storm(20, 140), issued=TIMES[0], **asked), unsure)
    pd.testing.assert_frame_equal(stormscale.predict(None, forecast, members=1, **asked), sure)
    with xr.open_dataset(tmp_path / "out.nc") as stored:
        assert stored["exceedance_probability"].dims == ("point",)
        assert stored["probability"].item() == unsure["probability"].item()
        assert "are assumed" in stored.attrs["comment"]


def test_a_member_that_ends_early_lowers_neither_peak_nor_odds(caplog):
    whole = storm(24.5, member="a")
    alone = VORTEX.assess(whole, points=TAIPEI, threshold=35)
    both = VORTEX.assess(pd.concat([whole, whole[:3].assign(member="b")]), points=TAIPEI, threshold=35)

    assert both.dataset["peak_wind_speed"] == alone.dataset["peak_wind_speed"]
    assert both.odds["peak"].item() == pytest.approx(alone.odds["peak"].item(), rel=0.07)
    assert "--analysis" in caplog.text


def test_beyond_its_range_a_model_scales_as_a_vortex_does(released):
    def peak(wind):
        return released.predict(storm(24.9, max_wind_ms=wind), points=TAIPEI)["peak_wind_speed"].item()

    assert peak(85) / peak(70) == pytest.approx(85 / 70, rel=0.04)


def test_leaving_out_the_hours_of_far_members_changes_little(released, monkeypatch):
    asked = {"points": TAIPEI, "issued": TIMES[0], "members": 20}
    quick = released.predict(storm(), **asked)["wind_speed"]
    monkeypatch.setattr("stormscale.surrogate.prediction.scenario.FAR_STEP_HOURS", 1)
    assert 0 < abs(released.predict(storm(), **asked)["wind_speed"] - quick).max() < 0.5


def test_a_heading_that_no_training_storm_had_is_marked(released):
    def track(north, east):
        return hourly_attributes(
            storm(25 + north * np.arange(9), step=east).assign(time=TIMES.tz_convert(None))
        )

    training = [Drivers("", one.index, one, np.empty(0)) for one in (track(1, -0.5), track(1, 0.5))]
    envelope = Envelope.of(released.domain, training)

    assert not envelope.outside(track(1, 0), released.domain)["heading_deg"].any()
    assert envelope.outside(track(-1, 0), released.domain)["heading_deg"].all()


def test_reported_gusts_correct_the_next_hours_unless_they_are_in_knots(released, caplog):
    listed = released.domain.stations
    stations = tuple(Station(one.station, one.name, one.lat, one.lon, 0.25) for one in listed.itertuples())
    surrogate = replace(released, sites=replace(SiteModel.published(), stations=stations))
    track = pd.read_csv(EXAMPLE / "tracks.csv").query("name == 'Yew'")
    alone = surrogate.predict(track, points=TAIPEI)["anemometer_gust"].squeeze().to_series()
    past = alone[: alone.argmax()].tz_localize("UTC")

    def next_hour(factor):
        reports = (factor * past).rename("wind_speed_of_gust").reset_index().assign(station="Taipei")
        found = surrogate.predict(track, points=TAIPEI, observations=reports, start=alone.idxmax())
        return found["anemometer_gust"][0].item() / alone.max()

    assert 1.15 < next_hour(1.3) < 1.4
    assert next_hour(2.2) == pytest.approx(1, abs=1e-3)
    assert "The gusts of Taipei are not used" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give --points, or the --bounds"),
        ({"bounds": "21,119,26,123"}, "west, south, east and north"),
        ({"bounds": "119,21,123,26", "summary": True}, "needs --points"),
        ({"points": TAIPEI, "members": 50}, "--issued"),
        ({"points": TAIPEI, "members": 10**6}, "less than or equal to 10000"),
        ({"points": TAIPEI, "issued": "2031-01-01"}, "does not fit the track"),
        ({"points": TAIPEI, "intensity_error": "5,x"}, "valid number"),
        ({"points": TAIPEI, "on": "peak"}, "'wind', 'mean' or 'gust'"),
        ({"points": TAIPEI, "observations": TAIPEI}, "needs a workspace"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        stormscale.predict(None, storm(), **options)
