"""Read a study as `run` would, but store nothing, and go on past each problem."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from stormscale import storage
from stormscale.cluster.cluster import Cluster
from stormscale.cluster.graphs import open_scheduler
from stormscale.errors import DamagedError, InputError, about, listing
from stormscale.features.cases import Domain
from stormscale.features.diagnosis import diagnose
from stormscale.features.splits import shortage, split_storms
from stormscale.features.summaries import characteristics, station_coverage
from stormscale.geo.grid import Grid
from stormscale.readers.anemometers.records import Record, read_records
from stormscale.readers.stations.observations import combine, read_reports
from stormscale.readers.tables.series import describe_dropped
from stormscale.settings.benchmark import Benchmark
from stormscale.settings.inputs import Storms
from stormscale.settings.pipeline import Pipeline
from stormscale.stages.benchmark.records import split_record
from stormscale.stages.conversion import to_dataset
from stormscale.stages.estimate import estimate
from stormscale.stages.features.storms import make_domain, storm_features
from stormscale.stages.ingest.overview import shared_notices
from stormscale.stages.ingest.selection import Selection
from stormscale.stages.ingest.stage import select_storms
from stormscale.stages.ingest.storms import frame_times
from stormscale.stages.inputs import sections as inputs
from stormscale.surrogate.places import find_points
from stormscale.workspace.cases import STORE
from stormscale.workspace.results import Results
from stormscale.workspace.stores import in_blocks, open_store
from stormscale.workspace.wrf_files import load_wrf_files


@dataclass
class Findings:
    """What a run would use. `problems` would stop it or spoil its results, and `notices` would not."""

    storms: pd.DataFrame = field(default_factory=pd.DataFrame)
    stations: pd.DataFrame = field(default_factory=pd.DataFrame)
    records: pd.DataFrame = field(default_factory=pd.DataFrame)
    facts: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except (InputError, DamagedError) as error:
            self.problems.append(str(error))


class _Run(NamedTuple):
    """A storm's lazy fields, from its store or from the files of which one would be made."""

    fields: xr.Dataset
    times: NDArray[np.int64]
    grid: Grid


def check_study(pipeline: Pipeline) -> Findings:
    findings = Findings()
    tracks, runs = _runs(pipeline, findings)
    stations, reports = _reports(pipeline, findings)
    if runs:
        with findings.noting():
            _features(pipeline, tracks, runs, stations, reports, findings)
    if pipeline.benchmark:
        _records(pipeline.benchmark, findings)
    return findings


def _features(
    pipeline: Pipeline,
    tracks: pd.DataFrame,
    runs: Mapping[str, _Run],
    stations: pd.DataFrame | None,
    reports: pd.DataFrame | None,
    findings: Findings,
) -> None:
    assert pipeline.storms
    first = runs[min(runs)]
    domain, notices = make_domain(
        first.grid, first.fields, inputs.study_stations(None)[1] if stations is None else stations
    )
    findings.notices += notices
    for point in pipeline.surrogate.points if pipeline.surrogate and stations is not None else ():
        with findings.noting():
            find_points(domain.stations, [point])
    if pairs := _storms(pipeline.storms, tracks, runs, domain, reports, findings):
        _stations(pd.concat(pairs, ignore_index=True), domain.stations, reports, findings)
        if pipeline.surrogate and (reason := shortage(dict(findings.storms[["storm", "split"]].values))):
            findings.problems.append(reason)
        with findings.noting():
            fields = sum("time" in field.dims for field in first.fields.values())
            findings.facts["A first run"] = estimate(
                pipeline.surrogate, findings.storms, first.grid.shape, fields
            )


def _runs(pipeline: Pipeline, findings: Findings) -> tuple[pd.DataFrame, dict[str, _Run]]:
    """The tracks, and each storm's run. Without tracks, the archive can only be listed."""
    tracks = candidates = None
    if not (pipeline.storms and pipeline.wrf):
        return tracks, {}
    with findings.noting():
        tracks = inputs.study_tracks(pipeline.storms)
        agency = tracks["agency"].iloc[0] or "no stated agency"
        findings.facts["Tracks"] = f"{tracks['storm'].nunique()} storms, by {agency}"
        listed, untracked = inputs.listed_storms(pipeline.storms, tracks)
        findings.problems += untracked
        candidates = inputs.to_candidates(tracks, listed)
    with findings.noting():
        if candidates is None:
            storage.list_files(pipeline.wrf.files)
            return tracks, {}
        storage.check_access(pipeline.workspace)
        results, known = Results(f"{pipeline.workspace}/results"), load_wrf_files(pipeline.workspace)
        selection, _ = select_storms(pipeline.wrf, candidates, results, Cluster(), known)
        return tracks, _open_runs(selection, pipeline.wrf.variables, findings)
    return tracks, {}


