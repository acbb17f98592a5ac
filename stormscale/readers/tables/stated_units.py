"""Which unit a column is in. One that is stated is obeyed or refused, wherever it stands."""

import re

import numpy as np
from numpy.typing import NDArray

from stormscale.errors import InputError
from stormscale.readers.tables.cells import to_ours
from stormscale.readers.tables.layouts import column_key
from stormscale.readers.tables.quantities import QUANTITIES
from stormscale.readers.tables.table import Table
from stormscale.readers.tables.titles import title_units
from stormscale.readers.tables.units import Conversion, conversion, is_speed, is_unit

_UNIT_WORDS = {"unit", "units", "uom", "單位"}
_HEMISPHERE = re.compile(r"(?:^|_)(?:n_?s|e_?w|hem|hemi|hemisphere)(?:_|$)|^l(?:at|on)\w*_(?:ref|dir)")
_OWN_WINDS = ("mean", "peak", "wind_speed", "wind_speed_of_gust", "eastward_wind", "northward_wind")


def find_unit(table: Table, column: str, ours: str, in_row: str = "") -> tuple[Conversion, bool]:
    """The conversion to our unit, and whether anything stated it. A wind or a radius must have one."""
    quantity = QUANTITIES[ours]
    if not quantity.unit:
        table.say(f"{ours} is read from {column}.")
        return Conversion(), True
    wind, choices = quantity.unit == "m/s", ", ".join((quantity.unit, *quantity.others))
    setting = table.layout.unit_of(ours, wind=wind)
    stated, where = _statement(table, column, ours, in_row)
    unit = to_ours(stated, quantity)
    if setting:
        given = to_ours(setting, quantity)
        if not given:
            raise InputError(f"{table.url}: {setting!r} is not a unit of {ours}. Choose from: {choices}.")
        if (is_unit(stated) or unit) and not np.allclose(unit or np.nan, given):
            raise InputError(f"{table.url}: {column} is in {stated} by {where}, but units says {setting}.")
        stated, where = setting, "the settings"
    elif not stated and wind and table.vendor.wind_unit:
        stated, where = table.vendor.wind_unit, table.vendor.name
    if unit := to_ours(stated, quantity):
        table.say(f"{ours} is read from {column}, in {stated} by {where}.")
        return unit, True

    example = f"{column.partition('(')[0].strip()} ({quantity.unit})"
    way_out = f'with --units, in the pipeline file, or in the header, as in "{example}".'
    if stated or (quantity.needs_unit and not _has_our_name(table, column, ours)):
        said = f" ({where} says {stated!r})" if stated else ""
        raise InputError(
            f"{table.url}: the column {column} has no known unit{said}. Give one of {choices}: {way_out}"
        )
    if wind and (other := _other_speed_unit(table)):
        raise InputError(
            f"{table.url}: {column} has no unit, and the file mentions {other}. Give its unit {way_out}"
        )
    table.say(f"{ours} is read from {column}, in {quantity.unit} since no unit is stated.")
    return Conversion(), False


def unit_columns(table: Table) -> list[str]:
    """The columns that hold units or hemispheres: by their name, or since their cells are units of speed."""
    return [
        name
        for name, cells in table.header.sample.items()
        if _UNIT_WORDS & {*column_key(name).split("_")}
        or _HEMISPHERE.search(column_key(name))
        or (cells and cells[0][:1].isalpha() and all(map(is_speed, filter(None, cells))))
    ]


def unit_column(table: Table, column: str, ours: str) -> str | None:
    """The column that gives this one's unit row by row. Of several, that is the one named after it."""
    quantity = QUANTITIES[ours]
    if not quantity.hemispheres and table.units[column] and to_ours(table.units[column], quantity):
        return None
    shared = {
        name: len({*column_key(name).split("_")} & {*column_key(column).split("_")})
        for name in unit_columns(table)
        if any(
            is_speed(cell)
            if quantity.unit == "m/s"
            else (is_unit(cell) or quantity.hemispheres) and to_ours(cell, quantity)
            for cell in set(table.header.sample[name])
        )
    }
    best = [name for name, words in shared.items() if words == max(shared.values())]
    if len({tuple(table.header.sample[name]) for name in best}) > 1:
        raise InputError(
            f'{table.url}: {" and ".join(best)} could each be the unit of {column}. Call one "{column} unit".'
        )
    return best[0] if best else None


def refuse_other_unit(table: Table, column: str, ours: str, values: NDArray[np.float64]) -> None:
    """Raise if values with no stated unit are mostly impossible in ours, and possible in another."""
    quantity = QUANTITIES[ours]

    def fits(name: str) -> float:
        scale, offset = conversion(name, quantity.unit) or Conversion()
        return float(
            np.mean((values * scale + offset >= quantity.low) & (values * scale + offset <= quantity.high))
        )

    if len(np.unique(values[:1000])) < 5 or fits(quantity.unit) > 0.6:
        return
    if unit := next((name for name in quantity.others if fits(name) > 0.95), None):
        raise InputError(
            f"{table.url}: {column} is about {np.median(values):g}, which looks like {unit}. "
            f'Call the column "{column} ({unit})", or set units = {{ {ours} = "{unit}" }}.'
        )


def _statement(table: Table, column: str, ours: str, in_row: str) -> tuple[str, str]:
    """The unit that the file gives a column, if any, and where."""
    if in_row or table.units[column]:
        return (in_row, "its column of units") if in_row else (table.units[column], "its header")
    units = {to_ours(unit, QUANTITIES[ours]): unit for unit in title_units(table.title, QUANTITIES[ours])}
    return " and ".join(units.values()), "its title"


def _has_our_name(table: Table, column: str, ours: str) -> bool:
    """Our names mean our units. Many others say "Wind Speed" too, but none "Wind From Direction"."""
    if column_key(column) == "wind_speed" and "wind_speed" not in column.lower():
        return "wind_from_direction" in map(column_key, table.names)
    return column_key(column) in (ours, *_OWN_WINDS)


def _other_speed_unit(table: Table) -> str | None:
    """A unit of speed other than m/s, anywhere in the title or the header."""
    words = [*re.findall(r"[A-Za-z/]{2,}", table.title), *table.units.values()]
    others = (word for word in words if is_speed(word) or word.lower() == "imperial")
    return next((word for word in others if conversion(word, "m/s") != Conversion()), None)
