"""A logger's file as regular steps of mean and peak wind: its recent past, and then whatever is added."""

import logging
from collections import deque

import numpy as np
import pandas as pd

from stormscale import storage
from stormscale.errors import InputError
from stormscale.readers.anemometers.records import Logger, open_logger
from stormscale.readers.anemometers.samples import GUST, MINUTE, to_minutes
from stormscale.readers.anemometers.tail import Tail, looks_whole
from stormscale.settings.inputs import TableLayout

log = logging.getLogger(__name__)

HISTORY = 2880  # Steps. A forecast has long forgotten anything older.
LONGEST_GAP = 500  # Steps. A longer one is shortened, so that a wrong date does not push out the history.
ROWS_BEHIND = 3  # So many rows in a row from before the newest mean that the clock was set back.
MOST_SAMPLES = 100_000
DAY = pd.Timedelta(days=1)

# A time, and its mean and peak.
Step = tuple[pd.Timestamp, list[float]]
GAP: Step = pd.NaT, [np.nan, np.nan]


class Feed:
    """Each frame continues the last one step by step. A step that had no row is NaN, and its time NaT."""

    def __init__(self, url: str, layout: TableLayout) -> None:
        self.layout, self.logger, self.tail = layout, open_logger(url, layout), Tail(url)
        self.header = storage.read_bytes(url, 0, self.logger.offset)
        self.samples: pd.DataFrame | None = None
        self.newest: pd.Timestamp | None = None
        self.before_jump: pd.Timestamp | None = None
        self.seen: deque[tuple[int, str]] = deque(maxlen=2 * HISTORY)
        self.late: list[Step] = []

    def history(self, *, growing: bool) -> pd.DataFrame:
        """The last `HISTORY` steps. Unless the file is `growing`, its last line needs no line break."""
        self.tail.changed()
        lines = self._reread()
        if (last := self.tail.unfinished).strip() and not growing:
            if looks_whole(last, lines.rstrip().rpartition(b"\n")[2]):
                lines += last + b"\n"
            else:
                log.warning("%s: its last line is left out, since it looks half-written.", self.tail.url)
        return self._steps(self._in_order(lines))[-HISTORY:]

    def news(self) -> pd.DataFrame | None:
        """The steps since the last call, if any."""
        if not self.tail.changed():
            return None
        if self.logger.newest_first or self.tail.replaced():
            self._reopen()
            return self._steps(self._in_order(self._reread()))
        return self._steps(self.logger.parse(lines)) if (lines := self.tail.read()) else None

    def _reread(self) -> bytes:
        self.tail.rewind(len(self.header))
        lines = self.tail.head(len(self.header)) if self.logger.newest_first else self.tail.read()
        return lines if self.logger.raw or self.logger.newest_first else _last_lines(lines, 2 * HISTORY)

    def _reopen(self) -> None:
        """Understand the file that has taken the old one's place. With no header, it has the old columns."""
        head = self.tail.head(0)
        if head and self.header and head.startswith(self.header):
            return
        if len(self.logger.parse(head[: head.find(b"\n") + 1])):
            self.header = b""
            return
        logger = open_logger(self.tail.url, self.layout)
        if _kind(logger) != _kind(self.logger):
            raise InputError(f"{self.tail.url} now has another time step or clock. Start the forecast again.")
        self.logger, self.header = logger, head[: logger.offset]

    def _in_order(self, lines: bytes) -> pd.DataFrame:
        """The rows by time, without a lone one that is dated far ahead."""
        rows = self.logger.parse(lines).sort_index(kind="stable")
        return rows if rows.empty else rows[rows.index < _present(rows) + max(DAY, 3 * self.logger.step)]

    def _minutes(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The minutes that these samples finish. The rest wait, with the 3 s that the next gust may span."""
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
        return minutes

    def _steps(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = self._minutes(rows) if self.logger.raw else rows
        if self.newest in rows.index:  # A new file may repeat the end of the old one.
            rows = rows[rows.index >= self.newest]
        steps = [
            step
            for row in zip(rows.index, rows.to_numpy(float).tolist(), strict=True)
            for step in self._admit(row)
        ]
        times = pd.DatetimeIndex([time for time, _ in steps], dtype=rows.index.dtype, name=rows.index.name)
        return pd.DataFrame([winds for _, winds in steps], times, rows.columns, float)

    def _admit(self, row: Step) -> list[Step]:
        """The steps by which a row moves the record on: none for a repeat or a latecomer."""
        time = row[0]
        ahead = self._steps_between(self.newest, time)
        if ahead > 0:
            self.before_jump, self.late = self.newest if ahead > ROWS_BEHIND else None, []
            return self._accept(row, ahead)
        # A file that is being rewritten shows old rows again, which is no sign of a new clock.
        if ahead == 0 or _mark(row) in self.seen:
            self.late = []
            return []
        if self.before_jump and 0 < self._steps_between(self.before_jump, time) <= ROWS_BEHIND:
            self.before_jump = None  # The row before had a garbled time.
            return self._accept(row, 1)
        self.late.append(row)
        if len(self.late) < ROWS_BEHIND:
            return []
        late, self.late, self.before_jump = self.late, [], None
        return [
            step for one in late for step in self._accept(one, abs(self._steps_between(self.newest, one[0])))
        ]

    def _accept(self, row: Step, ahead: int) -> list[Step]:
        self.newest = row[0]
        self.seen.append(_mark(row))
        return [GAP] * min(ahead - 1, LONGEST_GAP) + [row]

    def _steps_between(self, start: pd.Timestamp | None, end: pd.Timestamp) -> int:
        return 1 if start is None else round((end - start) / self.logger.step)


def _mark(row: Step) -> tuple[int, str]:
    """What tells a row from others. As text, NaN equals itself."""
    return row[0].value, str(row[1])


def _present(rows: pd.DataFrame) -> pd.Timestamp:
    """The time that the last rows agree on, so that one garbled date does not count."""
    return rows.index[-3:].sort_values()[-min(len(rows), 2)]


def _last_lines(lines: bytes, count: int) -> bytes:
    return b"".join(lines.splitlines(keepends=True)[-count:])


def _kind(logger: Logger) -> tuple[bool, bool, pd.Timedelta]:
    return logger.raw, logger.utc, logger.step
