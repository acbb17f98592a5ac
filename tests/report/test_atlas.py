import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.image import imread

from stormscale.features.cases import Domain
from stormscale.geo.grid import Grid
from stormscale.geo.projections import Lambert, Mercator
from stormscale.report import storms
from stormscale.report.atlas import Atlas, difference_scale
from stormscale.report.blocks import Part, Section
from stormscale.report.maps import draw_prediction
from stormscale.report.page import render

TIMES = pd.date_range("2030-08-01", periods=48, freq="h")
TRACK = pd.DataFrame({"lat": np.linspace(-2, 2, 48), "lon": 179.5}, TIMES)


def island(size, projection=None, x0=None):
    """A square grid, by default 4° wide around 0°N 180°E, with a cone of land half as wide."""
    step = 444_700 / (size - 1)
    grid = Grid(projection or Mercator(0, 180), (size, size), x0 or -222_350, -222_350, step, step)
    radius = np.hypot(*(np.indices(grid.shape) / (size - 1) - 0.5))
    terrain = np.maximum(1 - 4 * radius, 0).astype(np.float32) * 2900
    stations = pd.DataFrame(columns=["name", "x", "y"])
    return Atlas(Domain(grid.lat, grid.lon, terrain, terrain > 0, stations), grid)


def westerly(atlas):
    speed = np.random.default_rng(0).gamma(9, size=(len(TIMES), *atlas.grid.shape)).astype(np.float32)
    fields = dict.fromkeys(("wrf_eastward", "eastward", "speed"), speed)
    fields |= dict.fromkeys(("wrf_northward", "northward"), 0 * speed)
    return fields | {"time": TIMES.as_unit("s").asi8, "lower": 0.8 * speed, "upper": 1.3 * speed}


def test_the_coast_and_the_degrees_lie_where_they_belong_across_the_date_line():
    basemap = island(41).basemap
    assert np.nanmax(np.abs(np.hypot(*np.subtract(basemap.coast, 20)) - 10)) < 0.7
    places = {label: place for place, label in basemap.x_ticks.items()}
    assert (places["179°E"], places["179°W"]) == pytest.approx((10, 30), abs=0.05)
    assert {"1°S", "1°N"} <= set(basemap.y_ticks.values())


def test_arrows_point_east_on_a_turned_grid():
    atlas = island(20, Lambert((30, 60), 100, 45), x0=2e6)
    hours = storms.choice(atlas, "mine", ["a"], lambda _: (westerly(atlas), TRACK)).options["a"][0].hours
    tails = hours["places"].T
    lat, lon = atlas.grid.position(*tails)
    tip_lat, tip_lon = atlas.grid.position(*(tails + hours["wrf_arrows"][0].T))
    assert (np.abs(tip_lat - lat) < 0.03 * (tip_lon - lon)).all()


def test_the_centre_follows_the_runs_own_storm_and_both_tracks_are_drawn():
    atlas = island(21)
    track = TRACK.assign(own_lat=TRACK.lat, own_lon=180.0)
    hourly, footprint = storms.choice(atlas, "mine", ["a"], lambda _: (westerly(atlas), track)).options["a"]
    assert hourly.hours["centre"]["x"] == pytest.approx(10, abs=0.01)
    columns = {trace["line"]["dash"]: trace["x"][0] for trace in footprint.charts[0].traces[2:]}
    assert columns == pytest.approx({"dash": 7.5, "solid": 10}, abs=0.01)


def test_a_colour_bar_marks_the_end_that_any_hour_passes():
    hours = np.full((9, 20, 20), 9.5)
    hours[5, 3, 3] = -27.8
    chart = island(20).map("", hours, difference_scale("Error", hours))
    assert chart.traces[0]["colorbar"]["ticktext"] == ["≤−10", "0", "10"]
    assert chart.x == "Error (m/s): −27.8 to 9.5"


def test_the_page_stays_small_with_many_storms_on_a_large_grid():
    atlas = island(100)
    fields = westerly(atlas)
    maps = storms.choice(
        atlas, "mine", [f"storm-{number}" for number in range(50)], lambda _: (fields, TRACK)
    )
    page = render([Part(sections=[Section("maps", [maps])], layers=atlas.layers)])
    assert len(page) < 10e6
    assert b"The last 48 of 50" in page
    assert b"is drawn along each axis" in page


def test_an_ensemble_gets_a_second_map_and_any_name_is_drawn_as_text():
    atlas = island(20)
    peak = (("y", "x"), atlas.domain.terrain_m / 100)
    about = {"storm": r"2030-$\notmath$", "release": "abc", "model": "field", "threshold_ms": 17.2}
    single = xr.Dataset({"peak_wind_speed": peak}, attrs=about)
    ensemble = single.assign(exceedance_probability=single.peak_wind_speed / 30)
    one, two = (
        imread(io.BytesIO(draw_prediction(dataset, atlas.domain, atlas.grid, TRACK.assign(member=""))))
        for dataset in (single, ensemble)
    )
    assert two.shape[1] > 1.8 * one.shape[1]
