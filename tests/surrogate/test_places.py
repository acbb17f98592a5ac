import pandas as pd
import pytest

from stormscale.errors import InputError
from stormscale.surrogate.places import find_points

STATIONS = pd.DataFrame({"station": ["10", "20", "30", "40"], "name": ["Taipei", "Keelung", "Port", "Port"]})


def test_a_point_is_named_by_its_stations_name_or_id_and_counts_once():
    assert find_points(STATIONS, ["keelung", "40", "20"])["point"].to_dict() == {1: "keelung", 3: "40"}


@pytest.mark.parametrize(("name", "message"), [("Taipie", "Did you mean Taipei"), ("Port", "one id: 30, 40")])
def test_an_unknown_or_ambiguous_point_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        find_points(STATIONS, [name])
