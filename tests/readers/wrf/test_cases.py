"""Files as people have them. Each folder's `expected.txt` says what is right."""

from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from stormscale import InputError, open_wrf
from tests.wrfout import START, per_frame, stamp, write_wrfout

CASES = Path(__file__).parents[2] / "cases"


def case(name, **options):
    folder = CASES / f"wrf-{name}"
    return open_wrf([*folder.glob("*.nc"), *folder.glob("run")], **options)


def edited(path, name, **attributes):
    with netCDF4.Dataset(path, "a") as file:
        file[name].setncatts(attributes)
    return path


@pytest.mark.parametrize(
    ("name", "frames"), [("cdo-times", 7), ("time-coordinate", 7), ("xtime-units", 7), ("ready-flags", 3)]
)
def test_the_frames_are_hourly_from_midnight(name, frames):
    assert list(case(name).indexes["time"]) == list(pd.date_range("2039-08-14", periods=frames, freq="h"))


def test_wrfs_empty_flags_are_not_called_damaged(caplog):
    case("ready-flags")
    assert "is WRF's flag" in caplog.text


@pytest.mark.parametrize("units", ["fortnights since 2016-09-26", "furlongs", "hours since 9016-09-26"])
def test_an_unknown_unit_of_time_is_refused(units, tmp_path):
    with pytest.raises(InputError, match=units):
        open_wrf(edited(write_wrfout(tmp_path / "wrfout", Times=None), "XTIME", units=units))


@pytest.mark.parametrize(("name", "speed"), [("units-attribute", 20.58), ("zstd", 20)])
def test_the_wind_is_in_metres_a_second(name, speed):
    np.testing.assert_allclose(case(name).wind_speed, speed, atol=0.01)


@pytest.mark.parametrize(
    ("source", "units", "name", "expected"),
    [
        ("T2", "degC", "air_temperature", 293.15),
        ("PSFC", "hPa", "surface_air_pressure", 2000),
        ("Q2", "g/kg", "humidity_mixing_ratio", 0.02),
        ("Q2", "kg kg{-1}", "humidity_mixing_ratio", 20),
        ("RAINNC", "kg m-2", "precipitation_amount", 20),
        ("RAINNC", "cm", "precipitation_amount", 200),
    ],
)
def test_a_stated_unit_is_obeyed(source, units, name, expected, tmp_path):
    path = write_wrfout(tmp_path / "wrfout", [1, 2], **{source: per_frame([0, 20])})
    np.testing.assert_allclose(open_wrf(edited(path, source, units=units))[name][1], expected, rtol=1e-6)


def test_a_unit_of_something_else_is_refused(tmp_path):
    with pytest.raises(InputError, match="V10 is in 'K'"):
        open_wrf(edited(write_wrfout(tmp_path / "wrfout", [1]), "V10", units="K")).load()


def test_rain_that_tips_into_uncounted_buckets_is_recovered(caplog):
    assert list(case("bucket-counter-cut").precipitation_amount[:, 0, 0]) == [0, 40, 40, 40, 40, 40.5, 40]
    assert "I_RAINNC" in caplog.text


def test_a_nest_that_begins_late_has_its_own_spin_up():
    assert list(case("late-nest", spin_up_hours=3).indexes["time"].hour) == [15, 16, 17, 18, 19]


def test_a_restart_loses_no_frame_with_wind(tmp_path):
    restart = {"START_DATE": stamp(START.replace(hour=12))}
    path = write_wrfout(
        tmp_path / "wrfout", [12, 13, 14], attributes=restart, V10=per_frame([0, 5, 5]), RAINNC=3
    )
    assert list(open_wrf(path, spin_up_hours=3).lead) == [13, 14]


@pytest.mark.parametrize("compression", ["zstd", "bzip2", "blosc_lz4"])
def test_a_compressed_file_equals_the_plain_one(compression, tmp_path):
    plain = write_wrfout(tmp_path / "plain", [1, 2], shape=(40, 40))
    encoding = {name: {"compression": compression} for name in ("U10", "V10")}
    xr.load_dataset(plain, engine="netcdf4").to_netcdf(
        tmp_path / "packed", engine="netcdf4", encoding=encoding
    )
    xr.testing.assert_equal(open_wrf(tmp_path / "packed"), open_wrf(plain))


def test_one_processors_part_of_a_split_file_is_refused(tmp_path):
    patch = {
        "WEST-EAST_GRID_DIMENSION": 25,
        "WEST-EAST_PATCH_START_UNSTAG": 13,
        "WEST-EAST_PATCH_END_UNSTAG": 24,
    }
    patch |= {"SOUTH-NORTH_PATCH_START_UNSTAG": 1, "SOUTH-NORTH_PATCH_END_UNSTAG": 10}
    with pytest.raises(InputError, match="io_form_history = 102"):
        open_wrf(write_wrfout(tmp_path / "wrfout_d02_0001", attributes=patch))
