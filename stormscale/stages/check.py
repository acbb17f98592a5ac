"""Read a study as `run` would, but store nothing, and go on past each problem."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from stormscale import storage
from stormscale.errors import InputError, listing
from stormscale.features.cases import Drivers
from stormscale.features.diagnosis import diagnose
from stormscale.features.drivers import hourly_frames, hourly_reports, usable_hours
from stormscale.features.splits import shortage, split_storms
from stormscale.features.summaries import characteristics, station_coverage, station_pairs
from stormscale.forecast.backtest.protocol import Series
from stormscale.readers.anemometers.records import Record, read_records
from stormscale.readers.stations.observations import combine, read_reports
from stormscale.readers.tables.series import describe_dropped
from stormscale.readers.wrf.convert import sample_wind
from stormscale.readers.wrf.plan import Plan
from stormscale.settings.benchmark import Benchmark
from stormscale.settings.inputs import Storms
from stormscale.settings.pipeline import Pipeline
from stormscale.stages.ingest.inspection import inspect_archive
from stormscale.stages.ingest.overview import shared_notices
from stormscale.stages.inputs import sections as inputs
from stormscale.surrogate.point.sites import find_points
from stormscale.tracks.hourly import hourly_attributes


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
        except InputError as error:
            self.problems.append(str(error))


def check_study(pipeline: Pipeline) -> Findings:
    findings = Findings()
    tracks, plans = _runs(pipeline, findings)
    stations, reports = _reports(pipeline, findings)
    if plans and pipeline.storms:
        if stations is not None:
            stations, notices = inputs.locate_stations(stations, next(iter(plans.values())).grid)
            findings.notices += notices
            _check_points(pipeline, stations, findings)
        else:
            stations = inputs.study_stations(None)[1]
        pairs = _storms(pipeline.storms, tracks, plans, stations, reports, findings)
        if pairs:
            _stations(pd.concat(pairs, ignore_index=True), stations, reports, findings)
        if (
            pairs
            and pipeline.surrogate
            and (reason := shortage(dict(findings.storms[["storm", "split"]].values)))
        ):
            findings.problems.append(reason)
    if pipeline.benchmark:
        _records(pipeline.benchmark, findings)
    return findings


def _runs(pipeline: Pipeline, findings: Findings) -> tuple[pd.DataFrame, dict[str, Plan]]:
    """The tracks, and the plan of each storm's run. Without tracks, the archive can only be listed."""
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
        plans, problems, notices = inspect_archive(pipeline.wrf, candidates)
        findings.problems += problems
        findings.notices += [*notices, *shared_notices({storm: plans[storm].notices for storm in plans})]
        return tracks, plans
    return tracks, {}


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


def _check_points(pipeline: Pipeline, stations: pd.DataFrame, findings: Findings) -> None:
    for point in pipeline.surrogate.points if pipeline.surrogate else ():
        with findings.noting():
            find_points(stations, [point])


def _storms(
    settings: Storms,
    tracks: pd.DataFrame,
    plans: Mapping[str, Plan],
    stations: pd.DataFrame,
    reports: pd.DataFrame | None,
    findings: Findings,
) -> list[pd.DataFrame]:
    """Describe the storms, and return each one's hours at the stations."""
    described, pairs = {}, []
    for storm, plan in plans.items():
        with findings.noting():
            fixes, frames = tracks[tracks["storm"] == storm], hourly_frames(np.array(plan.times))
            hours, notices = usable_hours(storm, frames.index, fixes)
            observed = hourly_reports(reports, hours, pd.Index(stations["station"]))
            drivers = Drivers(storm, hours, hourly_attributes(fixes), observed)
            wind = np.full((len(plan.frames), 2, len(stations)), np.nan)
            if np.isfinite(observed).any():
                wind = np.stack(sample_wind(plan, stations["lat"], stations["lon"]), axis=1)
            pairs.append(station_pairs(drivers, stations, wind[frames[hours].to_numpy()]))
            described[storm] = characteristics(drivers)
            findings.notices += notices
    splits, notices = split_storms(
        {storm: (row["start"], row["end"]) for storm, row in described.items()}, settings
    )
    findings.notices += notices
    findings.storms = pd.DataFrame(
        {"storm": storm, "split": split} | described[storm] for storm, split in splits.items()
    )
    first = next(iter(plans.values()))
    findings.facts["Grid"] = (
        f"{first.grid.shape[1]} × {first.grid.shape[0]} cells of {first.grid.spacing_m / 1000:.3g} km"
    )
    findings.facts["WRF variables"] = ", ".join(
        sorted(frozenset.intersection(*(plan.fields for plan in plans.values())))
    )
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
    frame = record.frame
    for quantity, values in frame.dropna(axis=1, how="all").items():
        if flaw := Series.split(values.to_numpy(), settings.split, settings.horizons).flaw():
            findings.problems.append(f"The {quantity} of {record.name} cannot be benchmarked: {flaw}.")
    if record.dropped:
        findings.notices.append(f"Left out of {record.name}: {describe_dropped(record.dropped)}.")
    start, end = (f"{time:%Y-%m-%d %H:%M}" for time in frame.index[[0, -1]])
    return {
        "record": record.name,
        "start": start,
        "end": end,
        "clock": "UTC" if record.utc else "its own",
        "step_minutes": record.step / pd.Timedelta(minutes=1),
        **frame.notna().mean(),
        "highest_ms": frame.max(axis=None),
    }
