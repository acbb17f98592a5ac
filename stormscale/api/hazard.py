"""Return levels of the wind from a catalogue of storms."""

import logging
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from stormscale import storage
from stormscale.api.surrogate import load_surrogate
from stormscale.api.tracks import read_catalogue
from stormscale.cluster.cluster import Cluster
from stormscale.errors import InputError
from stormscale.readers.stations.lists import read_points
from stormscale.readers.tables.table import Source
from stormscale.settings.hazard import Hazard
from stormscale.settings.pipeline import Pipeline, parse
from stormscale.stages.hazard import stage
from stormscale.stages.job import Job
from stormscale.storage import Location
from stormscale.workspace.outputs import OutputFolder
from stormscale.workspace.releases import Releases

log = logging.getLogger(__name__)


def hazard(
    workspace: Location | None = None,
    tracks: Source | Sequence[Source] | None = None,
    output: Location | None = None,
    *,
    points: Source | None = None,
    ray: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """The wind that comes once in so many years, at `points` or else on the grid.

    It returns the tables `return_levels`, `by_direction`, `events` and `climate` by name, and without points
    also the Dataset `map`. With no workspace the wind is a vortex's, and a map needs `bounds`. `tracks` and
    `points` are files or DataFrames. The other options are the keys of a pipeline file's [hazard]: `years`,
    `return_periods`, `bounds`, `copies`, `seed`, `agency` and a table's layout. The folder `output` gets the
    files and report.html, and keeps each batch of storms, so that a later call computes only what is new.
    `ray` is the address of a cluster.
    """
    if tracks is None:
        raise InputError("hazard needs `tracks`: a history of storms, or a synthetic set.")
    given = {name: value for name, value in options.items() if value is not None}
    settings = parse(Hazard, {"tracks": "-", **given}, place="hazard")
    with TemporaryDirectory() as scratch, Cluster(ray) as cluster:
        folder = OutputFolder(storage.to_url(scratch if output is None else output), stage.FILES)
        job = Job(Pipeline(workspace=folder.url, hazard=settings), folder.results, cluster)
        written = None if output is None else folder
        return job.results.repairing(lambda: _assess(job, workspace, tracks, points, written))


def hazard_stage(job: Job) -> None:
    """A pipeline's [hazard]: with its current release if it has a [surrogate], and else with the vortex."""
    pipeline, settings = job.pipeline, job.pipeline.hazard
    assert settings
    if pipeline.surrogate and not Releases(pipeline.workspace).history().current:
        log.warning("[hazard] waits for the first release.")
        return
    folder = OutputFolder(f"{pipeline.workspace}/hazard", stage.FILES)
    _assess(job, pipeline.workspace if pipeline.surrogate else None, settings.tracks, settings.points, folder)
    log.info("Return levels are in %s", folder.url)


def _assess(
    job: Job,
    workspace: Location | None,
    tracks: Source | Sequence[Source],
    points: Source | None,
    folder: OutputFolder | None,
) -> dict[str, Any]:
    settings = job.pipeline.hazard
    assert settings
    if folder:
        folder.replaceable()
    if points is not None and settings.bounds:
        raise InputError("Give points or bounds, not both.")
    surrogate, on_map = load_surrogate(workspace), None
    if points is None:
        on_map = surrogate.at(bounds=settings.bounds)
        middle = {"point": "the middle of the map", "lat": on_map.middle.lat, "lon": on_map.middle.lon}
    places = pd.DataFrame([middle]).round(4) if points is None else read_points(points)
    labels = {"model": surrogate.name, "release": surrogate.release}
    subject = stage.Subject(places, surrogate.at(points=places), on_map, labels, surrogate.notice)
    fixes = read_catalogue(tracks, settings, scale=surrogate.agency, agency=settings.agency)
    return stage.run(job, subject, fixes, folder)
