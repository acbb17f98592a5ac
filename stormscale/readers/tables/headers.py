"""Where a text table's header is, among titles and notes, and what it says."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from stormscale.errors import InputError
from stormscale.readers.tables import limits
from stormscale.readers.tables.layouts import SPELLINGS, Column, column_key, describe
from stormscale.readers.tables.units import is_unit
from stormscale.readers.tables.vendors import Vendor, recognise

HEAD_LINES, SAMPLE_ROWS = 2000, 100
HEAD_BYTES, NOTE_BYTES = 1 << 18, 1 << 11
# Words, with too few digits to be a row that has a time.
_NOTE = re.compile(r"\W*[^\W\d](?!(?:\D*\d){8})")
SPACES = " "
_OTHER_NAMES = "mean peak wind_speed wind_speed_of_gust gust wind_gust speed ws wspd 風速 id agency terrain"
_VOCABULARY = frozenset(chain(_OTHER_NAMES.split(), *SPELLINGS.values()))


class Header(NamedTuple):
    """The rows begin after `lines` lines, or `size` bytes. `sample` has each column's first cells.

    `title` is the text above the header, with any notes just below it or at the end of the table.
    """

    columns: dict[str, Column]
    sample: Mapping[str, Sequence[str]]
    vendor: Vendor
    title: str = ""
    separator: str = ","
    decimal: str = "."
    lines: int = 0
    size: int = 0


def find_header(text: bytes, url: str, expected: Iterable[str]) -> Header:
    lines = list(_head(text))
    if not "".join(lines).strip():
        raise InputError(f"{url} is empty.")
    splits = {mark: [_cells(line, mark, url) for line in lines] for mark in _separators(lines[-SAMPLE_ROWS:])}
    separator, top = _line_of_names(splits, _VOCABULARY | set(map(column_key, expected)))
    rows, vendor = splits[separator], recognise("".join(lines[: top + 2]))
    if vendor.first_line:
        top = next(line for line, row in enumerate(rows) if any(row)) + vendor.first_line - 1
    else:
        top = max(top - vendor.header.index("names"), 0)
    parts = dict(zip(vendor.header, [*rows[top:], [], [], []], strict=False))
    start = top + len(vendor.header)
    if "units" not in parts and start < len(rows) and _holds_units(rows[start]):
        parts["units"], start = rows[start], start + 1
    limits.check(url, len(parts["names"]), limits.COLUMNS, "columns")
    columns = to_columns(**parts)
    sample = dict.fromkeys(columns, ()) | dict(
        zip(columns, zip_longest(*rows[start:], fillvalue=""), strict=False)
    )
    decimal = _decimal_mark(cell for row in rows[start:] for cell in row)
    size = len("".join(lines[:start]).encode())
    last = text[max(size, len(text) - NOTE_BYTES) :].decode(errors="ignore").splitlines()[1:]
    notes = filter(_NOTE.match, [*lines[start : start + 5], *last])
    title = "".join(lines[:top]) + "\n".join(notes)
    return Header(columns, sample, vendor, title, separator, decimal, start, size)


def _head(text: bytes) -> Iterator[str]:
    """The lines down to a good run of data, however long the titles are."""
    run = 0
    for line in text[:HEAD_BYTES].splitlines(True)[:HEAD_LINES]:
        yield line.decode(errors="ignore")
        run = run + 1 if len(line) - len(line.translate(None, b"0123456789")) >= 5 else 0
        if run >= 2 * SAMPLE_ROWS:
            return


def _line_of_names(splits: dict[str, list[list[str]]], vocabulary: frozenset[str]) -> tuple[str, int]:
    """The line with the most usual names, unless it heads only a row or two about the site."""
    scores = {
        (mark, line): _likeness(row, vocabulary)
        for mark, rows in splits.items()
        for line, row in enumerate(rows)
    }
    mark, top = max(scores, key=scores.__getitem__)
    rows = splits[mark]
    filled = [line for line in range(top + 1, len(rows)) if any(rows[line])]
    for above, line in enumerate(filled[1:3], 1):
        names, words = scores[mark, line]
        is_header = names and words == len([*filter(None, rows[line])]) > 1 and rows[line][0] != rows[top][0]
        if is_header and len(filled) - above > above + 1 and re.search(r"\d\d", "".join(rows[filled[0]])):
            return mark, line
    return mark, top


def split_rows(text: str, separator: str, url: str) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    if separator == SPACES:
        yield from map(str.split, lines)
        return
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"{url} is not a table: {error}. Is a quotation mark left open?") from None


def to_columns(
    names: Sequence[str],
    prefixes: Sequence[str] = (),
    units: Sequence[str] = (),
    statistics: Sequence[str] = (),
) -> dict[str, Column]:
    """The columns by their names, which are made distinct."""
    columns: dict[str, Column] = {}
    seen: Counter[str] = Counter()
    cells = islice(zip_longest(prefixes, names, units, statistics, fillvalue=""), len(names))
    for number, (prefix, last, unit, statistic) in enumerate(cells, 1):
        seen[name := f"{prefix} {last}".strip()] += 1
        unique = f"column {number}" if not name else name if seen[name] == 1 else f"{name} [{seen[name]}]"
        said = describe(name)
        columns[unique] = Column(
            said.key, unit.strip("-") or said.unit, f"{said.remarks}_{statistic.lower()}"
        )
    return columns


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
    return len(
        {word for word in words if {column_key(word[:80]), describe(word[:80]).key} & vocabulary}
    ), len(words)


def _holds_units(row: Sequence[str]) -> bool:
    if any(re.match(r"[+-]?\d", cell) and cell != "1" and not is_unit(cell) for cell in row):
        return False
    return all(re.match(r"$|-$|°|deg", cell) for cell in row) or any(map(is_unit, row))


def _decimal_mark(cells: Iterable[str]) -> str:
    """The mark that settles whether 1,234 is about one or about a thousand."""
    text = "\n".join(cells)
    sure_comma, any_comma, any_point = (
        re.search(pattern, text, re.MULTILINE)
        for pattern in (r"^-?\d[\d.]*,(\d\d?|\d{4,})(?![\d.,])|^-?0,\d", r"^-?\d+,\d+$", r"^-?[\d,]+\.\d+$")
    )
    return "," if sure_comma or (any_comma and not any_point) else "."
