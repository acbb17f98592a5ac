"""Which frame stands for each time, among restarts and overlapping cycles."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from stormscale.errors import InputError
from stormscale.geo.grid import Grid
from stormscale.readers.wrf.fields import BUCKETS
from stormscale.readers.wrf.netcdf import UnfinishedError
from stormscale.readers.wrf.scan import Scan
from stormscale.readers.wrf.times import HOUR, spell

DEFAULT_SPIN_UP = 6 * HOUR


class Frame(NamedTuple):
    """One time in one file. Times are Unix seconds."""

    time: int
    cycle: int
    scan: Scan
    position: int

    @property
    def grid(self) -> Grid:
        return self.scan.grids[self.position]

    @property
    def lead(self) -> int:
        return self.time - self.cycle


@dataclass(frozen=True)
class Plan:
    """The frames of one store, in order of time.

    `before` holds the frame one step before each in its own cycle, if there is one, to difference rain.
    `twins` are frames that repeat a chosen one and must equal it. `fields` are those that all files have.
    `grid` is that of the first frame, and of all unless the nest is `moving`.
    """

    frames: list[Frame]
    before: list[Frame | None]
    twins: list[tuple[Frame, Frame]]
    fields: frozenset[str]
    grid: Grid
    moving: bool
    notices: list[str]

    @property
    def times(self) -> list[int]:
        return [frame.time for frame in self.frames]

    def __getitem__(self, part: slice) -> Plan:
        """All that it takes to read some of the frames."""
        return replace(self, frames=self.frames[part], before=self.before[part], twins=[])


Cycles = dict[int, dict[int, list[Frame]]]


def make_plan(scans: Sequence[Scan], spin_up_hours: float | None) -> Plan:
    """For each time, the frame with the shortest lead past spin-up."""
    _check_alike(scans)
    cycles, notices = _by_cycle(scans), []
    moving = _is_moving(cycles)
    spin_up = _default_spin_up(cycles) if spin_up_hours is None else spin_up_hours * HOUR
    offered = [copies[0] for cycle in cycles.values() for copies in cycle.values()]
    spun = [frame for frame in offered if frame.lead >= spin_up and frame.position not in frame.scan.calm]
    if not spun:
        longest = max(frame.lead for frame in offered)
        raise UnfinishedError(
            f"{scans[0].file.url}: no frame has wind past the {spin_up / HOUR:g} hours of spin-up; the "
            f"longest lead is {longest / HOUR:g} hours. Add later files, or shorten the spin-up."
        )
    frames = sorted({frame.time: frame for frame in spun}.values(), key=lambda frame: frame.time)
    unspun = sum(frame.lead < spin_up for frame in offered)
    dropped = {
        f"of spin-up, with a lead under {spin_up / HOUR:g} h": unspun,
        "from before WRF had worked out any wind": len(offered) - len(spun) - unspun,
        "for which a later cycle has a shorter lead": len(spun) - len(frames),
        "that a restart or a copy repeats": sum(len(scan.times) for scan in scans) - len(offered),
    }
    notices += [
        f"Left out {count} frame{'s' * (count > 1)} {why}." for why, count in dropped.items() if count
    ]
    fields = frozenset.intersection(*(frozenset(scan.setup.fields) for scan in scans))
    notices += _remarks(scans, frames, fields, moving=moving)
    earlier = {cycle: _steps_back(by_time) for cycle, by_time in cycles.items()}
    twins = [
        (frame, copy)
        for frame in frames
        for copy in cycles[frame.cycle][frame.time][1:]
        if copy.scan.setup.restart == frame.scan.setup.restart
    ]
    before = [earlier[frame.cycle].get(frame.time) for frame in frames]
    return Plan(frames, before, twins, fields, frames[0].grid, moving, notices)


def physics_differences(first: Mapping[str, int], second: Mapping[str, int]) -> str:
    """The options that both runs state, and state differently."""
    return ", ".join(
        f"{name} {value} and {second[name]}"
        for name, value in first.items()
        if second.get(name, value) != value
    )


def _check_alike(scans: Sequence[Scan]) -> None:
    first = scans[0]
    domains = sorted(f"d{domain:02}" for domain in {scan.setup.domain for scan in scans} if domain)
    if len(domains) > 1:
        raise InputError(
            f"{first.file.url} and the files with it are of several domains ({', '.join(domains)}). "
            "Choose one with --domain, or with domain under [wrf]."
        )
    for scan in scans:
        if scan.grids[0].mesh != first.grids[0].mesh:
            raise _apart(first, scan, "are on different grids")
        if scan.setup.physics != first.setup.physics and (
            options := physics_differences(dict(first.setup.physics), dict(scan.setup.physics))
        ):
            raise _apart(first, scan, f"have different physics ({options})")


def _apart(first: Scan, second: Scan, cause: str) -> InputError:
    return InputError(
        f"{first.file.url} and {second.file.url} {cause}: they are several simulations. Keep them apart."
    )


def _by_cycle(scans: Sequence[Scan]) -> Cycles:
    """Frames by cycle and by time, both ascending. The copy to use comes first."""
    earliest = min(min(scan.times) for scan in scans)
    late = _late_starts(scans)
    frames = [
        Frame(time, late.get(scan.setup.cycle) or scan.setup.cycle or earliest, scan, position)
        for scan in scans
        for position, time in enumerate(scan.times)
    ]
    cycles: Cycles = defaultdict(lambda: defaultdict(list))
    for frame in sorted(frames, key=_precedence):
        cycles[frame.cycle][frame.time].append(frame)
    return cycles


def _late_starts(scans: Sequence[Scan]) -> dict[int | None, int]:
    """When a nest began, by the start of its parent's run. Its spin-up counts from then."""
    firsts = {scan.setup.cycle: scan for scan in sorted(scans, key=lambda scan: -min(scan.times))}
    return {
        cycle: scan.setup.restart
        for cycle, scan in firsts.items()
        if scan.cold_start and scan.setup.domain != 1 and scan.setup.restart == min(scan.times)
    }


