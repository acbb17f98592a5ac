"""The one table reader: finds the header of a CSV, TSV, Excel or Parquet file, and its columns by name."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, product

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from stormscale import storage
from stormscale.errors import InputError, suggestion
from stormscale.pipeline.inputs import TableLayout
from stormscale.readers import limits
from stormscale.readers.files import read_content, to_utf8
from stormscale.readers.layouts import PLAIN, SPELLINGS, Known, column_key, recognise
from stormscale.readers.units import UNIT_KEYS, unit_key

Source = storage.Location | pd.DataFrame

HEAD_LINES = 200
HEAD_CHARACTERS = 1 << 18
SPACES = " "
REPEATING = pa.dictionary(pa.int32(), pa.string())
ZONE_IN_NAME = re.compile(r"(?<![a-z])(?:utc|gmt)(?:\s*[+-]\d\d?(?::?\d\d)?)?(?![a-z])", re.IGNORECASE)
_VOCABULARY = frozenset(spelling for spellings in SPELLINGS.values() for spelling in spellings)


@dataclass(frozen=True)
class Table:
    """A table whose header is understood. `body` is its rows, as UTF-8 from line `first_line` or from Parquet.

    `units` holds what the header says of each column's unit, by the column's name.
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

    def cells(self, kinds: dict[str, pa.DataType], *, lenient: bool = False) -> pa.Table:
        """These columns, with a row for each line. A line with too many cells is an error unless `lenient`."""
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
            rows = [[row[place] for place in places] for row in self._padded(bytes(self.body), lenient)]
            return pa.table(
                {name: pa.array([row[i] for row in rows], pa.string()) for i, name in enumerate(wanted)}
            )

    def _separated(self, body: bytes | memoryview) -> bytes | memoryview:
        if self.separator != SPACES:
            return body
        return b"\n".join(b" ".join(line.split()) for line in bytes(body).splitlines())

    def _padded(self, body: bytes, lenient: bool) -> Iterator[list[str]]:
        width = len(self.names)
        whole = body[: max(body.rfind(b"\n"), body.rfind(b"\r")) + 1]
        if (
            len(next(split_rows(body[len(whole) :].decode(errors="ignore"), self.separator, self.url), []))
            < width
        ):
            body = whole  # Its writer is in the middle of the last line.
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


def _from_text(body: bytes, url: str, layout: TableLayout, encoding: str = "utf-8") -> Table:
    body = body.replace(b"\0", b"") if b"\0" in body else body
    lines = [line.decode(errors="ignore") for line in body[:HEAD_CHARACTERS].splitlines(True)[:HEAD_LINES]]
    if not "".join(lines).strip():
        raise InputError(f"{url} is empty.")
    vocabulary = _VOCABULARY | set(map(column_key, layout.columns.values()))
    splits = {mark: [_cells(line, mark, url) for line in lines] for mark in _separators(lines)}
    separator, top = max(
        product(splits, range(len(lines))), key=lambda at: _likeness(splits[at[0]][at[1]], vocabulary)
    )
    rows = splits[separator]
    known = recognise("".join(lines[: top + 1]))
    above = rows[top - 1] if known.rows_above and top else []
    names = [f"{''.join(above[index : index + 1])} {name}".strip() for index, name in enumerate(rows[top])]
    units = rows[top + 1] if top + 1 < len(rows) and _holds_units(rows[top + 1]) else []
    start = top + 1 + max(known.rows_below, bool(units))
    below = memoryview(body)[len("".join(lines[:start]).encode()) :]
    limits.check(url, len(names), limits.COLUMNS, "columns")
    decimal = _decimal_mark(cell for row in rows[start:] for cell in row)
    return Table(url, layout, _units(names, units), below, known, separator, decimal, start + 1, encoding)


def split_rows(text: str, separator: str, url: str) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    if separator == SPACES:
        yield from map(str.split, lines)
        return
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"{url} is not a table: {error}. Is a quotation mark left open?") from None


@lru_cache(maxsize=limits.COLUMNS)
def split_unit(name: str) -> tuple[str, str]:
    """A column's key without its unit, and the unit: from `WS (m/s)`, `wind_kmh` or `speed_m_s`."""
    words = column_key(ZONE_IN_NAME.sub(" ", name)).split("_")
    remarks = re.findall(r"[(\[（]([^)\]）]+)[)\]）]", name)
    if unit := next((remark for remark in remarks if unit_key(remark) in UNIT_KEYS), ""):
        return "_".join(words), unit
    for start in range(1, len(words)):
        for end in range(len(words), start, -1):
            # A lone letter is more often a boom's side or a sensor's label, unless it follows a temperature.
            unit = unit_key("".join(words[start:end]).removesuffix("1"))
            if unit in UNIT_KEYS and (
                len(unit) > 1 or words[start - 1].startswith(("temp", "point", "elev"))
            ):
                return "_".join(words[:start] + words[end:]), unit
    return "_".join(words), "".join(remarks[-1:])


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
    units = _units(["" if name == "__index_level_0__" else name for name in body.column_names], [])
    return Table(url, layout, units, body.rename_columns(list(units)), recognise(",".join(units)))


def _separators(lines: Sequence[str]) -> list[str]:
    """The marks that most lines hold. A comma comes last, since it may be a decimal mark."""
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines if line.strip()]
    counts = {mark: sum(mark in line for line in bare) for mark in "\t;|,"}
    most = max(counts.values())
    return [mark for mark in counts if counts[mark] >= 0.5 * most] if most > len(bare) / 8 else [SPACES]


def _cells(line: str, separator: str, url: str) -> list[str]:
    return [cell.strip() for cell in next(split_rows(line, separator, url), [])]


def _likeness(row: Sequence[str], vocabulary: frozenset[str]) -> tuple[int, int]:
    """How much a row looks like a header: its usual names, then its other words."""
    words = [cell for cell in islice(row, limits.COLUMNS) if re.match(r"[^\d+.-]", cell)]
    return len({column_key(word[:80]) for word in words} & vocabulary), len(words)


def _holds_units(row: Sequence[str]) -> bool:
    if any(re.match(r"[+-]?\d", cell) and cell != "1" for cell in row):
        return False
    return all(re.match(r"$|-$|°|deg", cell) for cell in row) or any(
        unit_key(cell) in UNIT_KEYS for cell in row
    )


def _units(names: Sequence[str], below: Sequence[str]) -> dict[str, str]:
    units: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for index, name in enumerate(names):
        seen[name] += 1
        unique = f"column {index + 1}" if not name else name if seen[name] == 1 else f"{name} [{seen[name]}]"
        units[unique] = "".join(below[index : index + 1]).strip("-") or split_unit(name)[1]
    return units


def _decimal_mark(cells: Iterable[str]) -> str:
    """The mark that settles whether 1,234 is about one or about a thousand."""
    text = "\n".join(cells)
    sure_comma, any_comma, any_point = (
        re.search(pattern, text, re.MULTILINE)
        for pattern in (r"^-?\d[\d.]*,(\d\d?|\d{4,})(?![\d.,])|^-?0,\d", r"^-?\d+,\d+$", r"^-?[\d,]+\.\d+$")
    )
    return "," if sure_comma or (any_comma and not any_point) else "."
