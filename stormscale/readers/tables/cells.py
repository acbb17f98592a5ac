"""One cell as a number or a name, however it is typed."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stormscale.readers.tables.quantities import BLANKS, CODES, Quantity
from stormscale.readers.tables.units import Conversion, conversion, unit_key

# What a cell turns out to be. A bare number still lacks its unit, and a final one is in ours.
BARE, FINAL, CODE, UNREADABLE, IMPOSSIBLE = range(5)

_NUMBER = re.compile(r"([+-]?(?:\d[\d.,' ]*\d|\d\.?|[.,]\d+)(?:e[+-]?\d+)?) ?(\D.*)?")
_SIXTIETHS = r"([0-5]?\d(?:\.\d+)?)"
_ANGLE = re.compile(
    rf"([nsew+-]?) ?(\d{{1,3}}(?:\.\d+)?)(?: ?[°od度: ] ?(?:{_SIXTIETHS}(?: ?['′’m分: ] ?(?:{_SIXTIETHS}"
    r" ?(?:[\"”秒]|['′’]{2})?)?)?)?)? ?([nsew]?)"
)
_SIDES = {"north": "n", "south": "s", "east": "e", "west": "w"}


def to_ours(stated: str, quantity: Quantity) -> Conversion | None:
    """From a stated unit to the quantity's own. A hemisphere counts as a unit."""
    if (side := _SIDES.get(unit_key(stated), unit_key(stated))) in {*quantity.hemispheres}:
        return Conversion(1 if side == quantity.hemispheres[0] else -1)
    return next(
        filter(None, (conversion(stated, unit) for unit in (quantity.unit, *quantity.alike) if unit)), None
    )


def read_cells(
    texts: pa.Array, quantity: Quantity, decimal: str
) -> tuple[NDArray[np.float64], NDArray[np.int8]]:
    """The numbers as written, and each cell's kind. Arrow reads the plain ones."""
    pointed = pc.replace_substring(texts, ",", ".")
    plain = pc.match_substring_regex(texts, rf"^-?\d+([{decimal}]\d+)?$")
    plain = pc.and_not(plain, pc.is_in(pointed, pa.array(quantity.words, pa.string())))
    numbers = (
        pc.if_else(plain, pointed, None).cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    )
    kinds = np.full(len(texts), BARE, np.int8)
    others = np.flatnonzero(~plain.to_numpy(zero_copy_only=False))
    for index, text in zip(others, texts.take(others).to_pylist(), strict=True):
        numbers[index], kinds[index] = _read_cell(text, quantity, decimal)
    return numbers, kinds


def _read_cell(text: str, quantity: Quantity, decimal: str) -> tuple[float, int]:
    cell = unicodedata.normalize("NFKC", text[:60]).strip().strip('"').replace("−", "-").lower()
    if (word := re.sub(r"(?<=\w)[- ]", "", cell.replace(",", "."))) in quantity.words:
        return quantity.words[word], FINAL
    if cell in BLANKS:
        return np.nan, FINAL
    if quantity.hemispheres and (angle := _ANGLE.fullmatch(cell.replace(",", "."))):
        return _degrees(angle, quantity.hemispheres)
    if not (match := _NUMBER.fullmatch(cell)):
        return np.nan, CODE if CODES.fullmatch(cell) else UNREADABLE
    try:
        number = float(_with_point(match[1], decimal))
    except ValueError:
        return np.nan, UNREADABLE
    if not match[2]:
        return number, BARE
    unit = to_ours(match[2], quantity)
    return (number * unit.scale + unit.offset, FINAL) if unit else (np.nan, UNREADABLE)


def _degrees(angle: re.Match[str], hemispheres: str) -> tuple[float, int]:
    """From 25°03′30″N, 25 03.5 or N25.06."""
    before, degrees, minutes, seconds, after = angle.groups("")
    if (side := before + after) not in ("", "+", "-", *hemispheres) or (minutes and "." in degrees):
        return np.nan, UNREADABLE
    value = float(degrees) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
    return -value if side in ("-", hemispheres[1]) else value, FINAL if side.isalpha() else BARE


def _with_point(number: str, decimal: str) -> str:
    """Drop the marks between thousands, and write the decimal mark as a point."""
    grouping = r"[.' ]" if decimal == "," else r"[,' ]"
    if grouped := re.fullmatch(rf"([+-]?[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+)([.,]\d+)?", number):
        number = re.sub(r"[.,' ]", "", grouped[1]) + (grouped[2] or "")
    return number.replace(",", ".")


def to_label(text: str) -> str:
    visible = re.sub(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f]", "", text)
    label = " ".join(unicodedata.normalize("NFC", visible).split())
    return label if '"' in (bare := label.strip('"')) else bare


def to_id(text: str) -> str:
    """466920.0 and 466,920 are what spreadsheets make of the id 466920."""
    whole = re.fullmatch(r"(\d{1,3}(?:[., ]\d{3})+|\d+)(?:[.,]00?)?", label := to_label(text))
    return re.sub(r"\D", "", whole[1]) if whole else label
