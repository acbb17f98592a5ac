import io
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.image import imread
from typer.testing import CliRunner

import stormscale
from stormscale import InputError, storage
from stormscale.cli.main import application
from tests.studies import EXAMPLE, STORMS, Study

TRACKS, OBSERVATIONS, STATIONS = (EXAMPLE / f"{name}.csv" for name in ("tracks", "observations", "stations"))
HOURS = {"start": "2038-09-21T12:00", "end": "2038-09-21T23:00"}
YEW = {"storm": "2038-yew", **HOURS}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, no_ray):
    storms = ["2031-alder", "2032-elm", "2033-hazel", *STORMS[12:17], "2037-teak"]
    files = Study(tmp_path_factory.mktemp("released"), storms)
    files.set(storms='agency = "JMA"', steps=200)
    stormscale.run(files.pipeline, until="publish")
    return files.workspace


@pytest.fixture(scope="module")
def surrogate(workspace):
    return stormscale.load_surrogate(workspace)


@pytest.fixture(scope="module")
def yew():
    return pd.read_csv(TRACKS).query("name == 'Yew'")


def command(*arguments):
    return CliRunner().invoke(application(), ["predict", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize(("suffix", "opener"), [("nc", xr.open_dataset), ("zarr", xr.open_zarr)])
def test_the_grid_opens_with_plain_xarray_and_names_its_release(workspace, tmp_path, suffix, opener):
    returned = stormscale.predict(workspace, TRACKS, tmp_path / f"yew.{suffix}", threshold=12, **YEW)

    with opener(tmp_path / f"yew.{suffix}") as stored:
        xr.testing.assert_equal(stored.load(), returned)
    speed = stored["wind_speed"]
    assert speed.sizes == {"time": 12, "y": 45, "x": 42}
    assert "grid_mapping_name" in stored[speed.attrs["grid_mapping"]].attrs
    assert stored.attrs["release"] == stormscale.releases(workspace)["release"].item()
    assert ((stored["wind_speed_lower"] <= speed) & (speed <= stored["wind_speed_upper"])).all()
    np.testing.assert_allclose(np.hypot(stored["eastward_wind"], stored["northward_wind"]), speed, atol=1e-3)
    np.testing.assert_array_equal(stored["peak_wind_speed"], speed.max("time"))
    np.testing.assert_array_equal(stored["peak_time"], speed.idxmax("time"))
    np.testing.assert_array_equal(stored["hours_above_threshold"], (speed > 12).sum("time"))


@pytest.mark.parametrize("model", ["field", "point-dnn", "parametric"])
def test_a_point_on_a_cell_has_that_cells_wind(workspace, place, model):
    cell = stormscale.predict(workspace, TRACKS, model=model, **YEW).isel(y=30, x=7)
    points = pd.DataFrame({"point": ["=bridge"], "lat": [float(cell["lat"])], "lon": [float(cell["lon"])]})

    stormscale.predict(workspace, TRACKS, f"{place}/out.csv", model=model, points=points, **YEW)

    table = pd.read_csv(io.BytesIO(storage.read_bytes(f"{place}/out.csv")))
    assert table.iloc[0, :2].to_dict() == {"point": "'=bridge", "time": "2038-09-21T12:00:00Z"}
    for name in "wind_speed", "eastward_wind", "northward_wind", "wind_speed_lower", "wind_speed_upper":
        np.testing.assert_allclose(table[name], cell[name], atol=1e-3)
    blowing_to = np.radians(table["wind_from_direction"] + 180)
    np.testing.assert_allclose(np.tan(blowing_to), cell["eastward_wind"] / cell["northward_wind"], rtol=1e-3)


def test_points_outside_the_domain_are_named_and_left_empty(workspace, caplog):
    points = pd.DataFrame({"point": ["Manila", "Taipei"], "lat": [14.6, 25.04], "lon": [121.0, 121.5]})
    points[["owner", "time"]] = [["007", "a"], ["city", "b"]]

    table = stormscale.predict(workspace, TRACKS, points=points, **YEW).groupby("point").first()

    assert "Outside the domain: Manila (14.6, 121)." in caplog.text
    assert table["anemometer_gust"].isna().to_dict() == {"Manila": True, "Taipei": False}
    assert table.loc["Manila", ["lat", "owner", "time_of_point"]].tolist() == [14.6, "007", "a"]
    with pytest.raises(InputError, match="Outside the domain: Manila"):
        stormscale.predict(workspace, TRACKS, points=points[:1], **YEW)


def test_by_default_the_hours_are_those_near_the_domain(surrogate, yew):
    wind = surrogate.predict(yew)

    first, last = pd.to_datetime(yew["time"]).dt.tz_localize(None).agg(["min", "max"])
    assert first < wind.indexes["time"][0] < pd.Timestamp(HOURS["start"])
    assert pd.Timestamp(HOURS["end"]) < wind.indexes["time"][-1] <= last


def test_a_time_with_a_zone_is_converted(surrogate, yew):
    wind = surrogate.predict(yew, start="2038-09-21T19:30+08:00", end="2038-09-21T13:00Z")

    assert list(wind.indexes["time"].hour) == [12, 13]


def test_hours_unlike_any_training_storm_are_marked(surrogate):
    elm = pd.read_csv(TRACKS).query("name == 'Elm'")
    hours = {"start": "2032-08-23T12:00", "end": "2032-08-24T00:00"}
    stronger = elm.assign(max_wind_ms=elm["max_wind_ms"].mask(elm["time"] > "2032-08-23T19", 90))

    assert not surrogate.predict(elm, **hours)["outside_training"].any()
    assert surrogate.predict(stronger, **hours)["outside_training"][[0, -1]].values.tolist() == [False, True]
    assert surrogate.predict(elm.assign(lon=elm["lon"] + 40))["outside_training"].all()


def test_stations_count_from_their_own_hour_on_whatever_the_first_hour_asked(surrogate, yew):
    reports = pd.read_csv(OBSERVATIONS).query("time > '2038-09'")
    wind = surrogate.predict(yew, observations=reports, **HOURS)["wind_speed"]

    so_far = surrogate.predict(yew, observations=reports.query("time < '2038-09-21T18'"), **HOURS)[
        "wind_speed"
    ]
    later = surrogate.predict(yew, observations=reports, start="2038-09-21T18:00", end=HOURS["end"])[
        "wind_speed"
    ]

    np.testing.assert_allclose(so_far[:6], wind[:6], atol=1e-3)
    assert not np.allclose(so_far[6], wind[6], atol=1e-3)
    np.testing.assert_allclose(later, wind[6:], atol=1e-3)


def test_another_agencys_track_is_converted_or_estimated(surrogate, yew, caplog):
    own = surrogate.predict(yew, agency="JMA", **HOURS)["wind_speed"]

    assert not np.allclose(surrogate.predict(yew, agency="jtwc", **HOURS)["wind_speed"], own)
    assert "converted from JTWC" in caplog.text
    surrogate.predict(yew.assign(agency="CWA"), agency="JMA", **HOURS)
    assert "--agency JMA is not used" in caplog.text
    assert "the rest is estimated" in caplog.text


@pytest.mark.parametrize(("suffix", "opener"), [("nc", xr.open_dataset), ("zarr", xr.open_zarr)])
def test_an_ensembles_probability_is_the_share_of_its_members(
    workspace, surrogate, yew, tmp_path, suffix, opener
):
    members = [yew.assign(lat=yew["lat"] + shift, member=f"m{n}") for n, shift in enumerate([-2, 0, 2])]
    peaks = np.array([surrogate.predict(member, **HOURS)["peak_wind_speed"] for member in members])
    threshold = round(float(np.median(peaks)), 1)

    stormscale.predict(
        workspace, pd.concat(members), tmp_path / f"all.{suffix}", threshold=threshold, **HOURS
    )

    with opener(tmp_path / f"all.{suffix}") as stored:
        np.testing.assert_allclose(
            stored["exceedance_probability"], (peaks > threshold).mean(axis=0), atol=1e-6
        )
        np.testing.assert_allclose(stored["member_peak_wind_speed"][2], peaks[2], atol=1e-3)


def test_an_earlier_prediction_is_replaced_but_no_other_folder_nor_an_input(workspace, tmp_path):
    def write(name, **options):
        stormscale.predict(workspace, TRACKS, tmp_path / name, **YEW, **options)

    write("out.zarr")
    write("out.zarr", model="parametric")
    assert xr.open_zarr(tmp_path / "out.zarr").attrs["model"] == "parametric"

    storage.write_bytes(f"{tmp_path}/theirs.zarr/zarr.json", json.dumps({"attributes": {}}).encode())
    storage.write_bytes(f"{tmp_path}/out.zarr/notes.txt", b"mine")
    points = shutil.copy(STATIONS, tmp_path / "points.csv")
    for name, message in {
        "theirs.zarr": "--overwrite",
        "out.zarr": "left alone",
        "points.csv": "inputs",
    }.items():
        with pytest.raises(InputError, match=message):
            write(name, points=points)
    write("theirs.zarr", overwrite=True)


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("a.txt", {}, "must end in"),
        ("a.csv", {}, "needs --points"),
        ("a.nc", {"model": "feild"}, "Did you mean field"),
        ("a.nc", {"release": "old"}, "no release 'old'"),
        ("a.nc", {"storm": None}, "Choose one with --storm"),
        ("a.nc", {"threshold": float("nan")}, "above zero"),
        ("a.nc", {"start": "01/02/2038"}, "not a time"),
        ("a.nc", {"end": "2038-12-01"}, "outside the track of 2038-yew"),
        ("a.nc", {"end": "2038-09-21T06:00"}, "No whole hour"),
        ("a.nc", {"tresh": 3}, "tresh"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(workspace, tmp_path, output, options, message):
    with pytest.raises(InputError, match=message):
        stormscale.predict(workspace, TRACKS, tmp_path / output, **YEW | options)
    assert not list(tmp_path.iterdir())


def test_the_command_reads_observations_in_their_own_layout(workspace, tmp_path):
    reports = pd.read_csv(OBSERVATIONS).query("time > '2038-09'")[["time", "station", "wind_speed"]]
    local = pd.to_datetime(reports["time"]).dt.tz_convert("Asia/Taipei").dt.strftime("%d/%m/%Y %H:%M")
    theirs = {"when": local, "station": reports["station"], "Vit": reports["wind_speed"] * 3.6}
    pd.DataFrame(theirs).to_csv(tmp_path / "theirs.csv", index=False)

    result = command(
        *(workspace, "--track", TRACKS, "--storm", "yew", "--points", STATIONS, "-o", tmp_path / "out.csv"),
        *("--observations", tmp_path / "theirs.csv", "--column", "time=when", "--column", "wind_speed=Vit"),
        *("--units", "km/h", "--timezone", "Asia/Taipei", "--date-format", "%d/%m/%Y %H:%M"),
    )

    expected = stormscale.predict(workspace, TRACKS, storm="yew", points=STATIONS, observations=reports)
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "out.csv")["wind_speed"], expected["wind_speed"], atol=1e-3
    )
    assert f"{expected['wind_speed'].max():.2f}" in result.stdout


def test_only_a_point_at_a_station_reads_with_that_stations_exposure(surrogate, yew):
    points = pd.DataFrame({"point": ["Tamsui", "beside it", "Keelung", "far"], "lat": 25.165, "lon": 121.449})

    reading = surrogate.predict(yew, points=points, **HOURS)["anemometer_wind_speed"].mean("time").to_series()

    assert reading["Tamsui"] < reading["beside it"] == reading["Keelung"] == reading["far"]


@pytest.mark.parametrize("members", [1, 2])
def test_the_footprint_is_drawn_as_a_map(workspace, yew, tmp_path, members):
    tracks = pd.concat(yew.assign(lat=yew["lat"] + member, member=member) for member in range(members))

    stormscale.predict(workspace, tracks, tmp_path / "map.png", **HOURS)

    height, width, _ = imread(tmp_path / "map.png").shape
    assert round(width / height) == members


def test_without_observations_the_layout_describes_the_track(surrogate, yew):
    local = pd.to_datetime(yew["time"]).dt.tz_convert("Asia/Taipei").dt.strftime("%Y-%m-%d %H:%M")
    track = yew.assign(time=local).rename(columns={"max_wind_ms": "strength (m/s)"})
    found = surrogate.predict(track, timezone="Asia/Taipei", columns={"max_wind_ms": "strength"}, **HOURS)
    xr.testing.assert_equal(found, surrogate.predict(yew, **HOURS))


def test_what_the_track_lacks_is_announced(surrogate, yew, caplog):
    surrogate.predict(yew.drop(columns="radius_km"), **HOURS)
    assert "has no gale radius in 100% of these hours" in caplog.text
    assert "has no highest wind" not in caplog.text


@pytest.fixture(scope="module")
def reports():
    return pd.read_csv(OBSERVATIONS, parse_dates=["time"]).query("time > '2038-09-01T00:00Z'")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.assign(wind_speed=rows["wind_speed"] * 1.944), "knots"),
        (
            lambda rows: rows.assign(wind_speed=rows["wind_speed"] * 1.944).query(
                "'2038-09-21T11:00Z' < time < '2038-09-21T15:00Z'"
            ),
            "knots",
        ),
        (lambda rows: rows.assign(wind_speed=rows["wind_speed"] / 3.6), "unit may be wrong"),
        (lambda rows: rows.assign(time=rows["time"] + pd.Timedelta("8h")), "hours ahead"),
        (lambda rows: rows.assign(time=rows["time"] - pd.Timedelta("8h")), "hours behind"),
    ],
)
def test_reports_in_a_wrong_unit_or_on_a_wrong_clock_are_not_applied(
    surrogate, yew, reports, caplog, spoil, message
):
    found = surrogate.predict(yew, observations=spoil(reports), points=STATIONS, **HOURS)
    xr.testing.assert_allclose(
        found["wind_speed"], surrogate.predict(yew, points=STATIONS, **HOURS)["wind_speed"]
    )
    assert re.search(f"{message}.* The reports of .*Taipei.* are not used", caplog.text)
    assert found.attrs["stations"] == ""


