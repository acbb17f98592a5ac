"""The one table reader: a CSV, TSV, Excel or Parquet file, and its columns by name."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from stormscale import storage
from stormscale.errors import InputError, suggestion
from stormscale.readers.tables import limits
from stormscale.readers.tables.files import read_content, to_utf8
from stormscale.readers.tables.headers import SAMPLE_ROWS, SPACES, Header, find_header, split_rows, to_columns
from stormscale.readers.tables.layouts import SPELLINGS, column_key
from stormscale.readers.tables.vendors import Vendor, recognise
from stormscale.settings.inputs import TableLayout

log = logging.getLogger(__name__)

type Source = storage.Location | pd.DataFrame

REPEATING = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True)
class Table:
    """A table whose header is understood.

    `body` is its rows: UTF-8 from the line below the header on, or what Parquet held.
    """

    url: str
    layout: TableLayout
    header: Header
    body: bytes | memoryview | pa.Table
    encoding: str = "utf-8"
    said: set[str] = field(default_factory=set)

    @cached_property
    def names(self) -> list[str]:
        return list(self.header.columns)

    @cached_property
    def units(self) -> dict[str, str]:
        """What the header says of each column's unit, or else what is known of its vendor's."""
        columns = self.header.columns.items()
        return {name: column.unit or self.vendor.units.get(name, "") for name, column in columns}

    @property
    def title(self) -> str:
        """The text above the header."""
        return self.header.title

    @property
    def vendor(self) -> Vendor:
        return self.header.vendor

    def say(self, text: str, level: int = logging.DEBUG) -> None:
        """Say once how the file is read: for `--explain`, or at a higher `level` for all to see."""
        if text not in self.said:
            self.said.add(text)
            log.log(level, "%s: %s", self.url, text)

    def given(self, ours: str) -> str | None:
        """The column that the settings or the vendor name for `ours`."""
        if theirs := self.layout.columns.get(ours):
            return self.named(theirs)
        return theirs if (theirs := self.vendor.columns.get(ours)) in self.free else None

    @cached_property
    def free(self) -> list[str]:
        """The columns that may be known by their names, since no setting has spoken for them."""
        taken = {column_key(theirs): theirs for theirs in self.layout.columns.values()}
        spoken = {self.named(taken[key]) for name in self.names if (key := column_key(name)) in taken}
        spoken |= {*self.layout.columns.values(), *self.vendor.ignored}
        return [name for name in self.names if name not in spoken]

    def find(self, ours: str) -> str | None:
        """The column that is `given` for `ours`, or else the one with a usual name for it."""
        if given := self.given(ours):
            return given
        for spelling in SPELLINGS.get(ours, [ours]):
            found = [
                name for name in self.free if spelling in (column_key(name), self.header.columns[name].key)
            ]
            if len(found) > 1:
                raise self.ambiguous(ours, found)
            if found:
                return found[0]
        return None

    def ambiguous(self, ours: str, names: Iterable[str]) -> InputError:
        return InputError(f"{self.url}: {' and '.join(names)} could each be {ours}. {_how_to_choose(ours)}")

    def require(self, *options: str) -> str:
        """The first of these columns that the table has."""
        if found := next(filter(None, map(self.find, options)), None):
            return found
        raise self.lacks(options[0])

    def lacks(self, ours: str) -> InputError:
        shown = ", ".join("".join(filter(str.isprintable, name[:30])) for name in self.names[:20])
        return InputError(f"{self.url} has no column for {ours}; it has {shown}. {_how_to_choose(ours)}")

    def named(self, theirs: str) -> str:
        """The column of this name, in whatever letter case and with or without its unit."""
        for spell in str, str.casefold, column_key:
            if len(found := [name for name in self.names if spell(name) == spell(theirs.strip())]) == 1:
                return found[0]
        raise InputError(f"{self.url} has no column {theirs!r}. {suggestion(theirs, self.names)}")

    def cells(
        self, kinds: dict[str, pa.DataType], *, lenient: bool = False, growing: bool = False
    ) -> pa.Table:
        """These columns, a row for each line. A line with too many cells is an error unless `lenient`.

        The writer of a `growing` table may be in the middle of its last line, which is then left out.
        """
        wanted = list(kinds)
        if isinstance(self.body, pa.Table):
            return self.body.select(wanted)
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(self._separated(self.body)),
                pyarrow.csv.ReadOptions(column_names=self.names, use_threads=len(self.body) > 1 << 22),
                pyarrow.csv.ParseOptions(delimiter=self.header.separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(include_columns=wanted, column_types=kinds, check_utf8=False),
            )
        except pa.ArrowInvalid:
            places = [self.names.index(name) for name in wanted]
            body = self._finished(bytes(self.body)) if growing else bytes(self.body)
            rows = [[row[place] for place in places] for row in self._padded(body, lenient)]
            return pa.table(
                {name: pa.array([row[i] for row in rows], pa.string()) for i, name in enumerate(wanted)}
            )

    def note_half_written(self) -> None:
        self.say("its last line is left out, since it looks half-written.", logging.WARNING)

    def _separated(self, body: bytes | memoryview) -> bytes | memoryview:
        if self.header.separator != SPACES:
            return body
        return b"\n".join(b" ".join(line.split()) for line in bytes(body).splitlines())

    def _finished(self, body: bytes) -> bytes:
        whole = body[: max(body.rfind(b"\n"), body.rfind(b"\r")) + 1]
        last = next(
            split_rows(body[len(whole) :].decode(errors="ignore"), self.header.separator, self.url), []
        )
        if len(last) >= len(self.names):
            return body
        if any(last):
            self.note_half_written()
        return whole

    def _padded(self, body: bytes, lenient: bool) -> Iterator[list[str]]:
        width = len(self.names)
        for line, row in enumerate(
            split_rows(body.decode(errors="ignore"), self.header.separator, self.url), self.header.lines + 1
        ):
            if not any(cell.strip() for cell in row[width:]):
                yield row + [""] * (width - len(row))
            elif lenient:
                yield [""] * width
            else:
                raise InputError(
                    f"{self.url}, line {line}: it has {len(row)} cells and the header {width}. "
                    f"Put quotes around any cell that holds {self.header.separator!r}."
                )


def list_sources(sources: Source | Iterable[Source]) -> list[Source]:
    """The URLs of the files that are named, lie in a folder or match a glob; and frames as they are."""
    listed = [sources] if isinstance(sources, str | os.PathLike | pd.DataFrame) else list(sources)
    frames = [source for source in listed if isinstance(source, pd.DataFrame)]
    paths = [source for source in listed if not isinstance(source, pd.DataFrame)]
    return [*frames, *(file.url for file in storage.list_files(paths))]


def read_table(source: Source, layout: TableLayout) -> Table:
    """A frame is read as a file of it would be."""
    if isinstance(source, pd.DataFrame):
        indexed = any(source.index.names) or isinstance(source.index, pd.DatetimeIndex)
        return _from_text(source.to_csv(index=indexed).encode(), "table", layout)
    url = storage.to_url(source)
    return to_table(read_content(url), url, layout)


def to_table(content: bytes, url: str, layout: TableLayout) -> Table:
    if content.startswith(b"PAR1"):
        return _from_parquet(content, url, layout)
    text, encoding = to_utf8(content, url, layout.encoding)
    return _from_text(text, url, layout, encoding)


def _from_text(text: bytes, url: str, layout: TableLayout, encoding: str = "utf-8") -> Table:
    text = text.replace(b"\0", b"") if b"\0" in text else text
    header = find_header(text, url, layout.columns.values())
    table = Table(url, layout, header, memoryview(text)[header.size :], encoding)
    table.say(f"it is read as {table.vendor.name}, with its rows from line {header.lines + 1} on.")
    return table


def _how_to_choose(ours: str) -> str:
    option = f"--{ours} COLUMN, or " if ours in ("time", "mean", "peak") else ""
    return f'Call it {ours}, or name it with {option}columns = {{ {ours} = "COLUMN" }} in the pipeline file.'


def _from_parquet(content: bytes, url: str, layout: TableLayout) -> Table:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(content))
        limits.check(url, file.metadata.num_rows, limits.ROWS, "rows")
        limits.check(url, file.metadata.num_columns, limits.COLUMNS, "columns")
        body = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{url} is not readable Parquet: {error}") from None
    # pandas stores an index that has no name under this one.
    names = ["" if name == "__index_level_0__" else name for name in body.column_names]
    return from_arrow(body.rename_columns(names), url, layout)


def from_arrow(body: pa.Table, url: str, layout: TableLayout, units: Sequence[str] = ()) -> Table:
    """Typed columns as a table. `units` are theirs in order, as a file's attributes may give them."""
    columns = to_columns(body.column_names, units=units)
    body = body.rename_columns(list(columns))
    sample = {name: [str(cell) for cell in cells] for name, cells in body[:SAMPLE_ROWS].to_pydict().items()}
    return Table(url, layout, Header(columns, sample, recognise(",".join(columns))), body)
