import numpy as np
import xarray as xr
from playwright.sync_api import expect

from stormscale.report.prediction import prediction_page
from tests.report.test_atlas import TIMES, TRACK, island

BRIDGE = "<b id='named'>橋</b>"


def prediction(peak, release):
    """The gust peaks in hour 24. It is above 20 m/s from hour 20 to 30, and never above 40."""
    shape = xr.DataArray(np.exp(-(((np.arange(48) - 24) / 12) ** 2)), {"time": TIMES})
    shift = xr.DataArray(np.linspace(-1, 1, 100), dims="member")
    winds = {
        name + end: share * factor * shape * peak
        for name, share in (("anemometer_gust", 1), ("anemometer_wind_speed", 0.6))
        for end, factor in (("", 1), ("_lower", 0.75), ("_upper", 1.25))
    }
    track = {"storm_lat": 0 * shift + shape.copy(data=TRACK.lat), "storm_lon": 179 + shift * shape / 2}
    about = {"storm": "2030-oak", "model": "vortex", "release": release}
    dataset = xr.Dataset(winds | track | {"outside_training": shape > 0.99}, attrs=about)
    passes = xr.DataArray([0.9, 0], {"threshold": [20, 40]}) + 0 * peak
    hours = {"earliest_onset": 18, "likely_onset": 20, "likely_end": 30, "latest_end": 33}
    odds = {name: xr.full_like(passes, TIMES[at], "M8[ns]").where(passes > 0) for name, at in hours.items()}
    odds |= {"peak": peak, "peak_lower": 0.75 * peak, "peak_upper": 1.25 * peak, "probability": passes}
    odds |= {"peak_time": xr.full_like(peak, TIMES[24], "M8[ns]"), "hourly_probability": passes * shape}
    return dataset, xr.Dataset(odds, attrs={"variable": "anemometer_gust"})


def test_a_phones_first_screen_has_the_gust_its_odds_and_times_and_the_lack_of_terrain(visit, tmp_path):
    places = {"point": [BRIDGE, "Far"], "lat": ("point", [0, 1]), "lon": ("point", [-179.9, 179])}
    dataset, odds = prediction(xr.DataArray([32, np.nan], places, "point"), release="")
    summary = odds.drop_dims("time").to_dataframe().reset_index().assign(height_m=30.0, terrain="open")
    (path := tmp_path / "page.html").write_bytes(
        prediction_page(dataset, summary, odds, island(3).domain, None)
    )
    page = visit(path, 390, has_touch=True, is_mobile=True)
    expect(card := page.locator(".answer")).to_be_in_viewport(ratio=1)
    for text in (
        BRIDGE,
        "32 m/s highest gust at 30 m, open terrain",
        "24 to 40",
        "90% chance to pass",
        "Likely onset: 01 Aug 20:00",
    ):
        expect(card).to_contain_text(text)
    expect(page.locator(".alert")).to_contain_text("no terrain")
    expect(page.locator(".alert")).to_contain_text("area: Far")
    expect(page.locator("thead")).to_contain_text("Gust")
    page.locator("#track figure").scroll_into_view_if_needed()
    expect(page.locator("#track figure")).to_contain_class("drawn")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_maps_card_is_for_the_windiest_land():
    atlas = island(21)
    dataset, odds = prediction(xr.DataArray(np.where(atlas.domain.land, 28, 50), dims=("y", "x")), "abc")
    page = prediction_page(dataset, None, odds, atlas.domain, atlas.grid).decode()
    assert "28 m/s <small>highest gust" in page
    assert "Above 40 m/s at any time" in page
    assert "no terrain" not in page
