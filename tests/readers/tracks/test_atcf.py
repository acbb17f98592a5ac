from pathlib import Path

import pandas as pd
import pytest

from stormscale.api.tracks import read_tracks
from stormscale.errors import InputError

LATITUDES = {"BEST": 20, "JTWC": 21, "AP01": 22, "AP02": 23, "CLIP": 24, "XTRP": 25, "AVNO": 26, "HWRF": 27}


@pytest.fixture
def deck(tmp_path):
    def read(present, **options):
        lines = [
            f"WP, 20, 20160926{start:02}, {'' if aid == 'BEST' else '03'}, {aid}, {lead:3}, "
            f"{LATITUDES[aid]}0N, 1240E,  90,  950, XX, {knots}, NEQ, {radius}, {radius}, 0, 0,\n"
            for start in (0, 6)
            for aid in present.split()
            for lead in ((0,) if aid == "BEST" else (0, 12))
            for knots, radius in ((50, 40), (34, 100))
        ]
        (path := tmp_path / "awp202016.dat").write_text("# Terms of use\n# BEGIN DATA\n" + "".join(lines))
        return read_tracks(path, **options)

    return read


@pytest.mark.parametrize(
    ("present", "aids", "expected"),
    [
        ("JTWC AP01 AP02 CLIP AVNO", None, {"JTWC": [21, 21]}),
        ("AP01 AP02 CLIP XTRP AVNO", None, {"AP01": [22, 22], "AP02": [23, 23]}),
        ("CLIP XTRP AVNO", None, {"AVNO": [26, 26]}),
        ("BEST AP01 AP02", None, {"AP01": [20, 22, 22], "AP02": [20, 23, 23]}),
        ("JTWC AP01 AP02 AVNO", "ap*", {"AP01": [22, 22], "AP02": [23, 23]}),
        ("JTWC AVNO HWRF", ["AVNO", "HWRF"], {"AVNO": [26, 26], "HWRF": [27, 27]}),
    ],
)
def test_an_a_deck_gives_one_forecast(deck, present, aids, expected):
    tracks = deck(present, aids=aids)
    assert tracks.groupby("member")["lat"].agg(list).to_dict() == expected
    assert set(tracks["issued"]) == {pd.Timestamp("2016-09-26 06:00")}
    assert tracks["time"].max() == pd.Timestamp("2016-09-26 18:00")
    assert tracks["radius_km"].tolist() == pytest.approx([185.2] * len(tracks))


def test_what_is_left_out_is_named(deck, caplog):
    deck("JTWC CLIP AVNO")
    assert "by JTWC. Left out: AVNO, CLIP, forecasts from other hours" in caplog.text


def test_the_best_track_can_be_had_alone(deck):
    assert deck("BEST JTWC", aids="BEST")["lat"].tolist() == [20, 20]


@pytest.mark.parametrize(("present", "aids"), [("AVNO HWRF", None), ("AVNO HWRF", "OFCL")])
def test_models_are_neither_an_ensemble_nor_chosen_between(deck, present, aids):
    with pytest.raises(InputError, match="--aid from: AVNO, HWRF"):
        deck(present, aids=aids)


@pytest.mark.parametrize(
    ("number", "fixes"), [(14, {"2039-hawthorn": 6}), (15, {"2039-hawthorn": 3, "2039-unnamed-wp15": 4})]
)
def test_a_b_deck_is_continued_by_the_a_deck_of_its_number(tmp_path, number, fixes):
    lines = (
        (Path(__file__).parents[2] / "cases/atcf-best-hides-forecast/storm.dat").read_text().splitlines(True)
    )
    (tmp_path / "b.dat").write_text("".join(lines[:3]))
    (tmp_path / "a.dat").write_text(
        "".join(lines[3:]).replace("HAWTHORN", "").replace("WP, 14", f"WP, {number}")
    )
    assert read_tracks(tmp_path).groupby("storm").size().to_dict() == fixes
