import numpy as np
import pytest

from stormscale.errors import InputError
from stormscale.readers.stations.lists import read_points


def read(tmp_path, text):
    (path := tmp_path / "points.csv").write_text(text)
    return read_points(path)


def test_a_point_has_its_height_and_terrain_and_keeps_its_other_columns(tmp_path):
    points = read(
        tmp_path,
        "Asset no.,name,lat,lon,Terrain,height (ft),roughness_m\n"
        "007,deck,25,121,Sea,100,\n1.50,mast,24,120,,,0.3\n",
    )
    assert list(points) == ["point", "lat", "lon", "height_m", "terrain", "roughness_m", "Asset no."]
    np.testing.assert_allclose(points[["height_m", "roughness_m"]], [[30.48, np.nan], [np.nan, 0.3]])
    assert points["terrain"].dropna().tolist() == ["sea"]
    assert points["Asset no."].tolist() == ["007", "1.50"]


def test_a_name_keeps_the_quotes_within_it(tmp_path):
    assert read(tmp_path, 'point,lat,lon\n"Tower ""A""",25,121\n')["point"].tolist() == ['Tower "A"']


def test_a_longitude_of_minus_99_is_no_missing_value(tmp_path):
    assert read(tmp_path, "point,lat,lon\nAcapulco,16.9,-99.9\n")["lon"][0] == -99.9


def test_a_bare_height_may_be_above_the_sea_and_is_only_carried(tmp_path, caplog):
    assert read(tmp_path, "point,lat,lon,height\nA,25,121,837\n").iloc[0].tolist() == ["A", 25, 121, "837"]
    assert "call it height_m" in caplog.text


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("terrain", "hilly", "one of sea, open"),
        ("height_m", "-3", "lies from"),
        ("roughness_m", "high", "not a number"),
    ],
)
def test_an_impossible_site_is_refused_by_its_line(tmp_path, column, cell, message):
    with pytest.raises(InputError, match=f"line 2: {column} is '{cell}'.*{message}"):
        read(tmp_path, f"point,lat,lon,{column}\nA,25,121,{cell}\n")


@pytest.mark.parametrize("lat", ["25°30'S", "S 25° 30.0′", "-25 30 00", "25:30:00 s", "25º30’00”S", "25.5S"])
def test_degrees_and_minutes_in_any_spelling(tmp_path, lat):
    assert read(tmp_path, f"point,lat,lon\nA,{lat},121\n")["lat"][0] == -25.5


@pytest.mark.parametrize("lat", ["25°75'N", "25°30'E", "-25°30'N"])
def test_no_place_is_made_of_what_is_none(tmp_path, lat):
    with pytest.raises(InputError, match="line 2"):
        read(tmp_path, f"point,lat,lon\nA,{lat},121\n")
