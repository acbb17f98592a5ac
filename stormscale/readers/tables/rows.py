"""A table's cells as labels, numbers in our units, and times."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stormscale.errors import InputError, listing
from stormscale.readers.tables import limits
from stormscale.readers.tables.layouts import column_key
from stormscale.readers.tables.quantities import (
    BLANKS,
    CODES,
    LENGTH,
    NUMERIC_CODES,
    QUANTITIES,
    SPEED,
    Quantity,
    Unit,
    unit_key,
)
from stormscale.readers.tables.table import REPEATING, Table

log = logging.getLogger(__name__)

Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]

# What a cell turns out to be. A bare number still lacks its unit, and a final one is in ours.
_BARE, _FINAL, _CODE, _UNREADABLE, _IMPOSSIBLE = range(5)
_REASONS = {_CODE: "missing-value code", _UNREADABLE: "unreadable", _IMPOSSIBLE: "impossible"}

_NUMBER = re.compile(r"([+-]?(?:\d[\d.,' ]*\d|\d\.?|[.,]\d+)(?:e[+-]?\d+)?) ?(\D.*)?")
_ALL_CLEAR = BLANKS | {"0", "ok", "good", "valid", "false"}
_OWN_WINDS = ("mean", "peak", "wind_speed", "max_wind_ms", "eastward_wind", "northward_wind")


@dataclass(frozen=True)
class Rows:
    """Some columns of a table. `lines` numbers the rows, and `dropped` counts bad values by reason."""

    table: Table
    cells: pa.Table
    lines: NDArray[np.int64]
    dropped: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(
        cls, table: Table, columns: Iterable[str | None], times: Sequence[str] = (), *, lenient: bool = False
    ) -> Rows:
        kinds = dict.fromkeys(filter(None, columns), REPEATING) | dict.fromkeys(times, pa.string())
        cells = table.cells(kinds, lenient=lenient, growing=bool(times))
        limits.check(table.url, len(cells), limits.ROWS, "rows")
        return cls(table, cells, np.arange(len(cells)) + table.first_line)

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, keep: Mask) -> Rows:
        return self if keep.all() else replace(self, cells=self.cells.filter(keep), lines=self.lines[keep])

    def without(self, notes: Mask, lack: str) -> Rows:
        """Leave out notes and totals. A row half filled in looks the same, so any with text is named."""
        out = self.where(notes)
        written = np.any([out.labels(column) != "" for column in out.cells.column_names], axis=0)
        if lines := out.lines[written].tolist():
            log.warning("%s, line %s: left out for want of %s.", self.table.url, listing(lines, 10), lack)
        return self.where(~notes)

    def refuse(self, bad: Mask, column: str, cause: str) -> None:
        """Raise for the first of the `bad` rows, if there is one."""
        if bad.any():
            self.fail(int(bad.argmax()), column, cause)

    def fail(self, row: int, column: str, cause: str) -> NoReturn:
        cell = self.text(column)[row].as_py().strip()[:60]
        raise InputError(f"{self.table.url}, line {self.lines[row]}: {column} is {cell!r}, {cause}")

    def text(self, column: str) -> pa.Array:
        try:
            return self.cells[column].cast(pa.string()).combine_chunks().fill_null("")
        except pa.ArrowException:
            raise InputError(f"{self.table.url}: {column} holds neither text, numbers nor times.") from None

    def filled(self, columns: Iterable[str]) -> Mask:
        """The rows with a digit in any of these columns, unlike empty rows and notes below a table."""
        found = [pc.match_substring_regex(self.text(column), r"\pN") for column in columns]
        return np.any([mask.to_numpy(zero_copy_only=False) for mask in found], axis=0)

    def groups(self, column: str | None) -> tuple[list[str], NDArray[np.intp]]:
        """The names or ids in a column, and each row's place among them. No column is one empty name."""
        if column is None:
            return [""], np.zeros(len(self), np.intp)
        distinct, indices = self._distinct(column)
        present = np.flatnonzero(np.bincount(indices, minlength=len(distinct)))
        places = np.zeros(len(distinct), np.intp)
        places[present], names = pd.factorize(
            np.array([*map(_label, distinct.take(present).to_pylist())], object)
        )
        return list(names), places.take(indices)

    def labels(self, column: str | None) -> NDArray[np.object_]:
        names, places = self.groups(column)
        return np.array(names, object).take(places)

    def numbers(self, column: str | None, ours: str, *, strict: bool = False) -> Numbers:
        """Values in our unit. What is unreadable or impossible is an error if `strict`, and else NaN."""
        if column is None:
            return np.full(len(self), np.nan)
        quantity, (distinct, indices) = QUANTITIES[ours], self._distinct(column)
        written, kinds = _read_cells(distinct, quantity, self.table.decimal)
        unit = self._unit(column, ours) if np.isfinite(written[kinds == _BARE]).any() else None
        values = np.where(kinds == _BARE, written * unit.scale + unit.offset, written) if unit else written
        kinds[(values < quantity.low) | (values > quantity.high)] = _IMPOSSIBLE
        kinds[np.isin(written, NUMERIC_CODES) | np.isin(values, quantity.codes)] = _CODE
        if unit is None and (kinds == _IMPOSSIBLE).any():
            self._refuse_other_unit(
                column, ours, values[indices][np.isin(kinds, (_BARE, _IMPOSSIBLE))[indices]]
            )
        causes = {
            _UNREADABLE: "which is not a number.",
            _IMPOSSIBLE: f"but {ours} lies from {quantity.low:g} to {quantity.high:g}.",
        }
        for kind in _REASONS.keys() & set(np.unique(kinds)):
            bad = (kinds == kind)[indices]
            if strict and kind in causes:
                self.refuse(bad, column, causes[kind])
            self.dropped.update(+Counter({f"{ours}: {_REASONS[kind]}": int(bad.sum())}))
        return np.where(kinds >= _CODE, np.nan, values).take(indices)

    def flags(self, column: str | None) -> Numbers:
        """1 where a cell objects to its row, by anything but a zero or a word for good, and else 0."""
        names, places = self.groups(column)
        return np.array([name.casefold() not in _ALL_CLEAR for name in names], float).take(places)

    def _distinct(self, column: str) -> tuple[pa.Array, NDArray[np.int32]]:
        """Cells repeat, so each text is understood once: the texts, and each row's place among them."""
        cells = self.cells[column]
        coded = cells.combine_chunks() if cells.type == REPEATING and not cells.null_count else None
        coded = coded or self.text(column).dictionary_encode()
        return coded.dictionary, coded.indices.to_numpy()

    def _unit(self, column: str, ours: str) -> Unit | None:
        """The unit that the header or the settings state. A wind or a radius must have one."""
        table, units = self.table, QUANTITIES[ours].units
        setting = table.layout.unit_of(ours, wind=units is SPEED)
        names = ", ".join(dict.fromkeys(unit.name for unit in units.values()))
        if setting and unit_key(setting) not in units:
            raise InputError(f"{table.url}: {setting!r} is not a unit of {ours}. Choose from: {names}.")
        stated = units.get(unit_key(table.units[column])) if table.units[column] else None
        chosen = units[unit_key(setting)] if setting else stated
        if stated and chosen and stated != chosen:
            raise InputError(
                f"{table.url}: {column} is in {stated.name} by its header, but units says {setting}."
            )
        if chosen or units not in (SPEED, LENGTH):
            return chosen
        if table.known.wind_unit:
            return SPEED[unit_key(table.known.wind_unit)]
        if _is_own(column, ours, table.names) and not _looks_like_unit(table.units[column]):
            if other := _other_speed_unit(table):
                raise InputError(
                    f"{table.url}: {column} has no unit, and the file mentions {other}. Give its unit with "
                    f'--units, in the pipeline file, or in the header, as in "{column} ({other})".'
                )
            return SPEED["ms"]
        raise InputError(
            f"{table.url}: the column {column} has no known unit. Give one of {names}: with --units, "
            f'in the pipeline file, or in the header, as in "{column} ({names.partition(",")[0]})".'
        )

    def _refuse_other_unit(self, column: str, ours: str, values: Numbers) -> None:
        quantity = QUANTITIES[ours]

        def fits(unit: Unit) -> float:
            converted = values * unit.scale + unit.offset
            return float(np.mean((converted >= quantity.low) & (converted <= quantity.high)))

        if len(np.unique(values[:1000])) < 5 or fits(Unit("")) > 0.6:
            return
        if unit := next(
            (unit for unit in quantity.units.values() if unit.scale > 0 and fits(unit) > 0.95), None
        ):
            raise InputError(
                f"{self.table.url}: {column} is about {np.median(values):g}, which looks like {unit.name}. "
                f'Call the column "{column} ({unit.name})", or set units = {{ {ours} = "{unit.name}" }}.'
            )


