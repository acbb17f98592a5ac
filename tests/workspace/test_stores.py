import json
import math

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from stormscale import InputError, storage
from stormscale.errors import DamagedError
from stormscale.workspace import stores
from stormscale.workspace.predictions import write_zarr
from stormscale.workspace.staging import staging


@pytest.fixture
def dataset(monkeypatch):
    monkeypatch.setattr(stores, "CHUNK_VALUES", 200)
    times = pd.date_range("2016-09-27", periods=5, freq="h")
    variables = {
        "wind_speed": (
            ("time", "y", "x"),
            np.random.default_rng(0).random((5, 7, 11), np.float32),
            {"units": "m s-1"},
        ),
        "calm": (("time", "y", "x"), np.zeros((5, 7, 11), bool)),
        "name": ("x", list("台北abcdefghi")),
        "peak_time": ("time", times.where(times.hour > 0)),
    }
    return xr.Dataset(
        variables, {"time": times, "lat": (("y", "x"), np.ones((7, 11))), "crs": 0}, {"title": "x"}
    )


def interrupt(graph):
    raise KeyboardInterrupt


def write(dataset, url, overwrite=False):
    with staging(url, overwrite=overwrite) as temporary:
        stores.write_store(dataset, temporary)
    return url


def test_a_store_opens_with_plain_xarray(dataset, place):
    url = write(dataset, f"{place}/wind.zarr")
    for opened in xr.open_zarr(url), xr.open_zarr(url, consolidated=False), stores.open_store(url):
        xr.testing.assert_identical(opened.load(), dataset)
    assert storage.filesystem(url).ls(place, detail=False) == [url.removeprefix("s3://")]


@pytest.mark.parametrize("damage", ["missing", "changed", "emptied"])
def test_a_lost_or_changed_chunk_is_named(damage, dataset, place):
    url = write(dataset, f"{place}/wind.zarr")
    chunk = f"{url}/wind_speed/c.0.1.0"
    content = storage.read_bytes(chunk)
    storage.remove(chunk)
    if damage != "missing":
        changed = content[:30] + bytes([content[30] ^ 1]) + content[31:]
        storage.write_bytes(chunk, changed if damage == "changed" else b"")
    cause = "missing" if damage == "missing" else "changed"
    with pytest.raises(DamagedError, match=f"{url}/wind_speed is damaged: a chunk .*{cause}"):
        stores.open_store(url).load()


def test_a_store_is_replaced_only_when_asked_and_only_by_a_whole_one(dataset, place):
    url = write(dataset, f"{place}/wind.zarr")
    with pytest.raises(InputError, match="--overwrite"):
        write(dataset, url)
    with pytest.raises(KeyboardInterrupt), staging(url, overwrite=True) as temporary:
        stores.write_store(dataset, temporary, interrupt)
    xr.testing.assert_identical(stores.open_store(url).load(), dataset)
    assert list(stores.open_store(write(dataset[["calm"]], url, overwrite=True))) == ["calm"]
    assert not storage.exists(f"{url}/wind_speed/c.0.0.0")


@pytest.mark.parametrize(
    "name", ["", "/thesis.tex", "/c.py", "/c", "/data/c.1", "/zarr.json", "/megi.zarr/time/zarr.json"]
)
def test_what_is_not_a_store_is_never_replaced(name, dataset, place):
    storage.write_bytes(f"{place}/mine{name}", b"precious")
    with pytest.raises(InputError, match="left alone"):
        write(dataset, f"{place}/mine", overwrite=True)
    assert storage.read_bytes(f"{place}/mine{name}") == b"precious"


@pytest.mark.parametrize(
    "name", ["notes.txt", "c.1", "plots/c.0", "calm/c.2024", "calm/c.9.0.0", "old/zarr.json"]
)
def test_a_store_in_which_a_user_keeps_a_file_is_never_replaced(name, dataset, tmp_path):
    url = write(dataset, f"{tmp_path}/wind.zarr")
    storage.write_bytes(f"{url}/{name}", b"{}")
    with pytest.raises(InputError, match="left alone"):
        write(dataset, url, overwrite=True)
    assert storage.exists(f"{url}/{name}")


def test_a_store_has_only_codecs_that_gdal_3_12_knows(dataset, tmp_path):
    write(dataset, f"{tmp_path}/wind.zarr")
    codecs = json.loads((tmp_path / "wind.zarr/wind_speed/zarr.json").read_text())["codecs"]
    assert [codec["name"] for codec in codecs] == ["bytes", "zstd"]


def test_a_prediction_is_selected_by_a_points_name(tmp_path):
    prediction = xr.Dataset({"peak_wind_speed": ("point", [31.0, 24.0])}, {"point": ["Keelung", "Taipei"]})
    write_zarr(prediction, f"{tmp_path}/wind.zarr")
    assert xr.open_zarr(tmp_path / "wind.zarr").sel(point="Taipei").peak_wind_speed == 24


def test_an_unfinished_store_does_not_open(dataset, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        stores.write_store(dataset, str(tmp_path), interrupt)
    with pytest.raises(DamagedError):
        stores.open_store(str(tmp_path))
    with pytest.raises(FileNotFoundError):
        xr.open_zarr(tmp_path)


@pytest.mark.parametrize("shape", [(49, 45, 42), (240, 340, 270), (8760, 340, 270), (72, 1059, 1799)])
def test_chunks_suit_a_map_a_series_and_s3(shape):
    chunk = stores.chunk_shape(("time", "y", "x"), shape)
    assert min(math.prod(shape), 2**18) <= math.prod(chunk) <= 2**19
    assert chunk[0] * shape[1] * shape[2] <= 2**21
    if shape[1] == 340:
        assert 16 <= chunk[0] <= 32
        assert chunk[1] * chunk[2] <= shape[1] * shape[2] / 4
