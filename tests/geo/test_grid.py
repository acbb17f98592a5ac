import json
from dataclasses import replace

import numpy as np
import pytest

from stormscale.geo.grid import Grid
from stormscale.geo.interpolation import bilinear
from stormscale.geo.projections import Lambert, LatLon, Mercator
from stormscale.geo.sphere import distance_km
from stormscale.geo.wind import components, from_direction

NEST = Grid(Lambert((10.0, 40.0), 120.0, 10.0), (45, 42), 90_000.0, 1_500_000.0, 5000.0, 5000.0)


def test_a_grid_survives_json():
    assert Grid.from_json(json.loads(json.dumps(NEST.to_json()))) == NEST


def test_jitter_is_the_same_grid_and_a_tenth_of_a_cell_is_not():
    assert NEST.matches(replace(NEST, x0=90_001.5))
    assert not NEST.matches(replace(NEST, y0=1_500_500.0))


def test_places_are_found_on_both_sides_of_the_date_line():
    grid = Grid(LatLon(), (3, 5), 178.0, 10.0, 1.0, 1.0)
    np.testing.assert_allclose(grid.locate([11, 11, 11], [179, -179, 181])[0], [1, 3, 3])
    assert list(grid.contains([11, 11, 13], [-178, -177, 180])) == [True, False, False]


@pytest.mark.parametrize("grid", [NEST, replace(NEST, projection=Mercator(0.0, 0.0))])
def test_the_poles_and_an_unknown_place_are_outside(grid):
    assert not grid.contains([90, -90, np.nan], [0, 0, 0]).any()


def test_interpolation_is_exact_on_a_plane_and_never_clamps():
    rows, columns = np.indices((3, 4))
    planes = np.stack([columns + 10 * rows, -columns])
    values = bilinear(planes, [0.5, 3, 3.1, -0.1, np.nan], [1.25, 2, 1, 1, 1])
    np.testing.assert_allclose(values, [[13, 23, *[np.nan] * 3], [-0.5, -3, *[np.nan] * 3]])


@pytest.mark.parametrize(("direction", "wind"), [(0, (0, -5)), (90, (-5, 0)), (216.8699, (3, 4))])
def test_a_direction_is_where_the_wind_comes_from(direction, wind):
    assert components(5, direction) == pytest.approx(wind, abs=1e-5)
    assert from_direction(*wind) == pytest.approx(direction, abs=1e-4)


def test_a_degree_across_the_date_line_is_111_km():
    assert distance_km(0, 179.5, 0, -179.5) == pytest.approx(111.177, abs=1e-3)