def _read_cells(texts: pa.Array, quantity: Quantity, decimal: str) -> tuple[Numbers, NDArray[np.int8]]:
    """The numbers as written, and each cell's kind. Arrow reads the plain ones."""
    plain = pc.match_substring_regex(texts, rf"^-?\d+([{decimal}]\d+)?$")
    plain = pc.and_not(
        plain, pc.is_in(pc.replace_substring(texts, ",", "."), pa.array(quantity.words, pa.string()))
    )
    numbers = pc.replace_substring(pc.if_else(plain, texts, None), ",", ".").cast(pa.float64())
    numbers, kinds = (
        numbers.to_numpy(zero_copy_only=False, writable=True),
        np.full(len(texts), _BARE, np.int8),
    )
    others = np.flatnonzero(~plain.to_numpy(zero_copy_only=False))
    for index, text in zip(others, texts.take(others).to_pylist(), strict=True):
        numbers[index], kinds[index] = _read_cell(text, quantity, decimal)
    return numbers, kinds


def _read_cell(text: str, quantity: Quantity, decimal: str) -> tuple[float, int]:
    cell = unicodedata.normalize("NFKC", text[:60]).strip().strip('"').replace("−", "-").lower()
    if (word := cell.replace(",", ".")) in quantity.words:
        return quantity.words[word], _FINAL
    if cell in BLANKS:
        return np.nan, _FINAL
    if not (match := _NUMBER.fullmatch(cell)):
        return np.nan, _CODE if CODES.fullmatch(cell) else _UNREADABLE
    try:
        number = float(_with_point(match[1], decimal))
        if not match[2]:
            return number, _BARE
        unit = quantity.units[unit_key(match[2])]
    except ValueError, KeyError:
        return np.nan, _UNREADABLE
    return number * unit.scale + unit.offset, _FINAL


