"""The few bytes of a NetCDF file that are needed, from a disk or from S3."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stormscale import storage
from stormscale.errors import InputError
from stormscale.readers.tables.units import conversion
from stormscale.readers.wrf.fields import RAIN, UNITS
from stormscale.storage import File

Span = tuple[int, int]
ReadSpans = Callable[[Sequence[Span]], list[bytes]]

BRIDGED_BYTES = 16_384  # A gap of this size costs less than another request.
REQUESTS_AT_ONCE = 16


class UnfinishedError(InputError):
    """A file or a run that may yet be completed."""


class ForeignError(InputError):
    """A file that does not hold what is asked for, and may not be meant to."""


class UnreachableError(InputError):
    """A file that cannot be read now, whatever it holds."""


class Variable(NamedTuple):
    shape: tuple[int, ...]
    attributes: Mapping[str, Any]


class NetCdf(ABC):
    """An open file of either kind. `growing` says that it holds more than its header has counted so far."""

    url: str
    attributes: Mapping[str, Any]
    growing = False

    @abstractmethod
    def __contains__(self, name: str) -> bool: ...

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def variable(self, name: str) -> Variable: ...

    @abstractmethod
    def dimensions(self, name: str) -> tuple[str, ...]: ...

    @abstractmethod
    def stored(self, wanted: Mapping[str, range | None]) -> list[NDArray[Any]]:
        """Of each variable, a range of its first dimension or all of it, as it is stored."""

    def number(self, attribute: str) -> float:
        """In single precision, which some tools widen and others round. NaN if it is not a number."""
        value = self.attributes.get(attribute)
        return float(f"{value:.7g}") if isinstance(value, int | float) else np.nan

    def read(self, names: Sequence[str], frames: range, rank: int = 2) -> list[NDArray[Any]]:
        """Values as (frame, ...), in WRF's units. A variable with only a frame's `rank` gets one frame."""
        variables = {name: self.variable(name) for name in names}
        wanted = {name: frames if len(found.shape) > rank else None for name, found in variables.items()}
        return [
            self.decode(name, values if wanted[name] else values[np.newaxis], variables[name].attributes)
            for name, values in zip(names, self.stored(wanted), strict=True)
        ]

    def decode(self, name: str, stored: NDArray[Any], attributes: Mapping[str, Any]) -> NDArray[Any]:
        """Unpack, mask and convert."""
        values = stored
        if "scale_factor" in attributes or "add_offset" in attributes:
            values = stored * np.float64(attributes.get("scale_factor", 1)) + attributes.get("add_offset", 0)
        for code in "_FillValue", "missing_value":
            if code in attributes:
                values = np.where(np.isin(stored, attributes[code]), np.nan, values)
        if name not in UNITS or (stated := str(attributes.get("units", "")).strip(" -")) in ("", UNITS[name]):
            return values
        # Early versions of WRF wrote `m s{-1}`, and a millimetre of rain is a kilogram on a square metre.
        plain = re.sub("[{}]", "", stated)
        if not (found := conversion(plain, UNITS[name]) or (name in RAIN and conversion(plain, "kg m-2"))):
            raise InputError(
                f"{self.url}: {name} is in {stated!r}, which cannot be converted to {UNITS[name]}. "
                "Convert it, or correct its units attribute."
            )
        return values * found.scale + found.offset


@contextmanager
def byte_reader(file: File) -> Iterator[ReadSpans]:
    """A function from (start, end) pairs to their bytes."""
    try:
        if storage.is_remote(file.url):
            yield _RemoteReader(file)
        else:
            with Path(file.url).open("rb", buffering=0) as stream:
                yield lambda spans: [stream.read(end - stream.seek(start)) for start, end in spans]
    except FileNotFoundError:
        raise UnreachableError(
            f"{file.url} has gone since it was listed, or a worker cannot see it."
        ) from None
    except PermissionError as error:
        raise UnreachableError(f"{file.url} may not be read: {error.strerror or error}.") from None


class _RemoteReader:
    """Joins near spans into one request, and keeps the file's start, where WRF puts time and place."""

    def __init__(self, file: File) -> None:
        self.file, self.start = file, b""

    def __call__(self, spans: Sequence[Span]) -> list[bytes]:
        joined: list[list[int]] = []
        for start, end in sorted(span for span in spans if span[1] > len(self.start)):
            if joined and start <= joined[-1][1] + BRIDGED_BYTES:
                joined[-1][1] = max(joined[-1][1], end)
            else:
                joined.append([start, end])
        fetched = in_parallel(lambda span: storage.read_bytes(self.file.url, *span), joined, remote=True)
        blocks = {0: self.start} | {start: block for (start, _), block in zip(joined, fetched, strict=True)}
        self.start = blocks[0]
        origins = [
            0 if end <= len(self.start) else max(at for at in blocks if at <= start) for start, end in spans
        ]
        return [blocks[at][start - at : end - at] for at, (start, end) in zip(origins, spans, strict=True)]


def in_parallel[T, R](function: Callable[[T], R], items: Sequence[T], *, remote: bool) -> list[R]:
    """Threads hide the wait for S3. On a disk they would only contend for the interpreter."""
    if not remote or len(items) < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return list(pool.map(function, items))
