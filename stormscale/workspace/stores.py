"""Zarr stores: the one way to write them, and to open them such that damage is noticed."""

import asyncio
import logging
import math
import uuid
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import xarray as xr
import zarr
from xarray.core import indexing
from zarr.codecs import ZstdCodec
from zarr.errors import ChunkNotFoundError
from zarr.storage import MemoryStore

from stormscale import storage
from stormscale.errors import DamagedError
from stormscale.geo.grid import Grid

_WIND = {
    "units": "m s-1",
    "grid_mapping": "crs",
    "height": "10 m",
    "averaging_period": "none: grid-scale wind",
}
WIND_ATTRIBUTES = {
    name: {"standard_name": name, "long_name": f"{name.replace('_', ' ')} at 10 m, grid-scale", **_WIND}
    for name in ("wind_speed", "eastward_wind", "northward_wind")
}
TIME_ATTRIBUTES = {"units": "seconds since 1970-01-01 00:00:00", "calendar": "proleptic_gregorian"}

METADATA = "zarr.json"
CHUNK_VALUES = 2**19  # 2 MB before compression: worth a request to S3, and little to read for one point.
BLOCK_VALUES = 2**21  # What a task holds of one variable.
CHUNK_FRAMES = 32

# GDAL, and so QGIS, knows zstd's own checksum. It has known Zarr's crc32c codec only since 3.13.
ENCODING = {
    "compressors": [ZstdCodec(level=1, checksum=True)],
    "chunk_key_encoding": {"name": "default", "separator": "."},
    "_FillValue": None,
}

warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
# An error abandons the reads beside it, and asyncio would list each of them at exit, after the message.
logging.getLogger("asyncio").addFilter(lambda record: "Task was destroyed" not in record.getMessage())


def chunk_shape(dimensions: tuple[Any, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    """Tiles of a day or so, as a mean between reading one map and one point's series."""
    sizes = {name: max(size, 1) for name, size in zip(dimensions, shape, strict=True)}
    frame = math.prod(size for name, size in sizes.items() if name != "time")
    if "time" in sizes:
        frames = max(CHUNK_VALUES // frame, min(CHUNK_FRAMES, BLOCK_VALUES // frame), 1)
        sizes["time"] = _even_part(sizes["time"], frames)
    if math.prod(sizes.values()) > CHUNK_VALUES and sizes.keys() >= {"y", "x"}:
        side = math.isqrt(CHUNK_VALUES * sizes["y"] * sizes["x"] // math.prod(sizes.values())) or 1
        sizes |= {axis: _even_part(sizes[axis], side) for axis in "yx"}
    return tuple(sizes.values())


def _even_part(size: int, largest: int) -> int:
    return math.ceil(size / math.ceil(size / largest))


class _NewStore(MemoryStore):
    """A store known to be empty. It is laid out in memory, and then passes each chunk on to `url`.

    Zarr looks for every array and rewrites the group several times, which would treble the requests to S3.
    """

    def __init__(self, files: dict[str, Any], url: str) -> None:
        super().__init__(files)
        self.url, self.is_laid_out = url, False

    async def set(self, key: str, value: Any, *options: Any) -> None:
        if self.is_laid_out:
            await asyncio.to_thread(storage.write_bytes, f"{self.url}/{key}", value.to_bytes())
        else:
            await super().set(key, value, *options)


def write_store(
    dataset: xr.Dataset, url: str, compute: Callable[[Any], Any] = lambda graph: graph.compute()
) -> Any:
    """Write a new store, which opens only once it is whole. Where something may lie already, use `staging`.

    `compute` is given the graph that writes the Dask arrays, and its value is returned.
    """
    texts = {
        name: values.astype(object) for name, values in dataset.variables.items() if values.dtype.kind == "U"
    }
    dataset = dataset.assign(texts)
    encoding = {
        name: ENCODING
        | {"chunks": chunk_shape(variable.dims, variable.shape)}
        | (TIME_ATTRIBUTES | {"dtype": "int64"} if variable.dtype.kind == "M" else {})
        for name, variable in dataset.variables.items()
    }
    files: dict[str, Any] = {}
    store = _NewStore(files, url)
    graph = dataset.to_zarr(store, encoding=encoding, compute=False, write_empty_chunks=True)
    root, others = files.pop(METADATA), {f"{url}/{key}": content for key, content in files.items()}
    storage.for_each(lambda file: storage.write_bytes(file, others[file].to_bytes()), list(others))
    files.clear()
    store.is_laid_out = True
    value = compute(graph)
    storage.write_bytes(f"{url}/{METADATA}", root.to_bytes())
    return value


class _CheckedArray(xr.backends.BackendArray):
    """Zarr would read a lost chunk as NaN, and would not say in which store a checksum has failed."""

    def __init__(self, array: zarr.Array[Any], url: str) -> None:
        self.array, self.url = array.with_config({"read_missing_chunks": False}), url
        self.shape, self.dtype = array.shape, array.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> Any:
        try:
            return np.asarray(self.array.oindex[key] if key else self.array[...])
        except ChunkNotFoundError as error:
            raise DamagedError(self.url, "a chunk of it is missing") from error
        except (RuntimeError, ValueError) as error:
            raise DamagedError(self.url, "a chunk of it has changed since it was written") from error


def open_store(url: str, names: Collection[str] | None = None) -> xr.Dataset:
    """A store, read as it is indexed. A missing or changed chunk raises `DamagedError`.

    Opening reads each coordinate, so it is quicker with only the `names` of the arrays that are needed.
    """
    options = storage.S3_OPTIONS if storage.is_remote(url) else None
    try:
        group = zarr.open_group(url, mode="r", zarr_format=3, use_consolidated=True, storage_options=options)
    except (FileNotFoundError, ValueError) as error:
        raise DamagedError(f"{url}/{METADATA}", "it is missing or unreadable") from error
    arrays: Mapping[str, Any] = dict(group.arrays())
    variables = {
        name: xr.Variable(
            array.metadata.dimension_names or (),
            indexing.LazilyIndexedArray(_CheckedArray(array, f"{url}/{name}")),
            dict(array.attrs),
            {"chunks": array.chunks},
        )
        for name, array in arrays.items()
        if names is None or name in names
    }
    return xr.decode_cf(xr.Dataset(variables, attrs=dict(group.attrs)), decode_timedelta=False)


def in_blocks(dataset: xr.Dataset) -> xr.Dataset:
    """An open store as Dask arrays: whole maps, for as many frames as one of its chunks holds."""
    frames = min(field.encoding["chunks"][0] for field in dataset.values() if "time" in field.dims)
    return dataset.chunk(time=frames, token=uuid.uuid4().hex)


def grids(dataset: xr.Dataset) -> list[Grid]:
    """The grid of each frame. They differ only where a nest moves."""
    mapping = dataset["crs"].attrs
    if "frame_x" in dataset.coords:
        axes = zip(dataset["frame_x"].to_numpy(), dataset["frame_y"].to_numpy(), strict=True)
        return [Grid.from_cf(mapping, x, y) for x, y in axes]
    return [Grid.from_cf(mapping, dataset["x"].to_numpy(), dataset["y"].to_numpy())] * dataset.sizes["time"]