def test_one_bad_sensor_is_named_and_the_others_are_used(surrogate, yew, reports, caplog):
    options, taipei = {"points": STATIONS, **HOURS}, reports["station"] == 466920
    sound = surrogate.predict(yew, observations=reports[~taipei], **options)
    assert "not used" not in caplog.text
    knots = reports.assign(wind_speed=reports["wind_speed"].mask(taipei, reports["wind_speed"] * 2.2))
    xr.testing.assert_allclose(surrogate.predict(yew, observations=knots, **options), sound)
    assert "The reports of Taipei are not used" in caplog.text
    spike = reports["wind_speed"].mask(taipei & (reports["time"] == "2038-09-21T15:00Z"), 70)
    surrogate.predict(yew, observations=reports.assign(wind_speed=spike), **options)
    assert "Taipei (1 h)" in caplog.text


def test_small_pieces_give_what_one_piece_gives(surrogate, yew, reports, monkeypatch):
    tracks = pd.concat(yew.assign(lat=yew["lat"] + n / 3, member=n)[: len(yew) - 5 * n] for n in range(3))
    whole = surrogate.predict(tracks, observations=reports, **HOURS)
    monkeypatch.setattr("stormscale.surrogate.prediction.winds.PAIRS_AT_ONCE", 12 * 700)
    monkeypatch.setattr("stormscale.surrogate.prediction.statistics.VALUES_AT_ONCE", 3 * 20 * 700)
    pieces = surrogate.predict(tracks, observations=reports, **HOURS)
    for name in "wind_speed", "wind_speed_upper", "member_peak_wind_speed":
        np.testing.assert_allclose(pieces[name], whole[name], atol=1e-3)
