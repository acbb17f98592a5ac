import math

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from stormscale import InputError, storage
from stormscale.errors import DamagedError
from stormscale.workspace import drafts, stores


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
        "peak_time": ("time", times.where(times.hour > 0)),
    }
    return xr.Dataset(
        variables, {"time": times, "lat": (("y", "x"), np.ones((7, 11))), "crs": 0}, {"title": "x"}
    )


def write(dataset, url, overwrite=False):
    with drafts.drafting(url, overwrite=overwrite) as draft:
        stores.write_dataset(dataset, draft)
    return url


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_store_opens_with_plain_xarray(dataset, place):
    url = write(dataset, f"{place}/wind.zarr")
    for opened in xr.open_zarr(url), xr.open_zarr(url, consolidated=False), stores.open_store(url):
        xr.testing.assert_identical(opened.load(), dataset)
    assert storage.filesystem(url).ls(place, detail=False) == [url.removeprefix("s3://")]


@pytest.mark.parametrize("damage", ["missing", "changed"])
def test_a_lost_or_changed_chunk_is_named(damage, dataset, place):
    url = write(dataset, f"{place}/wind.zarr")
    chunk = f"{url}/wind_speed/c.0.1.0"
    content = storage.read_bytes(chunk)
    storage.remove(chunk)
    if damage == "changed":
        storage.write_bytes(chunk, content[:30] + bytes([content[30] ^ 1]) + content[31:])
    with pytest.raises(DamagedError, match=f"{chunk} is damaged: it .*{damage}"):
        stores.open_store(url).load()


def test_a_store_is_replaced_only_when_asked_and_only_by_a_whole_one(dataset, place):
    url = write(dataset, f"{place}/wind.zarr")
    with pytest.raises(InputError, match="--overwrite"):
        write(dataset, url)
    with pytest.raises(KeyboardInterrupt), drafts.drafting(url, overwrite=True) as draft:  # noqa: PT012
        stores.Writer(draft).add("half", ("time",), np.ones(3), {})
        raise KeyboardInterrupt
    xr.testing.assert_identical(stores.open_store(url).load(), dataset)
    assert list(stores.open_store(write(dataset[["calm"]], url, overwrite=True))) == ["calm"]
    assert not storage.exists(f"{url}/wind_speed/c.0.0.0")


@pytest.mark.parametrize("name", ["", "/thesis.tex", "/c.py", "/megi.zarr/time/zarr.json"])
def test_what_is_not_a_store_is_never_replaced(name, dataset, place):
    storage.write_bytes(f"{place}/mine{name}", b"precious")
    with pytest.raises(InputError, match="left alone"):
        write(dataset, f"{place}/mine", overwrite=True)
    assert storage.read_bytes(f"{place}/mine{name}") == b"precious"


def test_an_unfinished_store_does_not_open(tmp_path):
    stores.Writer(str(tmp_path)).add("time", ("time",), np.arange(3), {})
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
