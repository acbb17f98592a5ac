"""Measurements in time, at one site or at many: what stations' and anemometers' tables have in common."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stormscale.errors import InputError, listing
from stormscale.readers.tables.clocks import Clock
from stormscale.readers.tables.layouts import describe
from stormscale.readers.tables.rows import Numbers, Rows, count
from stormscale.readers.tables.table import Table
from stormscale.readers.tables.times import Times
from stormscale.readers.tables.units import conversion

UNREADABLE_SHARE = 0.01


def timed_rows(
    table: Table,
    clock: Clock,
    values: Sequence[str],
    labels: Sequence[str | None] = (),
    *,
    lenient: bool = False,
    untimed: bool = False,
) -> tuple[Rows, Times, Clock]:
    """The rows that have a time. A stray line without one is counted; more are an error unless `lenient`.

    With `untimed`, such lines are given too, at NaT. Notes and totals never are.
    """
    rows = Rows.of(table, [*values, *labels], clock.columns, lenient=lenient)
    times, clock = clock.read(rows)
    timed = ~np.isnat(times)
    if not timed.all():
        rest = rows.where(~timed)
        for column in values:
            texts = rest.labels(column)
            moved = [text for text in set(texts) if _heads_another(table, text, column, values)]
            cause = "so the columns change their order or their units here. Split the file at this line."
            rest.refuse(np.isin(texts, moved), column, cause)
        lost = rest.filled(values)
        garbled = lost & (rest.filled(clock.columns) | (lost.sum() > timed.sum()))
        if not lenient and garbled.sum() > UNREADABLE_SHARE * len(rows):
            clock.refuse_unread(rest, garbled)
        blank = lost & (rest.labels(clock.columns[0]) == "")
        count(rows.dropped, "rows: no readable time", garbled | blank)
        table.say(f"these lines have no time, and are left out: {listing(rest.lines.tolist(), 10)}.")
        if untimed:
            timed[~timed] = blank | (lost & rest.filled(clock.columns))
    if not lenient and not timed.any():
        raise InputError(f"{table.url} has no rows of data below its header.")
    return rows.where(timed), times[timed], clock


def _heads_another(table: Table, text: str, column: str, values: Sequence[str]) -> bool:
    """Whether a cell of a repeated header names another column, or another unit of speed."""
    unit = describe(text[:80]).unit or text
    ours = conversion(table.units[column] or "m/s", "m/s")
    changed = unit[:1].isalpha() and conversion(unit, "m/s") not in (None, ours)
    return text != column and (changed or text in values)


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
    for ours in conflict:
        count(dropped, f"{ours}: repeated with another value", conflict[ours])
    return lowest.mask(conflict)


def possible_peaks(peaks: Numbers, means: Numbers, ours: str, dropped: Counter[str]) -> Numbers:
    """Without those below their mean. Both are rounded, so a peak may fall a little short."""
    short = peaks < 0.9 * means - 0.5
    count(dropped, f"{ours}: below its mean", short)
    return np.where(short, np.nan, peaks)


def describe_dropped(dropped: dict[str, int]) -> str:
    return "; ".join(f"{number:,} × {reason}" for reason, number in sorted(dropped.items()))