def _open_runs(selection: Selection, variables: Sequence[str], findings: Findings) -> dict[str, _Run]:
    selection.close()
    rejected = selection.sorting.rejected | {bad.file.url: [bad] for bad in selection.sorting.strays}
    findings.problems += [about(name, bad.reason) for name, files in rejected.items() for bad in files]
    findings.problems += [about(*entry) for entry in selection.set_aside.items() if entry[0] not in rejected]
    if not (selection.stores or selection.due or selection.set_aside or rejected):
        raise InputError(selection.why_empty())
    findings.notices += selection.notices
    findings.notices += [
        f"Waiting for {about(*entry)}" for entry in selection.waiting.items() if entry[0] not in rejected
    ]
    runs, notices = {}, {}
    for storm in sorted(selection.stores.keys() | selection.due.keys()):
        with findings.noting():
            if storm in selection.due:
                plan = selection.due[storm].plan
                runs[storm] = _Run(to_dataset(plan, variables), np.array(plan.times), plan.grid)
                notices[storm] = plan.notices
            else:
                store = selection.stores[storm]
                grid = Grid.from_json(store.summary["grid"])
                runs[storm] = _Run(in_blocks(open_store(store / STORE)), frame_times(store), grid)
                notices[storm] = store.summary["notices"]
    findings.notices += shared_notices(notices)
    return runs


def _reports(pipeline: Pipeline, findings: Findings) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """The stations to use and the reports. The files' own problems show even if the stations are unknown."""
    known, used, parts = inputs.study_stations(None)[0], None, []
    with findings.noting():
        known, used = inputs.study_stations(pipeline.stations)
    for section in pipeline.observations:
        with findings.noting():
            for url, _ in inputs.observation_files([section]):
                with findings.noting():
                    parts.append(read_reports(url, section, known))
    if used is None or not parts:
        return used, None
    reports = combine(parts)
    findings.notices += inputs.report_notices(reports)
    return used, reports.frame


def _storms(
    settings: Storms,
    tracks: pd.DataFrame,
    runs: Mapping[str, _Run],
    domain: Domain,
    reports: pd.DataFrame | None,
    findings: Findings,
) -> list[pd.DataFrame]:
    """Describe the storms, and return each one's hours at the stations."""
    described, pairs, grid, fixes = {}, [], runs[min(runs)].grid, dict(list(tracks.groupby("storm")))
    with open_scheduler(Cluster()) as scheduler:
        for storm, run in runs.items():
            with findings.noting():
                found = storm_features(
                    scheduler, storm, run.fields, run.times, grid, domain, fixes.get(storm), reports
                )
                pairs.append(found.pairs)
                described[storm] = characteristics(found.drivers)
                findings.notices += found.notices
    splits, notices = split_storms(
        {storm: (row["start"], row["end"]) for storm, row in described.items()}, settings
    )
    findings.notices += notices
    findings.storms = pd.DataFrame(
        {"storm": storm, "split": split} | described[storm] for storm, split in splits.items()
    )
    findings.facts["Grid"] = f"{grid.shape[1]} × {grid.shape[0]} cells of {grid.spacing_m / 1000:.3g} km"
    shared = set.intersection(*({*map(str, run.fields)} for run in runs.values()))
    findings.facts["WRF variables"] = ", ".join(sorted(shared))
    return pairs


def _stations(
    pairs: pd.DataFrame, stations: pd.DataFrame, reports: pd.DataFrame | None, findings: Findings
) -> None:
    findings.stations = station_coverage(pairs, stations)
    findings.problems += diagnose(pairs)
    silent = findings.stations["name"][findings.stations["storms"] == 0]
    if reports is not None and len(silent) == len(stations):
        findings.problems.append(inputs.NO_REPORTS)
    elif reports is not None and len(silent):
        findings.notices.append(f"No report during any run: {listing(silent)}.")


def _records(settings: Benchmark, findings: Findings) -> None:
    rows = []
    for source in settings.records:
        with findings.noting():
            for file in storage.list_files([source]):
                with findings.noting():
                    rows += [_record(one, settings, findings) for one in read_records(file.url, settings)]
    findings.records = pd.DataFrame(rows)


def _record(record: Record, settings: Benchmark, findings: Findings) -> dict[str, object]:
    frame, step_minutes = record.frame, record.step / pd.Timedelta(minutes=1)
    for quantity, series in split_record(frame, step_minutes, settings).items():
        if flaw := series.flaw():
            findings.problems.append(f"The {quantity} of {record.name} cannot be benchmarked: {flaw}.")
    if record.dropped:
        findings.notices.append(f"Left out of {record.name}: {describe_dropped(record.dropped)}.")
    start, end = (f"{time:%Y-%m-%d %H:%M}" for time in frame.index[[0, -1]])
    return {
        "record": record.name,
        "start": start,
        "end": end,
        "clock": "UTC" if record.utc else "its own",
        "step_minutes": step_minutes,
        **frame.notna().mean(),
        "highest_ms": frame.max(axis=None),
    }
