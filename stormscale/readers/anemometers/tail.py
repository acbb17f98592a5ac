"""The whole lines that a growing file gains."""

import re
import time

from stormscale import storage

MOST_BYTES = 8_000_000
MARK_BYTES = 512


class Tail:
    """Follows a file by name, from at most `MOST_BYTES` before its end.

    The file is not held open, which on Windows would keep its logger from rotating it. It counts as
    replaced when the bytes last read are no longer where they were, however it was rotated or rewritten.
    """

    def __init__(self, url: str) -> None:
        self.url, self.position, self.mark = url, 0, b""
        self.size, self.stamp, self.modified = 0, "", time.time()
        self.unfinished = b""

    def changed(self) -> bool:
        """Look at the file, and say whether it differs from the last time. Between two files, it does not."""
        files = storage.list_files([self.url], required=False)
        if not files or (files[0].size, files[0].stamp) == (self.size, self.stamp):
            return False
        _, self.size, self.stamp, self.modified = files[0]
        return True

    def replaced(self) -> bool:
        return self._bytes(self.position - len(self.mark), self.position) != self.mark

    def rewind(self, offset: int) -> None:
        self.position, self.mark = offset, self._bytes(max(offset - MARK_BYTES, 0), offset)

    def read(self) -> bytes:
        """The lines that have been ended since the last call. What follows them is kept as `unfinished`."""
        start = max(self.position, self.size - MOST_BYTES)
        content = self._bytes(start, self.size)
        end = content.rfind(b"\n") + 1
        lines = content[content.find(b"\n") + 1 if start > self.position else 0 : end]
        before = self.mark if start == self.position else b""
        self.mark = (before + content[:end])[-MARK_BYTES:]
        self.position, self.unfinished = start + end, content[end:]
        return lines

    def head(self, offset: int) -> bytes:
        """The first lines, for a file that puts its newest there."""
        content = self._bytes(offset, min(self.size, offset + MOST_BYTES))
        return content[: content.rfind(b"\n") + 1]

    def _bytes(self, start: int, end: int) -> bytes:
        return storage.read_bytes(self.url, start, end) if start < end <= self.size else b""


def looks_whole(line: bytes, previous: bytes) -> bool:
    """Whether a last line lacks only its line break: it has the form of the one before, to the last digit."""
    forms = [re.sub(rb"-?\d+(?=\D)|\s", b"", text.strip()) for text in (line, previous)]
    ours, theirs = (re.sub(rb"\d", b"0", form) for form in forms)
    return ours.startswith(theirs)
