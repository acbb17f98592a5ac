"""The tracks, stations and reports of a study, read again only when one of their files changes."""

from typing import Any

import pandas as pd

from stormscale import storage
from stormscale.readers.stations.observations import combine, read_reports
from stormscale.settings.inputs import Observations, Stations, Storms
from stormscale.stages.inputs.sections import (
    listed_storms,
    observation_files,
    report_notices,
    study_stations,
    study_tracks,
    to_candidates,
)
from stormscale.stages.job import Job, Step
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Builder, Key, Result, fingerprint

VERSION = 2


def run(job: Job) -> Result:
    """`tracks.parquet` with every storm's fixes, and `storms.parquet` with those that the study lists."""
    settings = job.pipeline.storms
    assert settings
    files = storage.list_files([*settings.tracks, *filter(None, [settings.file])])
    used = settings.model_dump(exclude={"validation_years", "test_years", "gate_storms"})
    return make_here(job, Key("study", "tracks", fingerprint(VERSION, used, files)), _store_tracks, settings)


def reports(job: Job) -> Result:
    """`stations.parquet` and `reports.parquet`, which ingest has no need to wait for."""
    stations, sections = job.pipeline.stations, job.pipeline.observations
    sources = [*([stations.file] if stations else []), *(source for one in sections for source in one.files)]
    key = Key("study", "reports", fingerprint(VERSION, stations, sections, storage.list_files(sources)))
    return make_here(job, key, _store_reports, stations, sections)


def candidates(study: Folder) -> pd.DataFrame:
    return to_candidates(study.read_table("tracks.parquet"), study.read_table("storms.parquet"))


def make_here(job: Job, key: Key, build: Builder, *arguments: Any) -> Result:
    """One result, built on the driver."""
    return job.make(key.name, [Step(key, build, arguments)])[0]


def _store_tracks(folder: Folder, settings: Storms) -> dict[str, Any]:
    tracks = study_tracks(settings)
    storms, notices = listed_storms(settings, tracks)
    folder.write_table("tracks.parquet", tracks)
    folder.write_table("storms.parquet", storms)
    return {"agency": tracks["agency"].iloc[0], "notices": notices}


def _store_reports(
    folder: Folder, settings: Stations | None, sections: tuple[Observations, ...]
) -> dict[str, Any]:
    known, used = study_stations(settings)
    found = combine(read_reports(url, section, known) for url, section in observation_files(sections))
    folder.write_table("stations.parquet", used)
    folder.write_table("reports.parquet", found.frame[found.frame["station"].isin(used["station"])])
    return {"dropped": found.dropped, "notices": report_notices(found)}
