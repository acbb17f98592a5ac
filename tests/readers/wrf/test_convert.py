import tracemalloc
from datetime import timedelta

import netCDF4
import numpy as np
import pytest
import xarray as xr

import stormscale
from stormscale import InputError
from stormscale.workspace import stores
from tests.wrfout import SHAPE, START, per_frame, write_hours, write_wrfout


def rain(store):
    return store.precipitation_amount[:, 0, 0].to_numpy()


def test_surface_fields_of_a_real_file_keep_their_values_under_cf_names(formats, ingest):
    path = formats / "raider/wrfout_d01_2010-06-25"
    store, names = (
        ingest(path),
        {
            "air_temperature": "T2",
            "surface_air_pressure": "PSFC",
            "land_binary_mask": "LANDMASK",
            "surface_altitude": "HGT",
        },
    )
    with netCDF4.Dataset(path) as file:
        for ours, theirs in names.items():
            np.testing.assert_array_equal(store[ours].squeeze(), file[theirs][0])
            assert store[ours].standard_name == ours
        u, v, sin, cos = (file[name][:] for name in ("U10", "V10", "SINALPHA", "COSALPHA"))
    np.testing.assert_allclose(store.eastward_wind, u * cos - v * sin, atol=0.01)
    np.testing.assert_allclose(store.northward_wind, v * cos + u * sin, atol=0.01)


def test_rain_is_differenced_with_its_buckets_added(ingest, tmp_path):
    accumulated = {"RAINNC": [0, 60, 30, 45], "I_RAINNC": [0, 0, 1, 1], "RAINC": [0, 1, 3, 6], "I_RAINC": 0}
    fields = {name: per_frame(values) for name, values in accumulated.items()}
    path = write_wrfout(tmp_path / "wrfout", range(4), attributes={"BUCKET_MM": 100.0}, **fields)
    assert list(rain(ingest(path))) == [0, 61, 72, 18]
    assert list(rain(ingest(path, spin_up_hours=2))) == [72, 18]


def test_rain_is_never_differenced_across_cycles_or_gaps(ingest, tmp_path):
    for rate, hour, leads in (1, 0, [2, 3, 4, 7]), (10, 6, [1, 2, 3]):
        start = START + timedelta(hours=hour)
        write_wrfout(tmp_path / str(hour), leads, start=start, RAINNC=rate * per_frame(leads))
    np.testing.assert_array_equal(rain(ingest(tmp_path, spin_up_hours=2)), [np.nan, 1, 1, np.nan, 10, 10])


def test_rain_follows_the_ground_under_a_moving_nest(ingest, tmp_path):
    columns = np.indices(SHAPE)[1]
    path = write_wrfout(
        tmp_path / "wrfout", [1, 2], moves=[(0, 0), (3, 0)], RAINNC=[columns, columns + 3 + 5]
    )
    np.testing.assert_array_equal(ingest(path).precipitation_amount[1, 4], [5] * 9 + [np.nan] * 3)


def test_requested_variables_are_destaggered_as_wrf_python_does(formats, ingest):
    store = ingest(formats / "katrina/d02_moving.nc", variables=["U", "W", "QVAPOR"]).isel(time=0)
    with netCDF4.Dataset(formats / "katrina/d02_moving.expected.nc") as expected:
        np.testing.assert_allclose(
            [store.eastward_wind_aloft, store.northward_wind_aloft], expected["uvmet"][:], atol=1e-4
        )
        np.testing.assert_allclose(
            [store.eastward_wind, store.northward_wind], expected["uvmet10"][:], atol=1e-4
        )
        np.testing.assert_allclose(store.W, expected["wa"][:], atol=1e-5)
    assert store.W.dims == store.QVAPOR.dims == ("bottom_top", "y", "x")


def test_wind_aloft_is_turned_to_the_compass_too(formats, ingest):
    path = formats / "raider/wrfout_d01_2010-06-25"
    with netCDF4.Dataset(path) as file:
        u, v, sin, cos = (file[name][0] for name in ("U", "V", "SINALPHA", "COSALPHA"))
    eastward = (u[..., 1:] + u[..., :-1]) / 2 * cos - (v[:, 1:] + v[:, :-1]) / 2 * sin
    np.testing.assert_allclose(ingest(path, variables=["V"]).eastward_wind_aloft[0], eastward, atol=0.03)


def test_a_file_without_wind_is_converted_only_on_request(formats, ingest):
    path = formats / "salem/wrf_cropped.nc"
    with pytest.raises(InputError, match="no U10 and V10"):
        ingest(path)
    assert ingest(path, variables=["PH"]).PH.shape == (4, 12, 26, 26)


@pytest.mark.parametrize(
    ("name", "cause"), [("QVAPOUR", "Did you mean QVAPOR"), ("ZNU", "not a field on the grid")]
)
def test_a_variable_that_cannot_be_kept_is_refused(name, cause, formats, ingest):
    with pytest.raises(InputError, match=cause):
        ingest(formats / "raider/wrfout_d01_2010-06-25", variables=[name])


def test_one_frame_to_a_file_or_many_in_blocks_of_any_size_give_one_store(ingest, tmp_path, monkeypatch):
    for lead in range(7):
        write_hours(tmp_path / "hourly", [lead], RAINNC=lead**2)
    expected = ingest(tmp_path / "hourly")
    monkeypatch.setattr(stores, "CHUNK_VALUES", 100)
    monkeypatch.setattr(stores, "CHUNK_FRAMES", 3)
    blocked = ingest(write_wrfout(tmp_path / "whole", range(7), RAINNC=per_frame(np.arange(7) ** 2)))
    assert blocked.wind_speed.encoding["chunks"] == (3, 5, 4)
    xr.testing.assert_equal(blocked, expected)


def test_six_times_the_frames_need_no_more_memory_than_two_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "CHUNK_VALUES", 2**16)
    monkeypatch.setattr("stormscale.readers.wrf.placing.VALUES_AT_ONCE", 2**16)
    peaks = []
    for frames in 64, 384:
        path = write_wrfout(tmp_path / f"wrfout_{frames}", np.arange(frames) / 2, shape=(60, 60), V10=5)
        tracemalloc.start()
        stormscale.ingest(path, f"{path}.zarr", workers=2)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 3 * peaks[0]
