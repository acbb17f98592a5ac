"""The one table reader: a CSV, TSV, Excel or Parquet file, and its columns by name."""

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from stormscale import storage
from stormscale.errors import InputError, suggestion
from stormscale.readers.tables import limits
from stormscale.readers.tables.files import read_content, to_utf8
from stormscale.readers.tables.headers import SPACES, column_units, find_header, split_rows, split_unit
from stormscale.readers.tables.layouts import PLAIN, SPELLINGS, Known, column_key, recognise
from stormscale.settings.inputs import TableLayout

log = logging.getLogger(__name__)

type Source = storage.Location | pd.DataFrame

REPEATING = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True)
class Table:
    """A table whose header is understood.

    `body` is its rows: UTF-8 from line `first_line` on, or what Parquet held.
    `units` holds what the header says of each column's unit, by the column's name.
    `title` is the text above the header.
    """

    url: str
    layout: TableLayout
    units: dict[str, str]
    body: bytes | memoryview | pa.Table
    known: Known = PLAIN
    separator: str = ","
    decimal: str = "."
    first_line: int = 1
    encoding: str = "utf-8"
    title: str = ""

    @property
    def names(self) -> list[str]:
        return list(self.units)

    def find(self, ours: str) -> str | None:
        """The column that the layout names for `ours`, or else the one with a usual name for it."""
        if theirs := self.layout.columns.get(ours):
            return self.named(theirs)
        taken = {*self.layout.columns.values(), *self.known.ignored}
        keys = {name: (column_key(name), split_unit(name)[0]) for name in self.names if name not in taken}
        for spelling in SPELLINGS[ours]:
            found = [name for name in keys if spelling in keys[name]]
            if len(found) > 1:
                raise InputError(
                    f"{self.url}: {' and '.join(found)} could each be {ours}. {_how_to_choose(ours)}"
                )
            if found:
                return found[0]
        return None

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
                pyarrow.csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),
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
        log.warning("%s: its last line is left out, since it looks half-written.", self.url)

    def _separated(self, body: bytes | memoryview) -> bytes | memoryview:
        if self.separator != SPACES:
            return body
        return b"\n".join(b" ".join(line.split()) for line in bytes(body).splitlines())

    def _finished(self, body: bytes) -> bytes:
        whole = body[: max(body.rfind(b"\n"), body.rfind(b"\r")) + 1]
        last = next(split_rows(body[len(whole) :].decode(errors="ignore"), self.separator, self.url), [])
        if len(last) >= len(self.names):
            return body
        if any(last):
            self.note_half_written()
        return whole

    def _padded(self, body: bytes, lenient: bool) -> Iterator[list[str]]:
        width = len(self.names)
        for line, row in enumerate(
            split_rows(body.decode(errors="ignore"), self.separator, self.url), self.first_line
        ):
            if not any(cell.strip() for cell in row[width:]):
                yield row + [""] * (width - len(row))
            elif lenient:
                yield [""] * width
            else:
                raise InputError(
                    f"{self.url}, line {line}: it has {len(row)} cells and the header {width}. "
                    f"Put quotes around any cell that holds {self.separator!r}."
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
    head = find_header(text, url, layout.columns.values())
    body = memoryview(text)[head.size :]
    return Table(
        url,
        layout,
        head.units,
        body,
        head.known,
        head.separator,
        head.decimal,
        head.lines + 1,
        encoding,
        head.title,
    )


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
    units = column_units(["" if name == "__index_level_0__" else name for name in body.column_names], [])
    return Table(url, layout, units, body.rename_columns(list(units)), recognise(",".join(units)))
