"""NetCDF4, as the HDF5 that it is: h5py opens only the variables asked for, and is safe under threads."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import h5py
import hdf5plugin  # noqa: F401 (it teaches HDF5 zstd, bzip2 and blosc)
import numpy as np
from numpy.typing import NDArray

from stormscale import storage
from stormscale.errors import InputError
from stormscale.readers.wrf.netcdf import NetCdf, ReadSpans, UnfinishedError, Variable
from stormscale.storage import File

PAGE_BYTES = 16_384


class _Attributes(Mapping[str, Any]):
    """Plain values, as NetCDF3 gives them, each read when it is asked for."""

    def __init__(self, stored: h5py.AttributeManager) -> None:
        self._stored = stored

    def __contains__(self, name: object) -> bool:
        return name in self._stored

    def __getitem__(self, name: str) -> Any:
        stored = self._stored[name]
        values = [""] if isinstance(stored, h5py.Empty) else np.ravel(stored).tolist()
        value = values[0] if len(values) == 1 else values
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)


class Hdf(NetCdf):
    def __init__(self, url: str, root: h5py.File) -> None:
        self.url, self.attributes = url, _Attributes(root.attrs)
        self._root, self._dataset = root, cache(root.__getitem__)

    def __contains__(self, name: str) -> bool:
        return name in self._root

    def names(self) -> list[str]:
        return list(self._root)

    def variable(self, name: str) -> Variable:
        return Variable(self._dataset(name).shape, _Attributes(self._dataset(name).attrs))

    def dimensions(self, name: str) -> tuple[str, ...]:
        return tuple(axis[0].name.lstrip("/") if len(axis) else name for axis in self._dataset(name).dims)

    def stored(self, wanted: Mapping[str, range | None]) -> list[NDArray[Any]]:
        arrays = []
        for name, steps in wanted.items():
            try:
                values = np.asarray(self._dataset(name)[slice(steps.start, steps.stop) if steps else ()])
            except OSError:
                if all(map(h5py.h5z.filter_avail, self._dataset(name).filter_ids)):
                    raise
                raise InputError(
                    f"{self.url}: {name} is compressed in a way that cannot be read here. "
                    "Convert the file with `nccopy -F none -d 2`."
                ) from None
            if steps and len(values) < len(steps):
                raise UnfinishedError(f"{self.url}: {name} lacks the last frames. Let WRF finish the file.")
            arrays.append(values)
        return arrays


class _Paged(io.RawIOBase):
    """A remote file, fetched in small pages because HDF5 scatters what it must read to open one."""

    def __init__(self, size: int, read: ReadSpans) -> None:
        self._size, self._at, self._read = size, 0, read
        self._page = cache(lambda start: read([(start, min(start + PAGE_BYTES, size))])[0])

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        start, end = self._at, min(self._at + len(buffer), self._size)
        if end - start > PAGE_BYTES:
            content = self._read([(start, end)])[0]
        else:
            first = start - start % PAGE_BYTES
            content = b"".join(map(self._page, range(first, end, PAGE_BYTES)))[start - first : end - first]
        buffer[: len(content)] = content
        self._at += len(content)
        return len(content)


@contextmanager
def open_hdf(file: File, read: ReadSpans) -> Iterator[Hdf]:
    source = _Paged(file.size, read) if storage.is_remote(file.url) else file.url
    try:
        with h5py.File(source, "r", locking=False) as root:
            yield Hdf(file.url, root)
    except (OSError, KeyError, RuntimeError) as error:
        if isinstance(error, OSError) and (error.errno or type(error) is not OSError):
            raise  # The disk or the network has failed, and the file may be sound.
        if "truncated" in str(error) or "open for write" in str(error):
            raise UnfinishedError(f"{file.url} is truncated. Copy it again, or let WRF finish it.") from None
        raise InputError(f"{file.url} is damaged, and HDF5 says: {error}. Copy it again.") from None
