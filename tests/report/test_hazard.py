import itertools

import numpy as np
import pandas as pd
import xarray as xr
from playwright.sync_api import expect

from stormscale.report.hazard import page as hazard_page
from tests.report.test_atlas import TRACK, island

GUSTS = {"field": 60, "<b id='named'>橋</b>": 40, "Far": np.nan}
SHARES = {"wind_speed": 0.5, "anemometer_wind_speed": 0.6, "anemometer_gust": 1}
ENDS = {"": 1, "_lower": 0.8, "_upper": 1.3}


def tables():
    """The first point is named like a model, and the points have a column that is named like a score."""
    rows = itertools.product(GUSTS, SHARES, [10, 50])
    levels = pd.DataFrame(rows, columns=["point", "variable", "return_period"])
    value = levels.point.map(GUSTS) * levels.variable.map(SHARES) * levels.return_period.map({10: 0.5, 50: 1})
    levels = levels.assign(value=value, lower=0.8 * value, upper=1.3 * value, empirical=value)
    levels = levels.assign(share_beyond_training=0.25, lat=0.0, lon=-179.9, height_m=30.0, width=12.0)
    return {
        "return_levels": levels,
        "curves": levels.dropna(),
        "by_direction": levels.assign(direction="N"),
        "events": pd.DataFrame({"point": ["field"], "storm": ["2030-oak"], "anemometer_gust": [55.0]}),
        "climate": pd.DataFrame(),
        "tracks": TRACK.assign(name="2030-oak"),
    }


def test_the_card_and_table_keep_the_users_names_and_say_what_the_level_is_for():
    page = hazard_page(tables(), None, None, [], []).decode()
    assert "60 m/s <small>at 30 m<" in page
    assert "48 to 78 m/s. 25% of the storms" in page
    assert "<span>field</span>" in page
    assert "<b id=" not in page
    assert "area: Far." in page
    assert ">36.0<small>28.8 to 46.8<" in page
    assert ">Width<" not in page


def test_hovering_gives_the_intervals_of_the_map_and_the_curves(visit, tmp_path):
    maps = {
        name + end: (("return_period", "y", "x"), np.full((1, 9, 9), 50 * share * factor))
        for (name, share), (end, factor) in itertools.product(SHARES.items(), ENDS.items())
    }
    content = hazard_page(tables(), xr.Dataset(maps, {"return_period": [50]}), island(9), [], [])
    (path := tmp_path / "page.html").write_bytes(content)
    page = visit(path)
    for section, text in ("map", "50.0 m/s (40 to 65)"), ("points", "Gust, interval : 48.0 to 78.0"):
        (figure := page.locator(f"#{section} figure").first).scroll_into_view_if_needed()
        area = figure.locator(".nsewdrag").first
        area.hover(position={"x": 0.93 * area.bounding_box()["width"], "y": 99}, force=True)
        expect(figure.locator(".hoverlayer").first).to_contain_text(text)
