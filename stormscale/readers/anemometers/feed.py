"""A logger's file as steps of mean and peak wind: its recent past, and then whatever is added."""

import re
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
    """Only a file of plain lines can be followed. Unless it is `growing`, any table will do.

    `trouble` says why the end of the file is not understood, for as long as that is so.
    """

    def __init__(self, url: str, layout: TableLayout, *, growing: bool) -> None:
        self.layout, self.tail = layout, Tail(url)
        self.trouble, self.refused, cut = "", False, b""
        try:
            self.logger = open_logger(url, layout)
            self.header = storage.read_bytes(url, 0, self.logger.offset)
            self.tail.changed()
            lines = self._reread()
            if not growing:
                lines, cut = self._finish(lines)
            rows = self._parse(lines)
        except NotLinesError:
            if growing:
                raise
            self.logger = to_logger(table := read_table(url, layout))
            rows = self.logger.read(table)
        self.timeline = Timeline(url, self.logger.step, raw=self.logger.raw)
        self.history = self._from_file(rows)
        if cut and not self.logger.raw:
            self.timeline.set_aside(self.logger.parse(cut))  # A number that lacks digits is only too low.

    def news(self) -> pd.DataFrame | None:
        """The steps since the last call, or None if no line has come.

        Rows below a refused line may have other columns or units, so none is read until the file is replaced.
        """
        if not self.tail.changed():
            return None
        try:
            if self.logger.newest_first or self.tail.replaced():
                self._reopen()
                self.refused = False
                return self._from_file(self._parse(self._reread()))
            lines = b"" if self.refused else self.tail.read()
            return self.timeline.extend(self._parse(lines)) if lines else None
        except InputError as error:
            if self.tail.head(0).count(b"\n") > 1:  # With less, the logger has only begun a new file.
                self.trouble, self.refused = re.sub(r", line \d+", "", str(error)), True
            return None

    def _parse(self, lines: bytes) -> pd.DataFrame:
        rows, last = self.logger.parse(lines), lines.rstrip().rpartition(b"\n")[2]
        is_lost = (
            len(rows) < lines.count(b"\n")
            and not self.logger.newest_first
            and re.match(
                r"[^\w#]*\d", last.decode(self.logger.table.encoding, "replace")
            )  # No note or total.
            and self.logger.parse(last + b"\n").empty
        )
        self.trouble = f"The last row of {self.tail.url} cannot be read." if is_lost else ""
        return rows

    def _from_file(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows[::-1] if self.logger.newest_first else rows
        return self.timeline.from_file(rows if self.logger.raw else rows[-2 * HISTORY :])

    def _finish(self, lines: bytes) -> tuple[bytes, bytes]:
        """The lines, with a last one that lacks only its line break; and a last one that lacks more."""
        last = self.tail.unfinished
        if looks_whole(last, lines.rstrip().rpartition(b"\n")[2]):
            return lines + last + b"\n", b""
        if last.strip():
            self.logger.table.note_half_written()
        return lines, last and last + b"\n"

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
