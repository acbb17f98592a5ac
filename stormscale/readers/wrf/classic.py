"""NetCDF3 in its three versions (CDF-1, CDF-2 and CDF-5), after Unidata's file format specification.

The library parses every variable of every file, and reads a truncated one as zeros. Here a part of a header
is parsed once for all the files that share it, and a file must be as long as its header says.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stormscale.errors import InputError
from stormscale.readers.wrf.netcdf import NetCdf, ReadSpans, Span, UnfinishedError, Variable
from stormscale.storage import File

SIGNATURES = b"CDF\x01", b"CDF\x02", b"CDF\x05"
MAX_HEADER_BYTES = 2**24
PADDING_BYTES = 4096
TYPES = {
    number: np.dtype(f">{code}")
    for number, code in enumerate(["i1", "S1", "i2", "i4", "f4", "f8", "u1", "u2", "u4", "i8", "u8"], start=1)
}


class _Entry(NamedTuple):
    dimensions: tuple[str, ...]
    shape: tuple[int, ...]  # It starts with 0 if the variable has a part in every record.
    attributes: dict[str, Any]
    dtype: np.dtype[Any]
    begin: int

    @property
    def in_records(self) -> bool:
        return self.shape[:1] == (0,)

    @property
    def slab_bytes(self) -> int:
        """The size of one step along the first dimension."""
        return math.prod(self.shape[1:]) * self.dtype.itemsize


class _Layout(NamedTuple):
    entries: dict[str, _Entry]
    record_bytes: int
    fixed_end: int
    first_record_end: int


class Header(NamedTuple):
    records: int
    attributes: dict[str, Any]
    layout: _Layout

    @property
    def file_bytes(self) -> int:
        _, record_bytes, fixed_end, first_record_end = self.layout
        return max(fixed_end, first_record_end + (self.records - 1) * record_bytes if self.records else 0)


_parsed: defaultdict[Any, deque[tuple[bytes, Any]]] = defaultdict(lambda: deque(maxlen=16))


class _Parser:
    """Raises EOFError where the header goes on beyond `block`."""

    def __init__(self, block: bytes) -> None:
        self.block, self.at, self.version = block, 4, block[3]

    def header(self) -> Header:
        records = self.count()
        dimensions = self.remembered("dimensions", lambda: tuple(self.listed(self.count).items()))
        attributes = self.remembered("attributes", lambda: self.listed(self.attribute))
        layout = self.remembered(dimensions, lambda: _lay_out(self.listed(lambda: self.entry(dimensions))))
        return Header(records, attributes, layout)

    def remembered[T](self, part: Any, parse: Callable[[], T]) -> T:
        known, start = _parsed[self.version, part], self.at
        for content, value in tuple(known):
            if self.block.startswith(content, start):
                self.at += len(content)
                return value
            if len(content) > len(self.block) - start and content.startswith(self.block[start:]):
                raise EOFError
        value = parse()
        known.appendleft((self.block[start : self.at], value))
        return value

    def take(self, size: int) -> bytes:
        start, self.at = self.at, self.at + _padded(size)
        if self.at > MAX_HEADER_BYTES:
            raise ValueError
        if self.at > len(self.block):
            raise EOFError
        return self.block[start : start + size]

    def integer(self, size: int = 4) -> int:
        return int.from_bytes(self.take(size))

    def count(self) -> int:
        return self.integer(8 if self.version == 5 else 4)

    def listed[T](self, item: Callable[[], T]) -> dict[str, T]:
        if self.integer() not in (0, 10, 11, 12):
            raise ValueError
        return {self.take(self.count()).decode(): item() for _ in range(self.count())}

    def attribute(self) -> Any:
        dtype = TYPES[self.integer()]
        content = self.take(self.count() * dtype.itemsize)
        if dtype.kind == "S":
            return content.decode(errors="replace").rstrip("\0")
        values = np.frombuffer(content, dtype).tolist()
        return values[0] if len(values) == 1 else values

    def entry(self, dimensions: tuple[tuple[str, int], ...]) -> _Entry:
        used = [dimensions[self.count()] for _ in range(self.count())]
        attributes, dtype = self.listed(self.attribute), TYPES[self.integer()]
        self.count()  # The size, which overflows for large variables.
        begin = self.integer(4 if self.version == 1 else 8)
        return _Entry(
            tuple(name for name, _ in used), tuple(size for _, size in used), attributes, dtype, begin
        )


def _padded(size: int) -> int:
    return size + -size % 4


def _lay_out(entries: dict[str, _Entry]) -> _Layout:
    recorded = [entry for entry in entries.values() if entry.in_records]
    fixed = [entry for entry in entries.values() if not entry.in_records]
    sizes = [entry.slab_bytes for entry in recorded]
    ends = (entry.begin + math.prod(entry.shape) * entry.dtype.itemsize for entry in fixed)
    return _Layout(
        entries,
        record_bytes=sizes[0] if len(sizes) == 1 else sum(map(_padded, sizes)),
        fixed_end=max(ends, default=0),
        first_record_end=max((entry.begin + entry.slab_bytes for entry in recorded), default=0),
    )


def read_header(file: File, block: bytes, read: ReadSpans) -> Header:
    """The header of a whole file that starts with `block`."""
    while True:
        try:
            header = _Parser(block).header()
            break
        except EOFError:
            more = read([(len(block), min(2 * len(block), file.size))])[0] if len(block) < file.size else b""
            if not more:
                raise UnfinishedError(f"{file.url} is truncated within its header. Copy it again.") from None
            block += more
        except ValueError, LookupError:
            raise InputError(f"{file.url} has a damaged NetCDF header. Copy it again.") from None
    if file.size < header.file_bytes:
        raise UnfinishedError(
            f"{file.url} is truncated: it has {file.size:,} of the {header.file_bytes:,} bytes that its "
            "header promises. Copy it again, or let WRF finish it."
        )
    return header


class Classic(NetCdf):
    def __init__(self, file: File, header: Header, read: ReadSpans) -> None:
        self.url, self.attributes = file.url, header.attributes
        self.growing = file.size > header.file_bytes + PADDING_BYTES
        self._header, self._entries, self._read = header, header.layout.entries, read

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def names(self) -> list[str]:
        return list(self._entries)

    def variable(self, name: str) -> Variable:
        entry = self._entries[name]
        shape = (self._header.records, *entry.shape[1:]) if entry.in_records else entry.shape
        return Variable(shape, entry.attributes)

    def dimensions(self, name: str) -> tuple[str, ...]:
        return self._entries[name].dimensions

    def stored(self, wanted: Mapping[str, range | None]) -> list[NDArray[Any]]:
        spans = {name: self._spans(name, steps) for name, steps in wanted.items()}
        pieces = iter(self._read([span for parts in spans.values() for span in parts]))
        arrays = []
        for name, steps in wanted.items():
            entry, content = self._entries[name], b"".join(next(pieces) for _ in spans[name])
            shape = (len(steps), *entry.shape[1:]) if steps else self.variable(name).shape
            if len(content) != math.prod(shape) * entry.dtype.itemsize:
                raise UnfinishedError(f"{self.url} has become shorter since it was listed.")
            arrays.append(np.frombuffer(content, entry.dtype).reshape(shape))
        return arrays

    def _spans(self, name: str, steps: range | None) -> list[Span]:
        entry = self._entries[name]
        size, begin = entry.slab_bytes, entry.begin
        if entry.in_records:
            stride = self._header.layout.record_bytes
            return [
                (begin + step * stride, begin + step * stride + size)
                for step in steps or range(self._header.records)
            ]
        steps = steps or range(entry.shape[0] if entry.shape else 1)
        return [(begin + steps.start * size, begin + steps.stop * size)]
