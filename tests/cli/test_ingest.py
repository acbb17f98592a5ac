import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import stormscale
from stormscale import InputError
from stormscale.workspace.predictions import write_zarr
from stormscale.workspace.versions import stamp
from tests.wrfout import MAPS, SHAPE, positions, truncate, write_hours, write_wrfout

# On this map the grid's wind is already eastward and northward.
PLAIN = MAPS["mercator over the date line"]


def command(*arguments, prelude=""):
    script = f"{prelude}\nfrom stormscale.cli.main import main; main()"
    return subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True
    )


def points(**cells):
    """Places at (x, y) cells from the middle of the domain."""
    lat, lon = positions(PLAIN, *np.transpose(list(cells.values())))
    return pd.DataFrame({"station": list(cells), "lat": lat, "lon": lon})


def test_ingest_then_extract_gives_the_wind_between_cells(tmp_path):
    write_hours(tmp_path / "run", [1, 2], where=PLAIN, U10=np.indices(SHAPE)[1], V10=-5.5)
    points(**{"=bridge": (0, 0.3), "007": (5.5, 4.5), "far": (6, 0)}).to_csv(
        tmp_path / "points.csv", index=False
    )
    store, output = tmp_path / "wind.zarr", tmp_path / "out.csv"
    assert "2 × 10 × 12" in command("ingest", tmp_path / "run", "--to", store).stdout
    assert xr.open_zarr(store).wind_speed.dims == ("time", "y", "x")
    assert (
        "outside the domain: far"
        in command("extract", store, "--points", tmp_path / "points.csv", "-o", output).stderr
    )
    table = pd.read_csv(output)
    assert list(table) == [
        "point",
        "time",
        "wind_speed",
        "eastward_wind",
        "northward_wind",
        "wind_from_direction",
    ]
    assert list(table.point) == ["'=bridge", "'=bridge", "007", "007"]
    assert list(table.time[:2]) == ["2016-09-26T01:00:00Z", "2016-09-26T02:00:00Z"]
    np.testing.assert_allclose(
        table.iloc[[0, 3], 2:], [[7.778, 5.5, -5.5, 315], [12.298, 11, -5.5, 296.565]], atol=0.01
    )


def test_a_damaged_file_gets_one_message_and_leaves_nothing(tmp_path):
    bad = truncate(write_hours(tmp_path / "run", range(3))[1])
    done = command("ingest", tmp_path / "run", "--to", tmp_path / "wind.zarr")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.splitlines()[-1].startswith(f"error: {bad} is truncated")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_killed_ingest_leaves_nothing_that_opens_and_blocks_nothing(tmp_path):
    source, store = write_wrfout(tmp_path / "wrfout", [1]), tmp_path / "out/wind.zarr"
    die = (
        "import os; from stormscale.stages import conversion; conversion.read_weather = lambda _: os._exit(9)"
    )
    assert command("ingest", source, "--to", store, prelude=die).returncode == 9
    (temporary,) = store.parent.iterdir()
    with pytest.raises(FileNotFoundError):
        xr.open_zarr(temporary)
    assert stormscale.ingest(source, store).sizes["time"] == 1


def test_a_point_is_empty_while_a_moving_nest_is_elsewhere(tmp_path, caplog):
    fields = {"U10": np.indices(SHAPE)[1], "T2": 300}
    source = write_wrfout(
        tmp_path / "wrfout", [1, 2, 3], where=PLAIN, moves=[(0, 0), (3, 0), (6, 0)], **fields
    )
    stormscale.ingest(source, tmp_path / "wind.zarr")
    table = stormscale.extract(tmp_path / "wind.zarr", points(buoy=(0, 0)), variables=["air_temperature"])
    np.testing.assert_allclose(table.eastward_wind, [5.5, 2.5, np.nan], atol=1e-3)
    np.testing.assert_allclose(table.air_temperature, [300, 300, np.nan])
    assert "moving nest at some times, and empty then: buoy" in caplog.text


def test_extract_says_what_it_cannot_do(tmp_path):
    store = tmp_path / "wind.zarr"
    with pytest.raises(InputError, match="not a whole Zarr store"):
        stormscale.extract(store, points(buoy=(0, 0)))
    stormscale.ingest(write_wrfout(tmp_path / "wrfout", where=PLAIN, T2=300), store)
    with pytest.raises(InputError, match=r"No point is inside .*: far"):
        stormscale.extract(store, points(far=(0, 5)))
    with pytest.raises(InputError, match="Did you mean air_temperature"):
        stormscale.extract(store, points(buoy=(0, 0)), variables=["temperature"])


def test_a_store_without_wind_gives_its_other_fields(data, tmp_path):
    store = stormscale.ingest(
        data / "formats/wrf/salem/wrf_cropped.nc", tmp_path / "t.zarr", variables=["T2"]
    )
    cell = store.isel(y=2, x=3)
    point = pd.DataFrame({"point": ["a"], "lat": [float(cell.lat)], "lon": [float(cell.lon)]})
    table = stormscale.extract(tmp_path / "t.zarr", point, variables=["T2"])
    np.testing.assert_allclose(table["T2"], cell["T2"], atol=0.01)


@pytest.mark.parametrize(("eastward", "expected"), [(np.nan, 12), ([3, -3], 9), (3, 12)])
def test_a_prediction_keeps_its_own_speed_less_what_its_winds_cancel(eastward, expected, tmp_path):
    run = stormscale.open_wrf(write_wrfout(tmp_path / "wrfout", where=PLAIN))
    zero = xr.zeros_like(run.wind_speed).load()
    fields = {"eastward_wind": zero + np.resize(eastward, SHAPE[1]), "northward_wind": zero}
    fields |= {"wind_speed": zero + 12, "wind_speed_upper": zero + 14}
    write_zarr(xr.Dataset(fields, attrs=stamp("prediction")), f"{tmp_path}/wind.zarr")
    (row,) = stormscale.extract(tmp_path / "wind.zarr", points(between=(0, 0))).itertuples()
    assert (row.wind_speed, row.wind_speed_upper) == pytest.approx((expected, expected + 2), abs=0.01)


def test_extract_refuses_a_prediction_at_points(tmp_path):
    track = pd.DataFrame(
        {"time": pd.date_range("2030-08-01", periods=2, freq="6h", tz="UTC"), "lat": 20, "lon": [124, 123]}
    )
    track.assign(pressure_hpa=950).to_csv(tmp_path / "track.csv", index=False)
    (tmp_path / "points.csv").write_text("point,lat,lon\nbuoy,20.5,123\n")
    line = f"predict --track {tmp_path}/track.csv --points {tmp_path}/points.csv -o {tmp_path}/wind.zarr"
    assert command(*line.split()).returncode == 0
    with pytest.raises(InputError, match="holds wind at points"):
        stormscale.extract(tmp_path / "wind.zarr", tmp_path / "points.csv")
