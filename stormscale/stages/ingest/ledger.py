"""What becomes of each storm: it is kept, converted, set aside or waited for."""

from collections import Counter
from collections.abc import Sequence

from stormscale.errors import InputError
from stormscale.readers.wrf.netcdf import UnfinishedError
from stormscale.readers.wrf.plan import Plan, make_plan
from stormscale.readers.wrf.scan import Rejected, Scan
from stormscale.readers.wrf.times import spell
from stormscale.settings.wrf import Wrf
from stormscale.stages.ingest.arrival import Arrival, Extent
from stormscale.stages.ingest.sorting import Sorting
from stormscale.stages.ingest.storms import (
    STAGE,
    Likeness,
    Source,
    Stored,
    convert_storm,
    misfits,
    sources_of,
    stored_sources,
)
from stormscale.stages.job import Step
from stormscale.workspace.results import Key, Result, fingerprint


class Ledger:
    """`recipe` stands for the settings and the stage's version in a key.

    `stores` starts with each storm's newest, so that a storm stays unless something better is made.
    """

    def __init__(
        self, settings: Wrf, *, recipe: str, sorting: Sorting, stored: Stored, arrival: Arrival
    ) -> None:
        self._settings, self._recipe, self._sorting, self._arrival = settings, recipe, sorting, arrival
        self._attempts = {attempt.key: attempt for attempt in stored.attempts}
        self._sound = [attempt for attempt in stored.attempts if self._is_sound(attempt)]
        self.stores = {store.key.name: store for store in self._sound}
        self.set_aside = {
            storm: "Its store was lost or damaged, and its wrfout files have gone. Restore them."
            for storm in stored.lost
            if storm not in sorting.scans and storm not in sorting.rejected
        }
        self.waiting: dict[str, str] = {}
        self.notices = list(sorting.notices)
        self._extents = {storm: Extent(*store.summary["extent"]) for storm, store in self.stores.items()}
        self._extents |= {storm: Extent.of(scans) for storm, scans in sorting.scans.items()}

    def _is_sound(self, attempt: Result) -> bool:
        """A store outlives its files, but not their turning out to be of another storm."""
        if "problem" in attempt.summary:
            return False
        absent = stored_sources(attempt) - Counter(sources_of(self._sorting.scans.get(attempt.key.name, ())))
        return not (absent and self._sorting.sources.issuperset(absent))

    def decide(self) -> list[Step]:
        """The conversions that are due."""
        for bad in self._sorting.strays:
            self._reject(bad.file.url, [bad])
        for storm, files in sorted(self._sorting.rejected.items()):
            self._reject(storm, files)
        sound = sorted(self._sorting.scans.keys() - self._sorting.rejected.keys())
        return [step for storm in sound if (step := self._consider(storm, self._sorting.scans[storm]))]

    def _reject(self, name: str, files: Sequence[Rejected]) -> None:
        lasting = [bad for bad in files if bad.fault != "unfinished" or not self._arrival.is_recent(bad.file)]
        first, *others = lasting or files
        more = f" Other files at fault: {len(others)}." if others else ""
        (self.set_aside if lasting else self.waiting)[name] = first.reason + more

    def _consider(self, storm: str, scans: Sequence[Scan]) -> Step | None:
        sources = sources_of(scans)
        key = Key(STAGE, storm, fingerprint(self._recipe, sources))
        if known := self._made_of_more(storm, sources) or self._attempts.get(key):
            self.enter(known)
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
            doubt := self._arrival.doubt(storm, scans, self._extents, is_first_run=not self._sound)
        ):
            self.waiting[storm] = doubt
        else:
            facts = {"sources": sources, "recipe": self._recipe, "extent": self._extents[storm]}
            return Step(key, convert_storm, (plan, self._settings.variables, facts))
        return None

    def _made_of_more(self, storm: str, sources: Sequence[Source]) -> Result | None:
        """The newest store that was made of these files and of others that have since gone."""
        present = Counter(sources)
        stores = (store for store in reversed(self._sound) if store.key.name == storm)
        return next((store for store in stores if present < stored_sources(store)), None)

    def enter(self, result: Result) -> None:
        if problem := result.summary.get("problem"):
            self.set_aside[result.key.name] = problem
        else:
            self.stores[result.key.name] = result

    def still_needed(self) -> list[Key]:
        """What pruning must spare: the stores, and the findings that keep bad files from being read again."""
        return [
            key
            for key, result in self._attempts.items()
            if result is self.stores.get(key.name)
            or result.summary.get("problem", "") == self.set_aside.get(key.name)
        ]

    def close(self) -> None:
        """Set aside the storms that are unlike the rest, and say which stores are not what was asked for."""
        likenesses = {storm: Likeness.of_store(store) for storm, store in self.stores.items()}
        for storm, reason in misfits(likenesses, mix_physics=self._settings.mix_physics).items():
            del self.stores[storm]
            self.set_aside.setdefault(storm, reason)
        for reasons in self.set_aside, self.waiting:
            for storm in reasons.keys() & self.stores.keys():
                reasons[storm] += " Its earlier store is still used."
        if old := [storm for storm, store in self.stores.items() if store.summary["recipe"] != self._recipe]:
            self.notices.append(
                f"Still as ingested under earlier settings, for want of files: {', '.join(old)}."
            )


def _would_lose_hours(earlier: Result, sources: Sequence[Source], plan: Plan) -> bool:
    then, now = (Counter(name for name, *_ in files) for files in (earlier.summary["sources"], sources))
    start, end, frames = (earlier.summary[name] for name in ("start", "end", "frames"))
    is_less = spell(plan.times[0]) > start or spell(plan.times[-1]) < end or len(plan.frames) < frames
    return is_less and bool(then - now)
