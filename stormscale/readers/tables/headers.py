"""Where a text table's header is, among titles and notes, and what it says."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple

from stormscale.errors import InputError
from stormscale.readers.tables import limits
from stormscale.readers.tables.layouts import SPELLINGS, Known, column_key, recognise
from stormscale.readers.tables.quantities import UNIT_KEYS, unit_key

HEAD_LINES = 200
HEAD_CHARACTERS = 1 << 18
SPACES = " "
ZONE_IN_NAME = re.compile(r"(?<![a-z])(?:utc|gmt)(?:\s*[+-]\d\d?(?::?\d\d)?)?(?![a-z])", re.IGNORECASE)
_VOCABULARY = frozenset(spelling for spellings in SPELLINGS.values() for spelling in spellings)


class Header(NamedTuple):
    """`units` has each column's name and stated unit. The rows begin after `lines` lines, or `size` bytes."""

    units: dict[str, str]
    known: Known
    separator: str
    decimal: str
    lines: int
    size: int
    title: str


def find_header(text: bytes, url: str, expected: Iterable[str]) -> Header:
    """The header is the line with the most column names that are usual or `expected`."""
    lines = [line.decode(errors="ignore") for line in text[:HEAD_CHARACTERS].splitlines(True)[:HEAD_LINES]]
    if not "".join(lines).strip():
        raise InputError(f"{url} is empty.")
    vocabulary = _VOCABULARY | set(map(column_key, expected))
    splits = {mark: [_cells(line, mark, url) for line in lines] for mark in _separators(lines)}
    places = product(splits, range(len(lines)))
    separator, top = max(places, key=lambda place: _likeness(splits[place[0]][place[1]], vocabulary))
    rows, known = splits[separator], recognise("".join(lines[: top + 1]))
    limits.check(url, len(rows[top]), limits.COLUMNS, "columns")
    above = rows[top - 1] if known.rows_above and top else []
    names = [f"{''.join(above[index : index + 1])} {name}".strip() for index, name in enumerate(rows[top])]
    units = rows[top + 1] if top + 1 < len(rows) and _holds_units(rows[top + 1]) else []
    start = top + 1 + max(known.rows_below, bool(units))
    decimal = _decimal_mark(cell for row in rows[start:] for cell in row)
    size, title = len("".join(lines[:start]).encode()), "".join(lines[:top])
    return Header(column_units(names, units), known, separator, decimal, start, size, title)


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


def column_units(names: Sequence[str], below: Sequence[str]) -> dict[str, str]:
    units: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for index, name in enumerate(names):
        seen[name] += 1
        unique = f"column {index + 1}" if not name else name if seen[name] == 1 else f"{name} [{seen[name]}]"
        units[unique] = "".join(below[index : index + 1]).strip("-") or split_unit(name)[1]
    return units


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


def _decimal_mark(cells: Iterable[str]) -> str:
    """The mark that settles whether 1,234 is about one or about a thousand."""
    text = "\n".join(cells)
    sure_comma, any_comma, any_point = (
        re.search(pattern, text, re.MULTILINE)
        for pattern in (r"^-?\d[\d.]*,(\d\d?|\d{4,})(?![\d.,])|^-?0,\d", r"^-?\d+,\d+$", r"^-?[\d,]+\.\d+$")
    )
    return "," if sure_comma or (any_comma and not any_point) else "."
