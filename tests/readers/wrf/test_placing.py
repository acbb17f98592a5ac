import netCDF4
import numpy as np
import pyproj
import pytest
import xarray as xr

from stormscale import InputError, storage
from stormscale.readers.wrf.opening import open_netcdf
from stormscale.readers.wrf.placing import frame_grids
from stormscale.workspace.stores import grids
from tests.wrfout import MAPS, RADIUS, SHAPE, TAIWAN, cells, per_frame, positions, write_wrfout

SPHERE = pyproj.Geod(a=RADIUS, b=RADIUS)


def metres_between(lat, lon, other_lat, other_lon):
    return SPHERE.inv(*map(np.asarray, (lon, lat, other_lon, other_lat)))[2]


def degrees_between(first, second):
    return abs((first - second + 180) % 360 - 180)


def heading(store):
    return np.degrees(np.arctan2(store.eastward_wind, store.northward_wind)).to_numpy()


@pytest.mark.parametrize("has_positions", [True, False], ids=["fitted", "from attributes"])
@pytest.mark.parametrize("where", MAPS.values(), ids=MAPS)
def test_cells_and_wind_are_true_to_the_earth_on_every_map(where, has_positions, ingest, tmp_path):
    left_out = {} if has_positions else {"XLAT": None, "XLONG": None}
    store = ingest(write_wrfout(tmp_path / "wrfout", where=where, **left_out))
    columns, rows = cells()
    lat, lon = positions(where, columns, rows)
    up_the_column = SPHERE.inv(lon, lat, *positions(where, columns, rows + 1e-3)[::-1])[0]
    assert metres_between(store.lat, store.lon, lat, lon).max() < 5
    assert degrees_between(heading(store)[0], up_the_column).max() < 0.1
    np.testing.assert_allclose(store.wind_speed, 10, rtol=1e-6)
    np.testing.assert_allclose(grids(store)[0].locate(lat, lon), np.indices(SHAPE)[::-1], atol=1e-3)


@pytest.mark.parametrize("where", MAPS.values(), ids=MAPS)
def test_the_grid_mapping_means_the_same_to_proj(where, ingest, tmp_path):
    store = ingest(write_wrfout(tmp_path / "wrfout", where=where))
    mapping = pyproj.CRS.from_cf(store[store.wind_speed.grid_mapping].attrs)
    to_degrees = pyproj.Transformer.from_crs(mapping, f"+proj=longlat +R={RADIUS}", always_xy=True)
    lon, lat = to_degrees.transform(*np.meshgrid(store.x, store.y))
    assert metres_between(store.lat, store.lon, lat, lon).max() < 0.1


@pytest.mark.parametrize(
    ("name", "sound_share"),
    [
        ("katrina/d02_moving.nc", 1),
        ("openmethane/WRFOUT_d01_2022-12-07T0000Z.nc", 1),
        ("openmethane/geo_em.d01.nc", 1),
        ("raider/wrfout_d01_2010-06-25", 0.6),
        ("salem/geo_em.d04_lon-lat.nc", 1),
        ("salem/geo_em_d01_polarstereo.nc", 1),
        ("salem/geo_em_d04_mercator.nc", 1),
        ("salem/wrf_cropped.nc", 0.6),
        ("salem/wrf_d01_allvars_cropped.nc", 1),
        ("salem/wrf_mercator.nc", 1),
    ],
)
def test_real_grids_hold_to_a_hundredth_of_a_cell(name, sound_share, formats):
    with netCDF4.Dataset(formats / name) as file:
        suffix = "" if "XLAT" in file.variables else "_M"
        lat, lon = (np.array(file[axis + suffix][:], ndmin=3) for axis in ("XLAT", "XLONG"))
        spacing = file.DX
    with open_netcdf(*storage.list_files([formats / name])) as dataset:
        fitted = frame_grids(dataset, lat.shape[1:], len(lat))
    for grid, frame_lat, frame_lon in zip(fitted, lat, lon, strict=True):
        assert (
            metres_between(grid.lat, grid.lon, frame_lat, frame_lon) < spacing / 100
        ).mean() >= sound_share


