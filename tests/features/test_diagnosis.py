import numpy as np
import pandas as pd
import pytest

from stormscale.features.diagnosis import WRF, find_faults


@pytest.mark.parametrize(
    ("ratios", "hours", "suspects"),
    [
        ({"a": 3, "b": 1, "c": 1}, 3, []),
        ({"a": 2, "b": 1, "c": 1}, 24, ["a"]),
        ({"a": 2, "b": 2, "c": 2}, 3, ["a", "b", "c"]),
        ({"a": 2}, 3, ["a"]),
    ],
    ids=["a squall", "one in knots", "all in knots", "alone in knots"],
)
def test_a_few_hours_of_strong_wind_at_one_station_among_several_are_no_wrong_unit(ratios, hours, suspects):
    times = pd.date_range("2039-08-14", periods=hours, freq="h")
    expected = 10 + np.sin(np.arange(hours))
    pairs = pd.concat(
        pd.DataFrame({"time": times, "station": name, "name": name, "wind_speed": ratio * expected}).assign(
            storm="yew", expected=expected
        )
        for name, ratio in ratios.items()
    ).reset_index(drop=True)
    faults = find_faults(pairs, WRF._replace(least_reports=1))
    assert [station for fault in faults for station in fault.stations] == suspects
