"""Zarr stores: the one way to write them, and to open them such that damage is noticed.

Stores are written here, in Zarr format 3, without the zarr library: importing it and creating the arrays
would take several times as long as converting a storm. They are read with it.
"""

import itertools
import json
import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import google_crc32c
import numpy as np
from numcodecs import blosc
from numpy.typing import NDArray

from stormscale import storage
from stormscale.errors import DamagedError
from stormscale.geo.grid import Grid

if TYPE_CHECKING:
    import xarray as xr
    import zarr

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

CHUNK_VALUES = 2**19  # 2 MB before compression: worth a request to S3, and little to read for one point.
BLOCK_VALUES = 2**21  # What a writer holds of one variable at a time.
CHUNK_FRAMES = 32


blosc.use_threads = False  # Its pool is global, and callers have threads of their own.


def chunk_shape(dimensions: tuple[str, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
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


def checksum(content: bytes) -> bytes:
    """The four bytes that end a chunk."""
    return int(google_crc32c.value(content)).to_bytes(4, "little")


@dataclass(frozen=True)
class Writer:
    """Fills a new store, which opens only after `finish`."""

    url: str
    arrays: dict[str, dict[str, Any]] = field(default_factory=dict)

    def add(
        self, name: str, dimensions: tuple[str, ...], values: NDArray[Any], attributes: Mapping[str, Any]
    ) -> None:
        """Write a whole array."""
        self.declare(name, dimensions, values.shape, values.dtype, attributes)
        self.write(name, 0, values)

    def declare(
        self,
        name: str,
        dimensions: tuple[str, ...],
        shape: tuple[int, ...],
        dtype: Any,
        attributes: Mapping[str, Any],
    ) -> None:
        """Announce an array that `write` fills."""
        dtype = np.dtype(dtype)
        packing = {
            "cname": "lz4",
            "clevel": 5,
            "shuffle": "shuffle",
            "typesize": dtype.itemsize,
            "blocksize": 0,
        }
        self.arrays[name] = {
            "zarr_format": 3,
            "node_type": "array",
            "shape": shape,
            "data_type": dtype.name,
            "dimension_names": dimensions,
            "chunk_grid": {
                "name": "regular",
                "configuration": {"chunk_shape": chunk_shape(dimensions, shape)},
            },
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
            "fill_value": {"f": "NaN", "b": False}.get(dtype.kind, 0),
            "codecs": [
                {"name": "bytes", "configuration": {"endian": "little"}},
                {"name": "blosc", "configuration": packing},
                {"name": "crc32c"},
            ],
            "attributes": dict(attributes),
        }

    def write(self, name: str, start: int, values: NDArray[Any]) -> None:
        """Write whole chunks, from `start` along the first dimension."""
        array = self.arrays[name]
        shape, dtype = chunk_shape(array["dimension_names"], array["shape"]), np.dtype(array["data_type"])
        files = {}
        for corner in itertools.product(*map(range, itertools.repeat(0), values.shape, shape)):
            part = np.asarray(values[tuple(map(slice, corner, np.add(corner, shape), strict=False))])
            if part.shape != shape:
                part = np.pad(part, [(0, size - has) for size, has in zip(shape, part.shape, strict=True)])
            packed = blosc.compress(
                np.ascontiguousarray(part, dtype.newbyteorder("<")), b"lz4", 5, blosc.SHUFFLE
            )
            index = [(at + start * (axis == 0)) // shape[axis] for axis, at in enumerate(corner)]
            files[f"{name}/{'.'.join(map(str, ['c', *index]))}"] = packed + checksum(packed)
        self._put(files)

    def finish(self, attributes: Mapping[str, Any]) -> None:
        self._put({f"{name}/zarr.json": _encode(array) for name, array in self.arrays.items()})
        arrays = {"kind": "inline", "must_understand": False, "metadata": self.arrays}
        root = {
            "zarr_format": 3,
            "node_type": "group",
            "attributes": attributes,
            "consolidated_metadata": arrays,
        }
        storage.write_bytes(f"{self.url}/zarr.json", _encode(root))

    def _put(self, files: Mapping[str, bytes]) -> None:
        if storage.is_remote(self.url):
            with ThreadPoolExecutor(16) as pool:
                list(pool.map(storage.write_bytes, [f"{self.url}/{name}" for name in files], files.values()))
            return
        for name, content in files.items():
            path = Path(self.url, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def _encode(metadata: Mapping[str, Any]) -> bytes:
    return json.dumps(metadata, default=lambda value: value.tolist()).encode()


def write_dataset(dataset: xr.Dataset, url: str) -> None:
    """Write numbers and times (UTC) as a new store. Where something may lie already, use `drafts`."""
    writer = Writer(url)
    for name, variable in dataset.variables.items():
        values, attributes = variable.to_numpy(), dict(variable.attrs)
        if values.dtype.kind == "M":
            values, attributes = values.astype("datetime64[s]").astype(np.int64), attributes | TIME_ATTRIBUTES
        if name in dataset.data_vars and (
            labels := sorted(map(str, set(dataset[name].coords) - set(variable.dims)))
        ):
            attributes["coordinates"] = " ".join(labels)
        writer.add(str(name), tuple(map(str, variable.dims)), values, attributes)
    writer.finish(dataset.attrs)


def open_group(url: str) -> zarr.Group:
    """A store's arrays, read as they are indexed. A missing or changed chunk raises `DamagedError`."""
    import zarr

    from stormscale.workspace.strict import strict_store

    try:
        return zarr.open_group(strict_store(url), mode="r", zarr_format=3, use_consolidated=True)
    except (FileNotFoundError, ValueError) as error:
        raise DamagedError(f"{url}/zarr.json", "it is missing or unreadable") from error


def open_store(url: str) -> xr.Dataset:
    """As `open_group`, but as a lazy dataset, without Dask."""
    import xarray as xr

    return xr.open_dataset(
        xr.backends.ZarrStore(open_group(url), mode="r"), engine=xr.backends.StoreBackendEntrypoint
    )


def grids(dataset: xr.Dataset) -> list[Grid]:
    """The grid of each frame. They differ only where a nest moves."""
    mapping = dataset["crs"].attrs
    if "frame_x" in dataset.coords:
        axes = zip(dataset["frame_x"].to_numpy(), dataset["frame_y"].to_numpy(), strict=True)
        return [Grid.from_cf(mapping, x, y) for x, y in axes]
    return [Grid.from_cf(mapping, dataset["x"].to_numpy(), dataset["y"].to_numpy())] * dataset.sizes["time"]