def test_a_cut_moving_nest_agrees_with_wrf_python(formats, ingest):
    store = ingest(formats / "katrina/d02_moving.nc")
    assert grids(store)[0].locate(22, -90) == pytest.approx((18.382, 2.349), abs=0.01)
    assert (store.lat[0, 10, 10], store.lon[0, 10, 10]) == pytest.approx((22.636605, -90.753941), abs=1e-4)
    assert store.lat[3, 10, 10] > store.lat[0, 10, 10] + 0.2
    assert "x" not in store.coords


def test_the_angle_ignores_a_sinalpha_of_the_wrong_sign(formats, ingest, tmp_path):
    with netCDF4.Dataset(formats / "openmethane/geo_em.d01.nc") as geo:
        where = {name: float(geo.getncattr(name)) for name in TAIWAN} | {"MAP_PROJ": 1}
        stored = {name: geo[name][:] for name in ("SINALPHA", "COSALPHA")}
    store = ingest(write_wrfout(tmp_path / "wrfout", where=where, shape=(14, 14), **stored))
    assert heading(store).mean() == pytest.approx(-7.14, abs=0.02)


def test_jitter_and_a_block_of_wrong_positions_do_not_make_a_moving_nest(ingest, tmp_path):
    lat, lon = positions(TAIWAN, *cells())
    wrong = lat.copy()
    wrong[:4, :6] += 0.06
    store = ingest(write_wrfout(tmp_path / "wrfout", [1, 2, 3], XLAT=[lat, lat + 1e-5, wrong]))
    assert store.lat.dims == ("y", "x")
    assert metres_between(store.lat, store.lon, lat, lon).max() < 5


@pytest.mark.parametrize("rows", [slice(2, 7), slice(0, None, 3), slice(None, None, -1)], ids=str)
def test_a_cut_has_the_values_of_the_whole(rows, ingest, tmp_path):
    whole = write_wrfout(tmp_path / "whole", U10=np.arange(120).reshape(SHAPE))
    xr.load_dataset(whole, engine="netcdf4").isel(south_north=rows, west_east=slice(3, 9)).to_netcdf(
        tmp_path / "cut"
    )
    cut, expected = ingest(tmp_path / "cut"), ingest(whole).isel(y=rows, x=slice(3, 9))
    for name in "lat", "lon", "eastward_wind", "northward_wind":
        np.testing.assert_allclose(cut[name], expected[name], atol=1e-4)


def test_a_cut_without_positions_needs_a_geo_file_of_the_same_cells(ingest, tmp_path):
    stale = {"WEST-EAST_GRID_DIMENSION": 100, "CEN_LAT": 10.0}
    cut = write_wrfout(tmp_path / "wrfout", XLAT=None, XLONG=None, attributes=stale)
    with pytest.raises(InputError, match="--geo"):
        ingest(cut)
    with pytest.raises(InputError, match="10 × 12 cells"):
        ingest(cut, geo=write_wrfout(tmp_path / "larger", shape=(20, 20)))
    with pytest.raises(InputError, match="another DX"):
        ingest(cut, geo=write_wrfout(tmp_path / "parent", where=TAIWAN | {"DX": 3e4, "DY": 3e4}))
    lat, lon = positions(TAIWAN, *cells())
    geo = write_wrfout(tmp_path / "geo_em.d02.nc", XLAT=None, XLONG=None, XLAT_M=lat, XLONG_M=lon)
    np.testing.assert_allclose(ingest(cut, geo=geo).lat, lat, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"attributes": {"MAP_PROJ": 0}}, "idealised"),
        ({"attributes": {"DX": None}}, "which map"),
        ({"attributes": {"STAND_LON": 60.0}}, "do not lie on the map"),
        ({"attributes": {"TRUELAT1": None}}, "do not lie on the map"),
        ({"XLAT": 0, "XLONG": 0}, "do not lie on the map"),
        ({"XLAT": None, "XLONG": None, "HGT": per_frame([0, 50])}, "nest moves"),
        ({"shape": (1, 5)}, "from 2 × 2"),
    ],
)
def test_what_cannot_be_placed_is_refused(options, cause, ingest, tmp_path):
    with pytest.raises(InputError, match=f"wrfout_bad.*{cause}"):
        ingest(write_wrfout(tmp_path / "wrfout_bad", [1, 2], **options))
