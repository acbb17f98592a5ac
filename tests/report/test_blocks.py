import numpy as np
import pandas as pd
import pytest

from stormscale.report.blocks import Table
from stormscale.report.charts import band, histogram, scatter
from stormscale.report.columns import across, cells


def test_cells_have_their_format_and_interval():
    table = pd.DataFrame({"bias": [-0.5, np.nan], "bias_lower": [-1, np.nan], "bias_upper": [0.25, np.nan]})
    assert cells(table) == {"bias": [("−0.50", "−1.00 to +0.25", False), ("–", "", False)]}


def test_the_lowest_error_of_a_row_is_marked():
    scores = pd.DataFrame({"record": list("aabb"), "model": ["gru", "svr"] * 2, "mae": [1, 2, 4, 3]})
    columns = cells(across(scores, ["record"], "model", "mae"))
    assert [cell.lowest for cell in columns["mae", "GRU"]] == [True, False]


def test_a_table_that_is_cut_says_so():
    limits = Table("scores", pd.DataFrame({"n": range(12_345)})).limits
    assert "first 200 of 12,345 rows" in limits
    assert "CSV is cut at 10,000" in limits


def test_a_band_does_not_bridge_a_gap():
    area, _ = band("blend", [1, 2, 3, 4], [1, 2, np.nan, 4], [5, 6, np.nan, 8])
    assert area["y"] == [1, 2, 6, 5, None, 4, 8, None]


def test_a_thinned_scatter_keeps_the_strongest_wind_and_fits_all_pairs():
    x = np.random.default_rng(0).permutation(np.linspace(0, 40, 9000))
    dots, _, fit = scatter("", "", "station", "wrf", x, 2 + x / 2).traces
    assert (len(dots["x"]), max(dots["x"])) == (1500, 40)
    assert list(fit["y"]) == [2, 22]


def test_a_histogram_is_a_density():
    bars, normal = histogram("", "gru", "Error", np.random.default_rng(0).normal(0, 2, 50_000), 10).traces
    assert bars["y"].sum() * np.diff(bars["x"])[0] == pytest.approx(1, abs=0.01)
    assert max(normal["y"]) == pytest.approx(0.1995, abs=0.002)
