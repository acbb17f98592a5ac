import numpy as np
import pyproj
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stormscale.geo.projections import Lambert, Mercator, PolarStereographic, RotatedPole, from_cf
from stormscale.geo.wind import from_direction, to_earth

SPHERE = pyproj.Geod(a=6_370_000, b=6_370_000)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def degrees(low, high):
    return st.integers(100 * low, 100 * high).map(lambda hundredths: hundredths / 100)


@st.composite
def places_on_maps(draw):
    side, meridian = draw(st.sampled_from([-1.0, 1.0])), draw(degrees(-180, 180))
    first, second = side * draw(degrees(5, 80)), side * draw(degrees(5, 80))
    projections = [
        Lambert((first, second), meridian, first),
        PolarStereographic(first, meridian, side * 90),
        Mercator(first, meridian),
        RotatedPole(-abs(first), meridian, draw(st.sampled_from([0.0, 180.0]))),
    ]
    projection = draw(st.sampled_from(projections))
    lat = draw(degrees(0, 80)) * (1 if isinstance(projection, RotatedPole) else side)
    lon = (meridian + draw(degrees(-170, 170)) + 180) % 360 - 180
    return projection, np.array(lat), np.array(lon)


@seeded
@given(places_on_maps())
def test_a_projection_agrees_with_proj_and_comes_back(case):
    projection, lat, lon = case
    mapping = pyproj.CRS.from_cf(projection.to_cf() | {"longitude_of_prime_meridian": 0})
    oracle = pyproj.Transformer.from_crs(mapping, "+proj=longlat +R=6370000", always_xy=True)
    x, y = projection.project(lat, lon)
    for back_lat, back_lon in projection.unproject(x, y), oracle.transform(x, y)[::-1]:
        assert SPHERE.inv(lon, lat, back_lon, back_lat)[2] < 0.5
    assert from_cf(projection.to_cf()) == projection


@seeded
@given(places_on_maps(), degrees(0, 360))
def test_wind_along_a_line_of_the_map_gets_that_lines_bearing(case, towards):
    projection, lat, lon = case
    u, v = np.sin(np.radians(towards)), np.cos(np.radians(towards))
    x, y = projection.project(lat, lon)
    across = 1 / np.cos(np.radians(y)) if isinstance(projection, RotatedPole) else 1
    ahead_lat, ahead_lon = projection.unproject(x + u * across / projection.unit_m, y + v / projection.unit_m)
    upwind = SPHERE.inv(lon, lat, ahead_lon, ahead_lat)[0] + 180
    eastward, northward = to_earth(u, v, projection.angle(lat, lon))
    assert abs((from_direction(eastward, northward) - upwind + 180) % 360 - 180) < 0.01
    assert np.hypot(eastward, northward) == pytest.approx(1)