def _precedence(frame: Frame) -> tuple[int, int, bool, int]:
    """The latest restart counts, as the run went on from it, but not its first frame, which lacks fields."""
    restart = frame.scan.setup.restart or 0
    return frame.cycle, frame.time, frame.time == restart, -restart


def _is_moving(cycles: Cycles) -> bool:
    """A nest moves within a cycle. Cycles that each stand still must do so in one place."""
    runs = [[copies[0] for copies in cycle.values()] for cycle in cycles.values()]
    if any(not run[0].grid.matches(grid) for run in runs for grid in {frame.grid for frame in run}):
        return True
    for run in runs:
        if not run[0].grid.matches(runs[0][0].grid):
            raise _apart(runs[0][0].scan, run[0].scan, "are on different grids")
    return False


def _default_spin_up(cycles: Cycles) -> int:
    """None for one run. Where cycles overlap, six hours, or as many as the overlap can spare."""
    spare = [
        max(earlier) - start + step(earlier)
        for (_, earlier), (start, _) in pairwise(cycles.items())
        if max(earlier) >= start
    ]
    return min(DEFAULT_SPIN_UP, max(spare, default=0))


def step(times: Iterable[int]) -> int:
    """The usual interval between ascending times."""
    intervals = sorted(later - earlier for earlier, later in pairwise(times))
    return intervals[(len(intervals) - 1) // 2] if intervals else HOUR


def gaps(times: Sequence[int]) -> list[tuple[int, int]]:
    """The pairs of ascending times between which frames are missing."""
    longest = 1.5 * step(times)
    return [(earlier, later) for earlier, later in pairwise(times) if later - earlier > longest]


def describe_gaps(missing: Sequence[tuple[int, int]]) -> str:
    more = f", and in {len(missing) - 1} more places" if missing[1:] else ""
    return f"Frames are missing between {spell(missing[0][0])} and {spell(missing[0][1])}{more}."


def _steps_back(by_time: dict[int, list[Frame]]) -> dict[int, Frame]:
    missing = set(gaps(list(by_time)))
    return {
        later: by_time[earlier][0] for earlier, later in pairwise(by_time) if (earlier, later) not in missing
    }


def _remarks(
    scans: Sequence[Scan], frames: Sequence[Frame], fields: frozenset[str], *, moving: bool
) -> Iterator[str]:
    if (cycles := len({frame.cycle for frame in frames})) > 1:
        yield f"The frames come from {cycles} runs with different starts, taken as forecast cycles."
    if moving:
        yield "The nest moves, so lat and lon change with time."
    if partial := sorted({name for scan in scans for name in scan.setup.fields} - fields):
        yield f"Left out {', '.join(partial)}, which only some files have."
    uncounted = [counter for name, counter in BUCKETS.items() if name in fields and counter not in fields]
    if uncounted and (bucket_mm := max(scan.setup.bucket_mm for scan in scans)):
        yield (
            f"BUCKET_MM is {bucket_mm:g} and the files lack {' and '.join(uncounted)}, so a drop in rain "
            f"is taken as one full bucket. Over {bucket_mm:g} mm between two frames would come out too low."
        )
    if not all(scan.setup.cycle for scan in scans):
        yield "Some files do not say when their run began, so leads count from the first frame."
    if missing := gaps([frame.time for frame in frames]):
        yield describe_gaps(missing)
