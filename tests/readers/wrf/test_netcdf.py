import random

import netCDF4
import numpy as np
import pytest
import xarray as xr

from stormscale import InputError, storage
from stormscale.readers.wrf.opening import open_netcdf
from stormscale.readers.wrf.scan import Rejected, Request, scan_files
from tests.wrfout import SHAPE, truncate, write_hours, write_wrfout

KINDS = "NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4_CLASSIC", "NETCDF4"
GUSTY = np.random.default_rng(0).normal(0, 20, (3, *SHAPE)).astype(np.float32)


def upload(paths, folder):
    for path in paths:
        storage.write_bytes(f"{folder}/{path.name}", path.read_bytes())
    return folder


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_netcdf_gives_the_same_wind_from_disk_and_s3(kind, place, ingest, tmp_path_factory):
    path = write_wrfout(tmp_path_factory.mktemp("run") / "wrfout", [1, 2, 3], kind=kind, U10=GUSTY, V10=0)
    np.testing.assert_allclose(ingest(upload([path], place)).wind_speed, abs(GUSTY), rtol=1e-6)


@pytest.mark.parametrize("name", ["raider/wrfout_d01_2010-06-25", "salem/wrf_d01_allvars_cropped.nc"])
def test_every_variable_of_a_real_file_reads_as_the_library_reads_it(name, formats):
    with (
        netCDF4.Dataset(formats / name) as oracle,
        open_netcdf(*storage.list_files([formats / name])) as ours,
    ):
        oracle.set_auto_maskandscale(False)
        for variable in oracle.variables:
            np.testing.assert_array_equal(*ours.stored({variable: None}), oracle[variable][:])
        assert ours.dimensions("U") == oracle["U"].dimensions
        assert {key: ours.attributes[key] for key in oracle.ncattrs()} == oracle.__dict__


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
@pytest.mark.parametrize("scale", [0.004, -0.004])
def test_a_packed_file_with_timeless_positions_equals_the_plain_one(kind, scale, ingest, tmp_path):
    plain = write_wrfout(tmp_path / "plain", [1, 2, 3], U10=GUSTY)
    cut = xr.load_dataset(plain, engine="netcdf4")
    cut = cut.assign(XLAT=cut.XLAT[0], XLONG=cut.XLONG[0])
    packing = {"dtype": "i2", "scale_factor": scale, "add_offset": 3.0, "_FillValue": -32768}
    cut.to_netcdf(
        tmp_path / "packed", format=kind, encoding={"U10": packing, "V10": packing}, unlimited_dims=[]
    )
    xr.testing.assert_allclose(ingest(tmp_path / "packed"), ingest(plain), atol=0.004)


def test_a_single_frame_needs_no_time_dimension(ingest, tmp_path):
    plain = write_wrfout(tmp_path / "plain", [5], U10=GUSTY[0])
    xr.load_dataset(plain, engine="netcdf4").isel(Time=0).to_netcdf(tmp_path / "squeezed", unlimited_dims=[])
    xr.testing.assert_equal(ingest(tmp_path / "squeezed"), ingest(plain))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9995])
def test_a_truncated_file_is_named_and_nothing_is_made(kind, share, ingest, tmp_path):
    files = write_hours(tmp_path, range(3), kind=kind)
    with pytest.raises(InputError, match=f"{truncate(files[1], share)} is (truncated|empty)"):
        ingest(tmp_path)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"V10": 0}, "zero everywhere"),
        ({"U10": np.where(GUSTY[0] > 30, np.nan, 1)}, "missing or impossible"),
        ({"U10": netCDF4.default_fillvals["f4"]}, "missing or impossible"),
        ({"U10": None}, "no U10"),
    ],
)
def test_wind_that_was_never_written_is_not_taken_for_weather(fields, cause, ingest, tmp_path):
    write_hours(tmp_path, [1, 3])
    (bad,) = write_hours(tmp_path, [2], **fields)
    with pytest.raises(InputError, match=f"{bad}.*{cause}"):
        ingest(tmp_path)


def test_a_damaged_compressed_chunk_is_named(ingest, tmp_path):
    path = write_wrfout(tmp_path / "wrfout", [1, 2, 3], kind="NETCDF4", U10=GUSTY, V10=GUSTY)
    path.write_bytes(path.read_bytes()[:-200] + bytes(200))
    with pytest.raises(InputError, match="wrfout is damaged"):
        ingest(path)


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA"])
def test_a_garbled_header_is_rejected_or_read_but_never_crashes(kind, tmp_path):
    sound, generator = write_wrfout(tmp_path / "sound", [0, 1], kind=kind).read_bytes(), random.Random(1)
    for number in range(400):
        garbled = bytearray(sound)
        garbled[generator.randrange(4, sound.index(b"V10") + 80)] = generator.choice([0, 1, 2, 127, 255])
        (tmp_path / f"wrfout_{number}").write_bytes(garbled)
    scans = scan_files(storage.list_files([tmp_path / "wrfout_*"]), Request())
    rejected = [scan for scan in scans if isinstance(scan, Rejected)]
    assert len(rejected) > 100
    assert all(scan.file.url in scan.reason for scan in rejected)


def test_under_a_tenth_of_the_bytes_is_fetched_from_s3(data, bucket, ingest, monkeypatch):
    native = data / "taiwan/native/wrfout_d02_2016-09-27_06_00_00"
    fetched, read_bytes = [], storage.read_bytes
    monkeypatch.setattr(storage, "read_bytes", lambda *span: fetched.append(read_bytes(*span)) or fetched[-1])
    xr.testing.assert_equal(ingest(upload([native], bucket)), ingest(native))
    assert 0 < sum(map(len, fetched)) < native.stat().st_size / 10