def _with_point(number: str, decimal: str) -> str:
    """Drop the marks between thousands, and write the decimal mark as a point."""
    grouping = r"[.' ]" if decimal == "," else r"[,' ]"
    if grouped := re.fullmatch(rf"([+-]?[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+)([.,]\d+)?", number):
        number = re.sub(r"[.,' ]", "", grouped[1]) + (grouped[2] or "")
    return number.replace(",", ".")


def _label(text: str) -> str:
    """466920.0 and 466,920 are what spreadsheets make of the id 466920."""
    label = " ".join(
        unicodedata.normalize("NFC", re.sub(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f]", "", text)).split()
    )
    if whole := re.fullmatch(r"(\d{1,3}(?:[., ]\d{3})+|\d+)(?:[.,]00?)?", label):
        return re.sub(r"\D", "", whole[1])
    return label.strip('"')


def _is_own(column: str, ours: str, names: Sequence[str]) -> bool:
    """Whether a wind has our name. Many others say "Wind Speed" too, but none "Wind From Direction"."""
    if column_key(column) == "wind_speed" and "wind_speed" not in column.lower():
        return "wind_from_direction" in map(column_key, names)
    return column_key(column) in (ours, *_OWN_WINDS)


def _other_speed_unit(table: Table) -> str | None:
    """A unit other than m/s in the title, in another column's header, or in a column of units."""
    words = [*re.findall(r"[A-Za-z/]+", table.title), *table.units.values()]
    for name in table.names:
        if column_key(name).endswith(("unit", "units")):
            words += Rows.of(table, [name], lenient=True).groups(name)[0]
    units = (SPEED.get(unit_key(word)) for word in words)
    return next((unit.name for unit in units if unit and unit.scale != 1), None)


def _looks_like_unit(note: str) -> bool:
    """Whether a header's remark might be a unit that we do not know, such as cm/s or Beaufort."""
    return bool(note) and not re.fullmatch(r"[\d. ]+-?(m|s|min|minutes?)", note)
