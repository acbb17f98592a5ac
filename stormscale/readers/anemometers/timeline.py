"""A logger's rows as consecutive steps, whatever its clock does."""

import logging
from collections import deque
from statistics import median

import numpy as np
import pandas as pd

from stormscale.readers.anemometers.samples import GUST, MINUTE, to_minutes

log = logging.getLogger(__name__)

HISTORY = 2880  # Steps. A forecast has long forgotten anything older.
LONGEST_GAP = 500  # Steps. A longer one is shortened, so that a wrong date does not push out the history.
ROWS_BEHIND = 3  # So many rows in a row from before the newest mean that the clock was set back.
MOST_SAMPLES = 100_000
RECENT = pd.Timedelta(minutes=15)
DAY = pd.Timedelta(days=1)

# A time, and its mean and peak.
type Step = tuple[pd.Timestamp, list[float]]
GAP: Step = pd.NaT, [np.nan, np.nan]


class Timeline:
    """Each frame continues the last one step by step. A step that had no row is NaN, and its time NaT.

    No new or recent row is lost: one that does not lie among the last steps waits in `misplaced`.
    """

    def __init__(self, url: str, step: pd.Timedelta, *, raw: bool) -> None:
        self.url, self.usual_step, self.step, self.raw = url, step, step, raw
        self.samples: pd.DataFrame | None = None
        self.newest: pd.Timestamp | None = None
        self.before_jump: pd.Timestamp | None = None
        self.seen: deque[tuple[int, str]] = deque(maxlen=2 * HISTORY)
        self.intervals: deque[pd.Timedelta] = deque(maxlen=2 * ROWS_BEHIND)
        self.late: list[Step] = []
        self.misplaced: list[Step] = []

    def from_file(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The steps that a whole file adds. It may be unsorted, and may repeat what was read before."""
        if rows.index.isna().all():
            return self.extend(rows)
        written, rows = rows, rows[rows.index.notna()]
        starts = np.flatnonzero(rows.index[1:] < rows.index[:-1] - GUST * int(self.raw)) + 1
        shuffled = len(starts) > max(len(rows) / 4, ROWS_BEHIND)
        clocks = [rows] if shuffled else self._by_clock(rows, starts)
        parts = [_listed(self._minutes(self._in_order(part, shuffled))) for part in clocks]
        ordered = [row for part in parts for row in part]
        marks = list(map(_mark, ordered))
        known = marks.index(self.seen[-1]) + 1 if self.seen and self.seen[-1] in marks else 0
        steps = [step for row in ordered[known:] for step in self._admit(row)]

        count = max(int(RECENT / self.step), ROWS_BEHIND)
        # The last lines were written last, unless even they are shuffled.
        mixed = shuffled and not rows.index[-2 * ROWS_BEHIND :].is_monotonic_decreasing
        last = ordered[-count:] if self.raw or mixed else _listed(written[-count:])
        lately = [row for row in parts[-1] if row[0] > parts[-1][-1][0] - count * self.step]
        placed = {*map(_mark, steps[-count:]), *marks[:known][-count:]}
        missed = {_mark(row): row for row in lately + last if _mark(row) not in placed}
        self.misplaced = (self.misplaced if known else []) + list(missed.values())
        return _framed(steps[-HISTORY:], rows)

    def extend(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The steps that new rows add."""
        return _framed([step for row in _listed(self._minutes(rows)) for step in self._admit(row)], rows)

    def set_aside(self, rows: pd.DataFrame) -> None:
        self.misplaced += _listed(rows)

    def take_misplaced(self) -> pd.DataFrame:
        rows, self.misplaced = self.misplaced, []
        return pd.DataFrame([winds for _, winds in rows], [time for time, _ in rows], ["mean", "peak"], float)

    def _by_clock(self, rows: pd.DataFrame, starts: np.ndarray) -> list[pd.DataFrame]:
        """Split where the clock was set back: where times go back, but fill no gap and repeat no rows."""
        if not len(starts):
            return [rows]
        fresh = ~rows.reset_index().duplicated().to_numpy()
        slots = ((rows.index - rows.index[0]) / self.step).to_numpy().round()
        taken, cuts = set(slots[: starts[0]]), [0]
        for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
            run = set(slots[start:end][fresh[start:end]])
            if run & taken or (run and max(run) < min(taken) - ROWS_BEHIND):
                taken, cuts = set(), [*cuts, start]
            taken |= run
        return [rows[start:end] for start, end in zip(cuts, [*cuts[1:], len(rows)], strict=True)]

    def _in_order(self, rows: pd.DataFrame, shuffled: bool) -> pd.DataFrame:
        """The rows by time, without a lone one that is dated ahead. The last written may follow a gap."""
        ordered = rows.sort_index(kind="stable")
        room = DAY if shuffled or rows.index[-1] == ordered.index[-1] else self.step
        return ordered[ordered.index <= _present(ordered) + max(room, ROWS_BEHIND * self.step)]

    def _minutes(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The minutes that raw samples finish. The rest wait, with the 3 s that the next gust may span."""
        if not self.raw:
            return rows
        if rows.empty:
            return to_minutes(rows)
        earlier = None if self.samples is None else self.samples[self.samples.index <= rows.index[0]]
        samples = pd.concat([earlier, rows])
        end = _present(samples)
        near = (samples.index > end - HISTORY * MINUTE) & (samples.index < end + MINUTE)
        samples = samples[near].sort_index(kind="stable")
        due = (end + 2 * GUST).floor("min") != self.newest
        minutes = to_minutes(samples if due else samples[:0])
        waiting = samples if minutes.empty else samples[samples.index >= minutes.index[-1] - 2 * GUST]
        self.samples = waiting[-MOST_SAMPLES:]
        # The first minute may be only the seconds that were kept for the next one's gust.
        return minutes[1:] if minutes[:1].isna().all(axis=None) else minutes

    def _admit(self, row: Step) -> list[Step]:
        """The steps by which a row moves the record on: none for a repeat or a latecomer."""
        time = row[0]
        if pd.isna(time):
            self.misplaced.append(row)
            return []
        if self.newest is None:
            return self._accept(row)
        if time > self.newest:
            ahead = round((time - self.newest) / self._adapt(time - self.newest))
            self.before_jump, self.late = self.newest if ahead > ROWS_BEHIND else None, []
            return [GAP] * min(ahead - 1, LONGEST_GAP) + self._accept(row)
        # A file that is being rewritten shows old rows again, which is no sign of a new clock.
        if _mark(row) in self.seen:
            self.late = []
            return []
        if self.before_jump and self.before_jump < time <= self.before_jump + ROWS_BEHIND * self.step:
            self.before_jump = None  # The row before had a garbled time.
            return self._accept(row)
        self.late.append(row)
        if len(self.late) < ROWS_BEHIND:
            self.misplaced.append(row)
            return []
        late, self.late, self.before_jump = self.late, [], None
        if late[0][0] < self.newest:
            log.warning(
                "%s: its clock goes back from %s to %s, and is followed.", self.url, self.newest, late[0][0]
            )
        return [step for one in late for step in self._accept(one)]

    def _adapt(self, interval: pd.Timedelta) -> pd.Timedelta:
        """Follow a logger whose interval changes. Longer ones must be regular, or they are gaps."""
        self.intervals.append(interval)
        if self.raw or interval == self.step or len(self.intervals) < ROWS_BEHIND:
            return self.step
        lately, shortest = median(list(self.intervals)[-ROWS_BEHIND:]), min(self.intervals)
        regular = len(self.intervals) == self.intervals.maxlen and max(self.intervals) < 1.1 * shortest
        if lately <= self.step / 2 or (regular and shortest > 1.5 * self.step):
            self.step = lately
        elif lately == self.usual_step:
            self.step = self.usual_step
        return self.step

    def _accept(self, row: Step) -> list[Step]:
        self.newest = row[0]
        self.seen.append(_mark(row))
        return [row]


def _listed(rows: pd.DataFrame) -> list[Step]:
    return list(zip(rows.index, rows.to_numpy(float).tolist(), strict=True))


def _framed(steps: list[Step], rows: pd.DataFrame) -> pd.DataFrame:
    times = pd.DatetimeIndex([time for time, _ in steps], dtype=rows.index.dtype, name="time")
    return pd.DataFrame([winds for _, winds in steps], times, ["mean", "peak"], float)


def _mark(row: Step) -> tuple[int, str]:
    """What tells a row from others. As text, NaN equals itself."""
    return row[0].value, str(row[1])


def _present(rows: pd.DataFrame) -> pd.Timestamp:
    """The time that the last rows agree on, so that one garbled date does not count."""
    return rows.index[-3:].sort_values()[-min(len(rows), 2)]
