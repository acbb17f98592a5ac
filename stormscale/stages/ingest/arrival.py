"""Whether a storm's files are all there. Only time can tell a stalled upload from a run that is short."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stormscale import storage
from stormscale.readers.wrf.plan import describe_gaps, gaps
from stormscale.readers.wrf.scan import Scan
from stormscale.readers.wrf.times import HOUR, spell
from stormscale.storage import File

BRAND_NEW_SECONDS, WATCH_SECONDS = 5.0, 1.0
SHORT = 0.8  # Of the usual span, where storms differ in length.
AFTER_PASSAGE = 6 * HOUR


class Extent(NamedTuple):
    seconds: int
    files: int

    @staticmethod
    def of(scans: Sequence[Scan]) -> Extent:
        times = [time for scan in scans for time in scan.times]
        return Extent(max(times) - min(times), len(scans))


def list_archive(sources: Sequence[str]) -> tuple[list[File], set[File]]:
    """The files, and those that came or changed before a second look, which is taken if any is brand new."""
    files = storage.list_files(sources, required=False)
    if not any(abs(time.time() - file.modified) < BRAND_NEW_SECONDS for file in files):
        return files, set()
    time.sleep(WATCH_SECONDS)
    later = storage.list_files(sources, required=False)
    return later, set(later) - set(files)


class Arrival:
    """`passages` says when each storm is nearest to the domain."""

    def __init__(
        self, settle_minutes: float, files: Sequence[File], changing: set[File], passages: Mapping[str, int]
    ) -> None:
        self._minutes, self._changing, self._passages = settle_minutes, changing, passages
        self._settled = time.time() - 60 * settle_minutes
        self._is_all_recent = all(map(self.is_recent, files))

    def is_recent(self, *files: File) -> bool:
        return self._minutes > 0 and any(file.modified > self._settled for file in files)

    def reason_to_wait(
        self, storm: str, scans: Sequence[Scan], extents: Mapping[str, Extent], *, is_first_run: bool
    ) -> str | None:
        """Why more is likely to come of a storm that has recent files."""
        for scan in scans:
            if scan.file in self._changing or (scan.growing and self.is_recent(scan.file)):
                return f"{scan.file.url} is still arriving."
        patience = f"If no more come, it is ingested {self._minutes:g} minutes after its last file."
        if missing := _missing(scans):
            return f"{describe_gaps(missing)} {patience}"
        # A fresh copy of an archive is taken as it is, but for a run that ends before its storm has passed.
        end = max(scan.times[-1] for scan in scans)
        if is_first_run and self._is_all_recent and end >= self._passages[storm] + AFTER_PASSAGE:
            return None
        others = [extent for name, extent in extents.items() if name != storm]
        if usual := _usual_if_short(extents[storm], others):
            hours = f"after {extents[storm].seconds / HOUR:g} hours where {usual.seconds / HOUR:g} are usual"
            return f"Its files end at {spell(end)}, {hours}. {patience}"
        return None


def _missing(scans: Sequence[Scan]) -> list[tuple[int, int]]:
    """Gaps within a cycle, even where another covers them, or else between cycles."""
    cycles: dict[int | None, set[int]] = defaultdict(set)
    for scan in scans:
        cycles[scan.setup.cycle].update(scan.times)
    within = [gap for times in cycles.values() for gap in gaps(sorted(times))]
    return within or gaps(sorted(set().union(*cycles.values())))


def _usual_if_short(extent: Extent, others: Sequence[Extent]) -> Extent | None:
    """Where most storms are equally long, any shortfall counts."""
    if not others:
        return None
    usual = sorted(others)[(len(others) - 1) // 2]
    share = 1 if others.count(usual) > max(len(others) / 2, 1) else SHORT
    return usual if extent.files < usual.files and extent.seconds < share * usual.seconds else None
