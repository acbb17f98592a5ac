"""Measurements in time, at one site or at many: what stations' and anemometers' tables have in common."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stormscale.errors import InputError
from stormscale.readers.tables.clocks import Clock
from stormscale.readers.tables.headers import split_unit
from stormscale.readers.tables.layouts import AVERAGES, OTHER_STATISTICS, PEAKS, SPELLINGS
from stormscale.readers.tables.rows import Rows
from stormscale.readers.tables.table import Table
from stormscale.readers.tables.times import Times

# The file's column for each of our names.
Columns = dict[str, str]

PLACEHOLDER = "{station}"
UNREADABLE_SHARE = 0.01


def find_sites(table: Table, wanted: Sequence[str]) -> dict[str, Columns]:
    """Each site's columns, as in `cch_windspeed` or `Spd80mNMax`. A table of one site calls it ""."""
    patterns = {ours: theirs for ours, theirs in table.layout.columns.items() if PLACEHOLDER in theirs}
    if patterns:
        return _by_pattern(table, patterns)
    sites = _by_affix(table, wanted)
    direct = {ours: column for ours in wanted if (column := table.find(ours))}
    chosen = [table.find(ours) for ours in wanted if ours in table.layout.columns]
    own = next(
        (columns for columns in sites.values() if set(chosen) & set(columns.values())), sites.get("", {})
    )
    single = {ours: column for ours, column in own.items() if column not in direct.values()} | direct
    wide = {site: columns for site, columns in sites.items() if site and wanted[0] in columns}
    if chosen or wanted[0] in single or not wide:
        return {"": single}
    return wide if len(wide) > 1 else {"": single | wide.popitem()[1]}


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


def _by_affix(table: Table, wanted: Sequence[str]) -> dict[str, Columns]:
    spellings = [(spelling, ours) for ours in wanted for spelling in SPELLINGS[ours] if len(spelling) > 1]
    spellings.sort(key=lambda pair: (pair[0] in AVERAGES | PEAKS, -len(pair[0])))
    sites: dict[str, Columns] = {}
    for name in (name for name in table.names if name not in table.known.ignored):
        key = f"_{split_unit(name)[0]}_"
        spelling, ours = next((pair for pair in spellings if f"_{pair[0]}_" in key), ("", ""))
        words = key.replace(f"_{spelling}_", "_", 1).strip("_").split("_")
        if spelling in AVERAGES | PEAKS - {"gust"} or OTHER_STATISTICS.intersection(words):
            continue
        if PEAKS.intersection(words):
            ours = "peak" if ours in ("mean", "peak") else ""
        if ours:
            site = "_".join(word for word in words if word not in AVERAGES | PEAKS | {"wind"})
            sites.setdefault(site, {}).setdefault(ours, name)
    return sites


def timed_rows(
    table: Table,
    clock: Clock,
    values: Sequence[str],
    labels: Sequence[str | None] = (),
    *,
    lenient: bool = False,
) -> tuple[Rows, Times, Clock]:
    """The rows that have a time. A stray line without one is counted; more are an error unless `lenient`."""
    rows = Rows.of(table, [*values, *labels], clock.columns, lenient=lenient)
    times, clock = clock.read(rows)
    timed = ~np.isnat(times)
    if not timed.all():
        rest = rows.where(~timed)
        lost = rest.filled(values)
        garbled = lost & (rest.filled(clock.columns) | (lost.sum() > timed.sum()))
        if not lenient and garbled.sum() > UNREADABLE_SHARE * len(rows):
            clock.refuse_unread(rest, garbled)
        blank = lost & (rest.labels(clock.columns[0]) == "")
        rows.dropped.update(+Counter({"rows: no readable time": int((garbled | blank).sum())}))
    if not lenient and not timed.any():
        raise InputError(f"{table.url} has no rows of data below its header.")
    return rows.where(timed), times[timed], clock


def merge_repeats(values: pd.DataFrame, dropped: Counter[str]) -> pd.DataFrame:
    """One row for each number in the index, in order. Rows may repeat or complete each other; values that
    disagree are dropped."""
    if values.index.is_monotonic_increasing and values.index.is_unique:
        return values
    values = values.sort_index(kind="stable")
    if values.index.is_unique:
        return values
    groups = values.groupby(level=0)
    lowest = groups.min()
    conflict = groups.max() - lowest > 1e-6
    dropped.update(
        +Counter({f"{ours}: repeated with another value": int(n) for ours, n in conflict.sum().items()})
    )
    return lowest.mask(conflict)


def describe_dropped(dropped: dict[str, int]) -> str:
    return "; ".join(f"{count:,} × {reason}" for reason, count in sorted(dropped.items()))
