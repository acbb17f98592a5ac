"""Which columns are wind, and which belong to one sensor or site.

A column is wind only on the evidence of its name or its unit, and a mean and its peak come from one sensor.
"""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

from stormscale.errors import InputError
from stormscale.readers.tables.clocks import Clock
from stormscale.readers.tables.layouts import SPELLINGS, column_key
from stormscale.readers.tables.quantities import QUANTITIES
from stormscale.readers.tables.table import Table
from stormscale.readers.tables.units import is_speed, is_unit

# The file's column for each of our names.
type Columns = dict[str, str]

PLACEHOLDER = "{station}"
DIRECTION = "wind_from_direction"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_GUSTS = _words("gust gusts gst windgust wsgust 最大陣風 陣風 阵风 最大瞬間風速 瞬間風速 极大风速")
_WINDS = _GUSTS | _words("windspeed ws wspd wspeed windspd anem anemometer 風速 风速 平均風速")
_HINTS = _words("wind speed spd velocity")
_AVERAGES = _words("avg ave average mean wvt wvc sustained")
_PEAKS = _GUSTS | _words("max maximum peak hi high")
# These make a column some other statistic, or some other thing's speed.
_OTHERS = _words(
    "std sd stdev stddev dev sigma var variance ti min minimum low lower upper lull flag qc quality unit "
    "units uom tmx time day hour count samp tx rate chill run power force load alarm limit threshold "
    "height dir direction wd sea soil water in vehicle traffic ship current sound rotor fan "
    "storm vertical friction factor ratio daily today duration angle bearing status temp temperature x10"
)
# An averaging period, and Campbell's names for the mean speed and direction, tell no sensor from another.
_NO_LABEL = re.compile(
    r"_(\d+_?(s|sec|seconds?|min|mins|minutes?|h|hr|hour)|of|over|smp|tot|(s|d1)_wvt)(?=_)"
)
# Over several hours, or at sea level: a usual name, but not the value of that hour and place.
_ELSEWHERE = re.compile(r"_(([2-9]|[1-9]\d)_?(h|hrs?|hours?)|msl)_")


class _Reading(NamedTuple):
    """What a column holds, by which sensor. Among rivals, the lowest `rank` is meant."""

    ours: str
    sensor: str
    rank: int
    sure: bool = True


def find_sites(table: Table, wanted: Sequence[str], optional: str = "") -> dict[str, Columns]:
    """Each site's columns, as in `cch_windspeed` or `Spd80mNMax`. A table of one site calls it "".

    `wanted` begins with our names for the mean wind and its peak. The `optional` one is never an error.
    """
    if patterns := {ours: theirs for ours, theirs in table.layout.columns.items() if PLACEHOLDER in theirs}:
        return _by_pattern(table, patterns)
    winds, others = wanted[:2], wanted[2:]
    given = {ours: column for ours in winds if (column := table.given(ours))}
    said = {name: f"_{column.key}_{column.remarks}_" for name, column in table.header.columns.items()}
    free = [name for name in table.free if name not in given.values() and not _ELSEWHERE.search(said[name])]
    found = _readings(table, wanted, free)

    def columns(sensor: str | None, known: Columns) -> Columns:
        own = {ours: _best(table, found, ours, sensor, optional) for ours in wanted if ours not in known}
        return {ours: column for ours in wanted if (column := known.get(ours) or own[ours])}

    sensors = next(filter(None, (_sensors(found, ours) for ours in winds)), [""])
    if given:
        chosen = _reading(table, next(iter(given.values())), wanted)
        sensor = chosen and chosen.sensor
    elif "" not in sensors and len(sensors) > 1:
        return {sensor: columns(sensor, {}) for sensor in sensors}
    else:
        sensor = "" if "" in sensors else sensors[0]
    named = {
        ours: name for ours in others if (name := table.find(ours)) and (name in free or table.given(ours))
    }
    single = columns(sensor, given | named)
    # In a file of one sensor, a column need not repeat that sensor's label.
    unused = {name: reading for name, reading in found.items() if name not in single.values()}
    if not any(
        reading.ours in single.keys() & winds and reading.sensor != sensor for reading in unused.values()
    ):
        for ours in (ours for ours in wanted if ours not in single):
            label, *rivals = _sensors(unused, ours) or [""]
            fits = not (label and sensor) if ours in winds else re.fullmatch(r"\d+m", label)
            if fits and not rivals and (column := _best(table, unused, ours, label, optional)):
                single[ours] = column
    return {"": single}


