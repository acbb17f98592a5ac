"""WMO's factors are from Harper, Kepert and Ginger (2010), and the power laws from Taiwan's wind code."""

import numpy as np
import pytest

from stormscale.site.profile import ROUGHNESS_M, cell_roughness, gust_factor, mean_factor


@pytest.mark.parametrize(
    ("roughness_m", "wmo"), [(ROUGHNESS_M["sea"], 1.30), (0.013, 1.45), (0.07, 1.60), (0.18, 1.75)]
)
def test_the_hours_highest_gust_follows_wmos_factors(roughness_m, wmo):
    assert gust_factor(10, roughness_m) == pytest.approx(wmo, abs=0.03)


@pytest.mark.parametrize(
    ("terrain", "exponent", "gradient_m", "tolerance"),
    [("open", 0.15, 300, 0.04), ("suburban", 0.25, 400, 0.08), ("urban", 0.32, 500, 0.11)],
)
def test_the_profile_follows_the_building_code(terrain, exponent, gradient_m, tolerance):
    heights = np.array([20, 50, 100, 200])
    code = (heights / gradient_m) ** exponent / (10 / 300) ** 0.15
    assert mean_factor(heights, ROUGHNESS_M[terrain], ROUGHNESS_M["open"]) == pytest.approx(
        code, rel=tolerance
    )


def test_ten_metres_over_the_cells_own_ground_has_the_cells_wind():
    roughness = cell_roughness([0, 0.4, 1])
    assert mean_factor(10, roughness, roughness) == pytest.approx(1)


def test_a_point_among_the_obstacles_still_has_wind():
    assert 0.3 < mean_factor(1, 5, 0.03) < 0.7
