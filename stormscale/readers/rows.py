"""A table's cells as labels, numbers in our units, and times."""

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

from stormscale.errors import InputError
from stormscale.readers.layouts import column_key
from stormscale.readers.tables import Table
from stormscale.readers.units import (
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

Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]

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
    def of(cls, table: Table, columns: Iterable[str | None], *, lenient: bool = False) -> "Rows":
        cells = table.cells(filter(None, columns), lenient=lenient)
        return cls(table, cells, np.arange(len(cells)) + table.first_line)

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, keep: Mask) -> "Rows":
        return self if keep.all() else replace(self, cells=self.cells.filter(keep), lines=self.lines[keep])

    def refuse(self, bad: Mask, column: str, cause: str) -> None:
        """Raise for the first of the `bad` rows, if there is one."""
        if bad.any():
            self.fail(int(bad.argmax()), column, cause)

    def fail(self, row: int, column: str, cause: str) -> NoReturn:
        cell = self.text(column)[row].as_py().strip()[:60]
        raise InputError(f"{self.table.url}, line {self.lines[row]}: {column} is {cell!r}, {cause}")

    def text(self, column: str) -> pa.Array:
        try:
            return self.cells[column].combine_chunks().cast(pa.string()).fill_null("")
        except pa.ArrowException:
            raise InputError(f"{self.table.url}: {column} holds neither text, numbers nor times.") from None

    def filled(self, columns: Iterable[str]) -> Mask:
        """The rows with a digit in any of these columns, unlike empty rows and notes below a table."""
        found = [pc.match_substring_regex(self.text(column), r"\pN") for column in columns]
        return np.any([mask.to_numpy(zero_copy_only=False) for mask in found], axis=0)

    def labels(self, column: str | None) -> NDArray[np.object_]:
        """Names and ids. 466920.0 and 466,920 are what spreadsheets make of 466920."""
        if column is None:
            return np.full(len(self), "", object)
        coded = self.text(column).dictionary_encode()
        return np.array([*map(_label, coded.dictionary.to_pylist())], object)[coded.indices.to_numpy()]

    def numbers(self, column: str | None, ours: str, *, strict: bool = False) -> Numbers:
        """Values in our unit. What is unreadable or impossible is an error if `strict`, and else NaN."""
        if column is None:
            return np.full(len(self), np.nan)
        quantity = QUANTITIES[ours]
        written, worded, bare, unreadable = self._parse(column, quantity)
        unit = self._unit(column, ours) if np.isfinite(written[bare]).any() else None
        values = np.where(bare, written * unit.scale + unit.offset, written) if unit else written
        coded = np.isin(written, NUMERIC_CODES) | np.isin(values, quantity.codes) | worded
        impossible = ~coded & ((values < quantity.low) | (values > quantity.high))
        if unit is None:
            self._refuse_other_unit(column, ours, values[~coded & np.isfinite(values)])
        if strict:
            self.refuse(unreadable, column, "which is not a number.")
            self.refuse(impossible, column, f"but {ours} lies from {quantity.low:g} to {quantity.high:g}.")
        for reason, mask in (
            ("missing-value code", coded),
            ("impossible", impossible),
            ("unreadable", unreadable),
        ):
            self.dropped.update({f"{ours}: {reason}": count} if (count := int(mask.sum())) else {})
        return np.where(coded | impossible, np.nan, values)

    def flags(self, column: str | None) -> Numbers:
        """1 where a cell objects to its row, by anything but a zero or a word for good, and else 0."""
        codes, labels = pd.factorize(pd.Series(self.labels(column), dtype=object))
        return np.array([label.casefold() not in _ALL_CLEAR for label in labels], float)[codes]

    def _parse(self, column: str, quantity: Quantity) -> tuple[Numbers, Mask, Mask, Mask]:
        """The numbers, and which cells are a code in letters, still lack their unit, or are unreadable."""
        if pa.types.is_floating(self.cells[column].type) and not quantity.words.keys() & {"-9.8"}:
            numbers = self.cells[column].cast(pa.float64()).to_numpy()
            return numbers, np.zeros(len(self), bool), np.ones(len(self), bool), np.zeros(len(self), bool)
        coded = self.text(column).dictionary_encode()
        distinct = [_read_cell(text, quantity, self.table.decimal) for text in coded.dictionary.to_pylist()]
        numbers, kinds = np.array(distinct, np.float64).reshape(-1, 2).T
        indices = coded.indices.to_numpy()
        kinds = kinds.astype(np.int8)[indices]
        return numbers[indices], kinds == _CODE, kinds == _BARE, kinds == _UNREADABLE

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
            return SPEED["ms"]
        raise InputError(
            f"{table.url}: the column {column} has no known unit. Give one of {names}: with --units, with units in "
            f'the pipeline file, or in the header, as in "{column} ({names.partition(",")[0]})".'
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


_BARE, _FINAL, _CODE, _UNREADABLE = range(4)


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
    except (ValueError, KeyError):
        return np.nan, _UNREADABLE
    return number * unit.scale + unit.offset, _FINAL


def _with_point(number: str, decimal: str) -> str:
    """Drop the marks between thousands, and write the decimal mark as a point."""
    grouping = r"[.' ]" if decimal == "," else r"[,' ]"
    if grouped := re.fullmatch(rf"([+-]?[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+)([.,]\d+)?", number):
        number = re.sub(r"[.,' ]", "", grouped[1]) + (grouped[2] or "")
    return number.replace(",", ".")


def _label(text: str) -> str:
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


def _looks_like_unit(note: str) -> bool:
    """Whether a header's remark might be a unit that we do not know, such as cm/s or Beaufort."""
    return bool(note) and not re.fullmatch(r"[\d. ]+-?(m|s|min|minutes?)", note)
