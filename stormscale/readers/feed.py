"""A logger's file as regular steps of mean and peak wind: its recent past, and then whatever is added."""

import logging
from collections import deque

import numpy as np
import pandas as pd

from stormscale import storage
from stormscale.errors import InputError
from stormscale.pipeline.inputs import TableLayout
from stormscale.readers.anemometers import Logger, open_logger
from stormscale.readers.samples import GUST, MINUTE, to_minutes
from stormscale.readers.tail import Tail, looks_whole

log = logging.getLogger(__name__)

HISTORY = 2880  # Steps. A forecast has long forgotten anything older.
LONGEST_GAP = 500  # Steps. A longer one is shortened, so that a wrong date does not push out the history.
ROWS_BEHIND = 3  # So many rows in a row from before the newest mean that the clock was set back.
MOST_SAMPLES = 100_000
DAY = pd.Timedelta(days=1)


class Feed:
    """Each frame continues the last one step by step. A step that had no row is NaN, and its time NaT."""

    def __init__(self, url: str, layout: TableLayout) -> None:
        self.layout, self.logger, self.tail = layout, open_logger(url, layout), Tail(url)
        self.header = storage.read_bytes(url, 0, self.logger.offset)
        self.samples: pd.DataFrame | None = None
        self.newest: pd.Timestamp | None = None
        self.seen: deque[tuple[int, bytes]] = deque(maxlen=2 * HISTORY)
        self.behind = 0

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
        values = np.vstack([rows.to_numpy(float), [np.nan, np.nan]])
        taken: list[int] = []
        for row, time in enumerate(rows.index):
            if ahead := self._advance(time, values[row].tobytes()):
                taken += [-1] * min(ahead - 1, LONGEST_GAP) + [row]
        return pd.DataFrame(values[taken], rows.index.take(taken, fill_value=pd.NaT), rows.columns)

    def _advance(self, time: pd.Timestamp, winds: bytes) -> int:
        """By how many steps a row moves the record on; 0 for a repeat or a latecomer."""
        ahead = 1 if self.newest is None else round((time - self.newest) / self.logger.step)
        # A file that is being rewritten shows old rows again, which is no sign of a new clock.
        self.behind = self.behind + 1 if ahead < 0 and (time.value, winds) not in self.seen else 0
        if ahead <= 0 and self.behind < ROWS_BEHIND:
            return 0
        self.newest, self.behind = time, 0
        self.seen.append((time.value, winds))
        return abs(ahead)


def _present(rows: pd.DataFrame) -> pd.Timestamp:
    """The time that the last rows agree on, so that one garbled date does not count."""
    return rows.index[-3:].sort_values()[-min(len(rows), 2)]


def _last_lines(lines: bytes, count: int) -> bytes:
    return b"".join(lines.splitlines(keepends=True)[-count:])


def _kind(logger: Logger) -> tuple[bool, bool, pd.Timedelta]:
    return logger.raw, logger.utc, logger.step
