"""What becomes of each storm: it is kept, converted, set aside or waited for."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from stormscale.errors import InputError, about, listing
from stormscale.readers.wrf.netcdf import UnfinishedError
from stormscale.readers.wrf.plan import Plan, make_plan
from stormscale.readers.wrf.scan import Rejected, Scan
from stormscale.readers.wrf.times import spell
from stormscale.settings.wrf import Wrf
from stormscale.stages.ingest.arrival import Arrival, Extent
from stormscale.stages.ingest.sorting import Sorting
from stormscale.stages.ingest.storms import (
    STAGE,
    Configuration,
    Source,
    Stored,
    incompatible_storms,
    sources_of,
    stored_sources,
)
from stormscale.workspace.results import Key, Result, fingerprint

NAMED_REASONS = 10


class Conversion(NamedTuple):
    """A store that is due. `facts` go into its summary."""

    key: Key
    plan: Plan
    facts: dict[str, Any]


class Selection:
    """`recipe` stands for the settings and the stage's version in a key.

    `stores` starts with each storm's newest, so that a storm stays unless something better is made.
    `due` has the conversions that would do so.
    """

    def __init__(
        self, settings: Wrf, *, recipe: str, sorting: Sorting, stored: Stored, arrival: Arrival
    ) -> None:
        self._settings, self._recipe, self.sorting, self._arrival = settings, recipe, sorting, arrival
        self._attempts = {attempt.key: attempt for attempt in stored.attempts}
        self._sound = [attempt for attempt in stored.attempts if self._is_sound(attempt)]
        self.stores = {store.key.name: store for store in self._sound}
        self._damaged = [store.key for store in stored.damaged]
        self.set_aside = {
            storm: "Its store is damaged or lost, and its wrfout files have gone. Restore either."
            for storm in (*stored.lost, *(key.name for key in self._damaged))
            if storm not in sorting.scans and storm not in sorting.rejected
        }
        self.waiting: dict[str, str] = {}
        self.notices = list(sorting.notices)
        self._extents = {storm: Extent(*store.summary["extent"]) for storm, store in self.stores.items()}
        self._extents |= {storm: Extent.of(scans) for storm, scans in sorting.scans.items()}
        self.due = self._decide()

    def _is_sound(self, attempt: Result) -> bool:
        """A store outlives its files, but not their turning out to be of another storm."""
        if "problem" in attempt.summary:
            return False
        absent = stored_sources(attempt) - Counter(sources_of(self.sorting.scans.get(attempt.key.name, ())))
        return not (absent and self.sorting.sources.issuperset(absent))

    def _decide(self) -> dict[str, Conversion]:
        for bad in self.sorting.strays:
            self._reject(bad.file.url, [bad])
        for storm, files in sorted(self.sorting.rejected.items()):
            self._reject(storm, files)
        sound = sorted(self.sorting.scans.keys() - self.sorting.rejected.keys())
        return {storm: due for storm in sound if (due := self._consider(storm, self.sorting.scans[storm]))}

    def _reject(self, name: str, files: Sequence[Rejected]) -> None:
        lasting = [bad for bad in files if bad.fault != "unfinished" or not self._arrival.is_recent(bad.file)]
        first, *others = lasting or files
        more = f" Other files at fault: {len(others)}." if others else ""
        (self.set_aside if lasting else self.waiting)[name] = first.reason + more

    def _consider(self, storm: str, scans: Sequence[Scan]) -> Conversion | None:
        sources = sources_of(scans)
        key = Key(STAGE, storm, fingerprint(self._recipe, sources))
        if known := self._made_of_more(storm, sources) or self._attempts.get(key):
            self._use(known)
            return None
        is_recent = self._arrival.is_recent(*(scan.file for scan in scans))
        try:
            plan = make_plan(scans, self._settings.spin_up_hours)
        except InputError as error:
            may_grow = is_recent and isinstance(error, UnfinishedError)
            (self.waiting if may_grow else self.set_aside)[storm] = str(error)
            return None
        earlier = self.stores.get(storm)
        if earlier and _would_lose_hours(earlier, sources, plan):
            (self.waiting if is_recent else self.set_aside)[storm] = (
                "Some of its files are new while others have gone, so a new store would lack hours. "
                f"Restore them, or delete {earlier.url.rpartition('/')[0]} to start the storm afresh."
            )
        elif is_recent and (
            reason := self._arrival.reason_to_wait(storm, scans, self._extents, is_first_run=not self._sound)
        ):
            self.waiting[storm] = reason
        else:
            folders = sorted({scan.file.url.rpartition("/")[0] for scan in scans})
            facts = {
                "sources": sources,
                "folders": folders,
                "recipe": self._recipe,
                "extent": self._extents[storm],
            }
            return Conversion(key, plan, facts)
        return None

    def _made_of_more(self, storm: str, sources: Sequence[Source]) -> Result | None:
        """The newest store that was made of these files and of others that have since gone."""
        present = Counter(sources)
        stores = (store for store in reversed(self._sound) if store.key.name == storm)
        return next((store for store in stores if present < stored_sources(store)), None)

    def enter(self, made: Result) -> None:
        del self.due[made.key.name]
        self._use(made)

    def _use(self, result: Result) -> None:
        if problem := result.summary.get("problem"):
            self.set_aside[result.key.name] = problem
        else:
            self.stores[result.key.name] = result

    def still_needed(self) -> list[Key]:
        """What pruning must spare: the stores, and the findings that keep bad files from being read again."""
        return self._damaged + [
            key
            for key, result in self._attempts.items()
            if result is self.stores.get(key.name)
            or result.summary.get("problem", "") == self.set_aside.get(key.name)
        ]

    def close(self) -> None:
        """Set aside the storms that are unlike the rest, and say which stores are not what was asked for."""
        storms = {storm: Configuration.of_store(store) for storm, store in self.stores.items()}
        storms |= {storm: Configuration.of_plan(due.plan) for storm, due in self.due.items()}
        for storm, reason in incompatible_storms(storms, mix_physics=self._settings.mix_physics).items():
            self.stores.pop(storm, None)
            self.due.pop(storm, None)
            self.set_aside.setdefault(storm, reason)
        for reasons in self.set_aside, self.waiting:
            for storm in reasons.keys() & self.stores.keys():
                reasons[storm] += " Its earlier store is still used."
        old = [storm for storm, store in self.stores.items() if store.summary["recipe"] != self._recipe]
        if old := [storm for storm in old if storm not in self.due]:
            self.notices.append(
                "Still as ingested by an earlier version or under earlier settings, "
                f"for want of files: {listing(old)}."
            )

    def why_empty(self) -> str:
        sources = ", ".join(self._settings.files)
        reasons = [about(*entry) for entry in (self.set_aside | self.waiting).items()] + self.notices
        if not reasons:
            return f"{sources}: no file matches. Correct files under [wrf]."
        more = [f"… and {len(reasons) - NAMED_REASONS} more."] * (len(reasons) > NAMED_REASONS)
        return "\n  ".join([f"No storm can be ingested from {sources}.", *reasons[:NAMED_REASONS], *more])


def _would_lose_hours(earlier: Result, sources: Sequence[Source], plan: Plan) -> bool:
    then, now = (Counter(name for name, *_ in files) for files in (earlier.summary["sources"], sources))
    start, end, frames = (earlier.summary[name] for name in ("start", "end", "frames"))
    is_less = spell(plan.times[0]) > start or spell(plan.times[-1]) < end or len(plan.frames) < frames
    return is_less and bool(then - now)
