import pytest

from stormscale.features.splits import shortage, split_storms
from stormscale.settings.inputs import Storms

SPANS = {f"{2010 + n}-storm": (10 * n, 10 * n + 5) for n in range(10)}


def initials(spans=SPANS, **settings):
    """From the oldest storm on: a dot for training, and else the split's first letter."""
    splits, _ = split_storms(spans, Storms(tracks="any", **settings))
    return "".join("." if split == "training" else split[0] for split in splits.values())


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"validation_years": [2012, 2013], "test_years": [2019]}, "..vv.....t"),
        ({}, "........vv"),
        ({"gate_storms": 3}, "......vggg"),
        ({"gate_storms": 2, "test_years": [2019]}, "......vggt"),
        ({"gate_storms": 1, "validation_years": [2019]}, ".......vvg"),
    ],
)
def test_years_and_the_gate_decide_the_splits(settings, expected):
    assert initials(**settings) == expected


def test_overlapping_storms_share_the_split_furthest_from_training():
    spans = SPANS | {"2018-storm": (80, 91), "2014-storm": (40, 50)}
    assert initials(spans, validation_years=[2015], test_years=[2019]) == "....vv..tt"
    assert initials(spans, validation_years=[2010], gate_storms=1) == "v.......gg"


def test_too_few_storms_are_counted_in_the_message():
    splits, _ = split_storms(SPANS, Storms(tracks="any", gate_storms=9))
    assert "1 for training, 0 for validation, 9 for gate" in shortage(splits)
    assert shortage(split_storms(SPANS, Storms(tracks="any", gate_storms=8))[0]) is None
