"""Measurements in time, at one site or at many: what stations' and anemometers' tables have in common."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stormscale.errors import InputError, listing
from stormscale.readers.tables.clocks import Clock
from stormscale.readers.tables.rows import Numbers, Rows
from stormscale.readers.tables.table import Table
from stormscale.readers.tables.times import Times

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
            moved = np.isin(
                rest.labels(column), [name for name in table.names if name != column and name in values]
            )
            rest.refuse(moved, column, "so the columns change their order here. Split the file at this line.")
        lost = rest.filled(values)
        garbled = lost & (rest.filled(clock.columns) | (lost.sum() > timed.sum()))
        if not lenient and garbled.sum() > UNREADABLE_SHARE * len(rows):
            clock.refuse_unread(rest, garbled)
        blank = lost & (rest.labels(clock.columns[0]) == "")
        rows.dropped.update(+Counter({"rows: no readable time": int((garbled | blank).sum())}))
        table.say(f"these lines have no time, and are left out: {listing(rest.lines.tolist(), 10)}.")
        if untimed:
            timed[~timed] = blank | (lost & rest.filled(clock.columns))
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


def possible_peaks(peaks: Numbers, means: Numbers, ours: str, dropped: Counter[str]) -> Numbers:
    """Without those below their mean. Both are rounded, so a peak may fall a little short."""
    short = peaks < 0.9 * means - 0.5
    dropped.update(+Counter({f"{ours}: below its mean": int(short.sum())}))
    return np.where(short, np.nan, peaks)


def describe_dropped(dropped: dict[str, int]) -> str:
    return "; ".join(f"{count:,} × {reason}" for reason, count in sorted(dropped.items()))
