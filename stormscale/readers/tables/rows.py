"""A table's cells as labels, numbers in our units, and times."""

import logging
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
from stormscale.readers.tables.cells import BARE, CODE, IMPOSSIBLE, UNREADABLE, read_cells, to_id, to_label
from stormscale.readers.tables.layouts import column_key
from stormscale.readers.tables.quantities import BLANKS, NUMERIC_CODES, QUANTITIES
from stormscale.readers.tables.stated_units import find_unit, refuse_other_unit, unit_column, unit_columns
from stormscale.readers.tables.table import REPEATING, Table

log = logging.getLogger(__name__)

Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]

_REASONS = {CODE: "missing-value code", UNREADABLE: "unreadable", IMPOSSIBLE: "impossible"}
_FLAG_WORDS = {"flag", "flags", "qc", "quality"}
_ALL_CLEAR = BLANKS | {"0", "ok", "good", "valid", "false"}


def count(dropped: Counter[str], reason: str, bad: Mask | pd.Series) -> None:
    if bad.any():
        dropped[reason] += int(bad.sum())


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
        kinds = dict.fromkeys(filter(None, [*columns, *unit_columns(table)]), REPEATING)
        kinds |= dict.fromkeys(times, pa.string())
        if unused := [name for name in table.names if name not in kinds]:
            table.say(f"these columns are not used: {listing(unused, 50)}.")
        if flags := [name for name in unused if _FLAG_WORDS & {*column_key(name).split("_")}]:
            table.say(f"the flags in {listing(flags, 4)} are not used, and drop no value.", logging.WARNING)
        cells = table.cells(kinds, lenient=lenient, growing=bool(times))
        limits.check(table.url, len(cells), limits.ROWS, "rows")
        return cls(table, cells, np.arange(len(cells)) + table.header.lines + 1)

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

    def groups(self, column: str | None, *, exact: bool = False) -> tuple[list[str], NDArray[np.intp]]:
        """The names or ids in a column, and each row's place among them. No column is one empty name.

        Unless they are wanted `exact`, an id that a spreadsheet has made a number is made an id again.
        """
        if column is None:
            return [""], np.zeros(len(self), np.intp)
        distinct, indices = self._distinct(column)
        present = np.flatnonzero(np.bincount(indices, minlength=len(distinct)))
        places = np.zeros(len(distinct), np.intp)
        places[present], names = pd.factorize(
            np.array([*map(to_label if exact else to_id, distinct.take(present).to_pylist())], object)
        )
        return list(names), places.take(indices)

    def labels(self, column: str | None, *, exact: bool = False) -> NDArray[np.object_]:
        names, places = self.groups(column, exact=exact)
        return np.array(names, object).take(places)

    def numbers(self, column: str | None, ours: str, *, strict: bool = False) -> Numbers:
        """Values in our unit. What is unreadable or impossible is an error if `strict`, and else NaN."""
        if column is None:
            return np.full(len(self), np.nan)
        quantity, (distinct, indices) = QUANTITIES[ours], self._distinct(column)
        written, kinds = read_cells(distinct, quantity, self.table.header.decimal)
        values, stated = written, True
        if source := unit_column(self.table, column, ours):
            written, kinds, indices = written[indices], kinds[indices], np.arange(len(self), dtype=np.int32)
            values = self._by_row(column, ours, source, written, kinds == BARE)
        elif np.isfinite(written[kinds == BARE]).any():
            unit, stated = find_unit(self.table, column, ours)
            values = np.where(kinds == BARE, written * unit.scale + unit.offset, written)
        kinds[(values < quantity.low) | (values > quantity.high)] = IMPOSSIBLE
        # 99°W lies in Mexico.
        codes = [code for code in NUMERIC_CODES if ours != "lon" or abs(code) > 360]
        kinds[np.isin(written, codes) | np.isin(values, quantity.codes)] = CODE
        if not stated and (kinds == IMPOSSIBLE).any():
            refuse_other_unit(
                self.table, column, ours, values[indices][np.isin(kinds, (BARE, IMPOSSIBLE))[indices]]
            )
        causes = {
            UNREADABLE: "which is not a number.",
            IMPOSSIBLE: f"but {ours} lies from {quantity.low:g} to {quantity.high:g}.",
        }
        for kind in _REASONS.keys() & set(np.unique(kinds)):
            bad = (kinds == kind)[indices]
            if strict and kind in causes:
                self.refuse(bad, column, causes[kind])
            count(self.dropped, f"{ours}: {_REASONS[kind]}", bad)
        return np.where(kinds >= CODE, np.nan, values).take(indices)

    def flags(self, column: str | None) -> Mask:
        """Where a cell objects to its row, by anything but a zero or a word for good."""
        names, places = self.groups(column)
        return np.array([name.casefold() not in _ALL_CLEAR for name in names], bool).take(places)

    def _distinct(self, column: str) -> tuple[pa.Array, NDArray[np.int32]]:
        """Cells repeat, so each text is understood once: the texts, and each row's place among them."""
        cells = self.cells[column]
        coded = cells.combine_chunks() if cells.type == REPEATING and not cells.null_count else None
        coded = coded or self.text(column).dictionary_encode()
        return coded.dictionary, coded.indices.to_numpy()

    def _by_row(self, column: str, ours: str, source: str, written: Numbers, bare: Mask) -> Numbers:
        """Convert by the unit that `source` gives each row. People write it once for the rows below."""
        units = pd.Series(self.labels(source, exact=True)).replace("", None).ffill().bfill().fillna("")
        values = written.copy()
        for stated in units[bare].unique():
            unit, _ = find_unit(self.table, column, ours, stated)
            own = bare & (units == stated).to_numpy()
            # A sign may say the same as the hemisphere beside it.
            values[own] = (abs(written[own]) if unit.scale < 0 else written[own]) * unit.scale + unit.offset
        return values
