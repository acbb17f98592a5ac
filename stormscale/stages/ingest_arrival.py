"""Whether a storm's files are all there. Only time can tell an upload in progress from a run that is just short."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low

from stormscale import storage
from stormscale.readers.wrf.plan import Plan, describe_gaps, gaps
from stormscale.readers.wrf.scan import Scan
from stormscale.readers.wrf.times import HOUR, spell
from stormscale.storage import File

WATCH_SECONDS = 1.0
SHORT = 0.8  # Of the usual storm's span.
AFTER_PASSAGE = 6 * HOUR


def list_archive(sources: Sequence[str]) -> tuple[list[File], set[File]]:
    """The files, and those of them that came or changed during a second look, taken if any is brand new."""
    files = storage.list_files(sources, required=False)
    if not any(abs(time.time() - file.modified) < 5 * WATCH_SECONDS for file in files):
        return files, set()
    time.sleep(WATCH_SECONDS)
    later = storage.list_files(sources, required=False)
    return later, set(later) - set(files)


@dataclass(frozen=True)
class Arrival:
    """`spans` are the seconds that each storm covers. An `established` archive has older storms than the newest."""

    settled_before: float
    changing: set[File]
    spans: Mapping[str, int]
    passages: Mapping[str, int]
    established: bool

    def is_recent(self, files: Iterable[File]) -> bool:
        return any(file.modified > self.settled_before for file in files)

    def doubt(self, storm: str, scans: Sequence[Scan], plan: Plan) -> str | None:
        """Why more files are likely to come."""
        if not self.is_recent(scan.file for scan in scans):
            return None
        for scan in scans:
            if scan.file in self.changing or (scan.growing and self.is_recent([scan.file])):
                return f"{scan.file.url} is still arriving."
        if missing := gaps(plan.times):
            return describe_gaps(missing)
        span = self.spans[storm]
        usual = median_low([seconds for other, seconds in self.spans.items() if other != storm] or [0])
        if span < SHORT * usual and (
            self.established or plan.times[-1] < self.passages[storm] + AFTER_PASSAGE
        ):
            return f"Its files end at {spell(plan.times[-1])}, after {span / HOUR:g} hours, where {usual / HOUR:g} are usual."
        return None
