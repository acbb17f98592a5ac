"""Units as people write them, converted by UDUNITS."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import cf_units

# What UDUNITS calls a unit, and the keys of its short forms. Some are unknown to UDUNITS, or mean something
# else there: `mb` is a millibarn, and `ms-1` is per millisecond.
_SHORT_FORMS = {
    "m/s": "ms mps msec metressecond meterssecond metresecond metersecond 公尺秒 米秒",
    "km/h": "kmh kph kmph kmhr kmhour kilometreshour kilometershour",
    "knots": "knots knot kn kt kts",
    "mi/h": "mph mih mileshour",
    "ft/s": "fts fps",
    "cm/s": "cms",
    "Beaufort": "beaufort bft",
    "hPa": "hpa mb mbar millibar millibars 百帕",
    "Pa": "pa",
    "kPa": "kpa",
    "inHg": "inhg",
    "mmHg": "mmhg",
    "degC": "c celsius celcius",
    "degF": "f fahrenheit",
    "K": "k kelvin",
    "km": "km",
    "nmile": "nm nmi nmile nauticalmiles",
    "mi": "mi miles",
    "m": "m metres meters 公尺",
    "ft": "ft feet",
    "cm": "cm",
    "mm": "mm 毫米",
    "mm/h": "mmh mmhr",
    "in": "in inch inches",
    "h": "hrs",
    "%": "% percent pct",
    "100 %": "fraction",
    "degrees": "t true 360 0360 decimal dd compass compasspoints 度",
    "rad": "rad radians",
}
SHORT_FORMS = {key: unit for unit, keys in _SHORT_FORMS.items() for key in keys.split()}
_FACTORS = {"10s": 10, "tens": 10, "tenths": 0.1, "10ths": 0.1, "hundredths": 0.01}
_MULTIPLE = re.compile(rf"({'|'.join(_FACTORS)}|0[.,]0*1|10+) ?(?:of (?:an? )?)?([^\d.]+\d?)", re.IGNORECASE)


class Conversion(NamedTuple):
    """Ours = theirs × scale + offset."""

    scale: float = 1.0
    offset: float = 0.0


def unit_key(text: str) -> str:
    """One spelling for `m/s`, `[m s-1]` and `M/S`."""
    plain = re.sub(r"per(?!cent)", "", unicodedata.normalize("NFKC", text).casefold().replace("−", "-"))
    return re.sub(r"degrees?|deg|-1\b|[\s/()\[\]{}_.*^·°º-]", "", plain)


@lru_cache(maxsize=4096)
def conversion(stated: str, ours: str) -> Conversion | None:
    """From a file's unit to `ours`, as in `conversion("knots", "m/s")`.

    None if the stated unit is unknown, or measures something else.
    """
    text = unicodedata.normalize("NFKC", stated[:60]).strip(" ()[]")
    if multiple := _MULTIPLE.fullmatch(text):
        factor = _FACTORS.get(multiple[1].lower()) or float(multiple[1].replace(",", "."))
        single = conversion(multiple[2], ours)
        return single and Conversion(single.scale * factor, single.offset)
    target = cf_units.Unit(ours)
    for spelling in _spellings(text):
        try:
            with cf_units.suppress_errors():
                unit = cf_units.Unit(spelling)
        except ValueError:
            continue
        # UDUNITS would also take a ratio for an angle, and s/m for the reciprocal of m/s.
        if unit.is_convertible(target) and _dimension(unit) == _dimension(target):
            zero = unit.convert(0.0, target)
            return Conversion(
                (unit.convert(1e6, target) - zero) / 1e6 if zero else unit.convert(1.0, target), zero
            )
    return None


def is_speed(stated: str) -> bool:
    """Beaufort is one too, though a force is a range and cannot be converted. A rate of rain is none."""
    unit = conversion(stated, "m/s")
    return bool(unit and unit.scale >= 1e-3) or SHORT_FORMS.get(unit_key(stated)) == "Beaufort"


def is_unit(stated: str) -> bool:
    """Whether it is a unit of anything that our tables hold."""
    kinds = "hPa", "degC", "m", "degrees", "%", "kg m-2", "mm/h"
    return stated != "1" and (is_speed(stated) or any(conversion(stated, ours) for ours in kinds))


def _spellings(text: str) -> list[str]:
    """What UDUNITS may call it, the likeliest first. It would take any number for a unit."""
    if short := SHORT_FORMS.get(unit_key(text)):
        return [short]
    if re.fullmatch(r"(?i)deg\.?|[°o]", text):
        return ["degrees"]
    return [text.lower(), text] if text == "1" or re.match(r"[^\d.]", text) else []


def _dimension(unit: cf_units.Unit) -> str:
    return str(unit.definition.partition(" @")[0].split()[-1].strip("()"))