def wind_columns(table: Table) -> list[str]:
    """Those that are wind, or may be by their unit."""
    found = _readings(table, ("mean", "peak"), table.free)
    speeds = (name for name in table.free if is_speed(table.units[name]))
    return list(
        found | dict.fromkeys(name for name in speeds if not _OTHERS & {*column_key(name).split("_")})
    )


def _readings(table: Table, wanted: Sequence[str], names: Sequence[str]) -> dict[str, _Reading]:
    """A name that only hints at wind, such as `Taipei_wind`, counts where none is sure to be wind."""
    found = {name: reading for name in names if (reading := _reading(table, name, wanted))}
    sure = any(reading.sure and reading.ours == wanted[0] for reading in found.values())
    return {name: reading for name, reading in found.items() if reading.sure or not sure}


def _reading(table: Table, name: str, wanted: Sequence[str]) -> _Reading | None:
    column, unit = table.header.columns[name], table.units[name]
    text = re.sub(
        r"(?<=_\d)_m(?=_)|(?<=\d\d)_m(?=_)", "m", _NO_LABEL.sub("", f"_{column.key}_{column.remarks}_")
    )
    text = re.sub(r"_(ws|spd|speed|gust|windspeed|wd|dir)(?=\d)", r"_\1_", text)
    spellings = [(word, ours) for ours in wanted[2:] for word in SPELLINGS[ours] if f"_{word}_" in text]
    spelling, ours = max(spellings, key=lambda pair: len(pair[0]), default=("_", ""))
    words = [word for word in text.replace(f"_{spelling}_", "_", 1).split("_") if word]
    sensor = "_".join(word for word in words if word not in _WINDS | _HINTS | _AVERAGES | _PEAKS)
    said = frozenset(words)
    if said & _OTHERS or (ours and said & (_PEAKS if ours == DIRECTION else _PEAKS | _WINDS | _HINTS)):
        return None
    if ours:
        return _Reading(ours, sensor, 0)
    if QUANTITIES[DIRECTION].words.keys() & set(map(str.lower, table.header.sample[name])):
        return None
    ours = wanted[bool(said & _PEAKS)]
    if column.key == ours:
        return _Reading(ours, sensor, 0)
    named = bool(said & _WINDS) or said >= {"wind", "speed"}
    hinted, measured = bool(said & _HINTS), is_speed(unit)
    bare = bool(said & (_AVERAGES | _PEAKS)) and (measured or re.fullmatch(r"(\d+m?)?", sensor))
    if (is_unit(unit) and not measured) or not (named or hinted or bare):
        return None
    rank = 3 if not (named or hinted) else 1 if said & (_GUSTS | _AVERAGES | {"peak"}) else 2
    return _Reading(ours, sensor, rank, named or measured or _is_label(sensor))


def _is_label(sensor: str) -> bool:
    """Whether its words are numbers, heights and letters, which cannot make it another quantity."""
    return all(len(word) < 3 or re.search(r"\d", word) for word in sensor.split("_"))


def _sensors(found: dict[str, _Reading], ours: str) -> list[str]:
    return list(dict.fromkeys(reading.sensor for reading in found.values() if reading.ours == ours))


def _best(
    table: Table, found: dict[str, _Reading], ours: str, sensor: str | None, optional: str
) -> str | None:
    ranks = {name: one.rank for name, one in found.items() if (one.ours, one.sensor) == (ours, sensor)}
    best = [name for name, rank in ranks.items() if rank == min(ranks.values())]
    if len(best) > 1 and ours != optional:
        raise table.ambiguous(ours, best)
    if len(best) > 1:
        table.say(f"{' and '.join(best)} could each be {ours}, so none is read.", logging.WARNING)
    return best[0] if len(best) == 1 else None


def _by_pattern(table: Table, patterns: dict[str, str]) -> dict[str, Columns]:
    sites: dict[str, Columns] = {}
    free = [name for name in table.names if name not in Clock.of(table).columns]
    for ours, pattern in patterns.items():
        before, _, after = pattern.casefold().partition(PLACEHOLDER)
        matches = [
            name for name in free if name.casefold().startswith(before) and name.casefold().endswith(after)
        ]
        if not matches:
            raise InputError(f"{table.url} has no column like {pattern!r}.")
        for name in matches:
            sites.setdefault(name[len(before) : len(name) - len(after)], {})[ours] = name
    return sites
