"""A logger's file as steps of mean and peak wind: its recent past, and then whatever is added."""

from contextlib import suppress

import pandas as pd

from stormscale import storage
from stormscale.errors import InputError
from stormscale.readers.anemometers.records import NotLinesError, open_logger, to_logger
from stormscale.readers.anemometers.tail import Tail, looks_whole
from stormscale.readers.anemometers.timeline import HISTORY, Timeline
from stormscale.readers.tables.table import read_table
from stormscale.settings.inputs import TableLayout


class Feed:
    """Only a file of plain lines can be followed. Unless it is `growing`, any table will do."""

    def __init__(self, url: str, layout: TableLayout, *, growing: bool) -> None:
        self.layout, self.tail = layout, Tail(url)
        try:
            self.logger = open_logger(url, layout)
            self.header = storage.read_bytes(url, 0, self.logger.offset)
            self.tail.changed()
            lines = self._reread()
            rows = self.logger.parse(lines if growing else lines + self._unfinished(lines))
        except NotLinesError:
            if growing:
                raise
            self.logger = to_logger(table := read_table(url, layout))
            rows = self.logger.read(table)
        self.timeline = Timeline(url, self.logger.step, raw=self.logger.raw)
        self.history = self._from_file(rows)

    def news(self) -> pd.DataFrame | None:
        """The steps since the last call, or None if no line has come."""
        if not self.tail.changed():
            return None
        if self.logger.newest_first or self.tail.replaced():
            self._reopen()
            return self._from_file(self.logger.parse(self._reread()))
        return self.timeline.extend(self.logger.parse(lines)) if (lines := self.tail.read()) else None

    def _from_file(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows[::-1] if self.logger.newest_first else rows
        return self.timeline.from_file(rows if self.logger.raw else rows[-2 * HISTORY :])

    def _unfinished(self, lines: bytes) -> bytes:
        """A last line that lacks only its line break."""
        last = self.tail.unfinished
        if looks_whole(last, lines.rstrip().rpartition(b"\n")[2]):
            return last + b"\n"
        if last.strip():
            self.logger.table.note_half_written()
        return b""

    def _reread(self) -> bytes:
        self.tail.rewind(len(self.header))
        if self.logger.newest_first:
            return self.tail.head(len(self.header))
        lines = self.tail.read()
        return lines if self.logger.raw else b"".join(lines.splitlines(keepends=True)[-2 * HISTORY :])

    def _reopen(self) -> None:
        """Understand the file that has taken the old one's place. With no header, it has the old columns."""
        head = self.tail.head(0)
        if head and self.header and head.startswith(self.header):
            return
        with suppress(InputError):
            if self.logger.parse(head[: head.find(b"\n") + 1]).index.notna().any():
                self.header = b""
                return
        logger = open_logger(self.tail.url, self.layout)
        if (logger.raw, logger.utc) != (self.logger.raw, self.logger.utc):
            raise InputError(
                f"{self.tail.url} now has another kind of row or clock. Start the forecast again."
            )
        self.logger, self.header = logger, head[: logger.offset]
