"""The track of the storm that a WRF run itself holds."""

import logging
import os
from collections.abc import Iterable

import pandas as pd
import xarray as xr

from stormscale import storage
from stormscale.api.ingest import open_wrf
from stormscale.api.tracks import read_tracks
from stormscale.cluster.cluster import Cluster
from stormscale.cluster.graphs import open_scheduler
from stormscale.errors import InputError, listing
from stormscale.geo.sphere import distance_km
from stormscale.readers.tables.table import Source
from stormscale.readers.tracks.fixes import select_storm
from stormscale.readers.wrf.parents import innermost_domain, parent_files
from stormscale.stages.opening import open_parents
from stormscale.storage import Location
from stormscale.tracks import matching
from stormscale.tracks.own.storm import own_storm

log = logging.getLogger(__name__)


def track(
    sources: Location | Iterable[Location],
    near: Source,
    *,
    storm: str | None = None,
    domain: str | int | None = None,
    spin_up_hours: float | None = None,
    geo: Location | None = None,
) -> pd.DataFrame:
    """The centre, depth, strength and size of a WRF run's storm, as an hourly track that `predict` takes.

    `near` holds the storm's best track, and `storm` names it if several fit the run. The other options are
    those of `open_wrf`. Of several domains the innermost is taken, and outer ones beside it help.
    """
    listed = storage.list_files([sources] if isinstance(sources, str | os.PathLike) else sources)
    urls, tracks = [file.url for file in listed], read_tracks(near)
    run = open_wrf(urls, domain=domain or innermost_domain(urls), spin_up_hours=spin_up_hours, geo=geo)
    fixes = _best_track(run, urls, select_storm(tracks, storm) if storm else tracks)
    parents = parent_files(urls, int(run.attrs["source"].partition("domain d")[2] or 1))
    for files in parents:
        log.info("Also reading the outer domain, from %s on.", files[0])
    with Cluster() as cluster, open_scheduler(cluster) as scheduler:
        own = own_storm(run, fixes, list(open_parents(scheduler, parents, spin_up_hours)))
    name = fixes["storm"].iloc[0]
    log.info("%s: the run shows where its centre is in %.0f%% of its hours.", name, 100 * own.located)
    if own.is_best_track:
        log.warning(
            "The run shows no clear departure from the best track of %s, so that is the result.", name
        )
    if lost := len(run.indexes["time"].round("h").difference(own.track["time"])):
        log.warning("%d hours of the run lie beyond the best track of %s, and are left out.", lost, name)
    return own.track


def _best_track(run: xr.Dataset, urls: list[str], tracks: pd.DataFrame) -> pd.DataFrame:
    middle = run.isel({axis: run.sizes[axis] // 2 for axis in ("time", "y", "x")})
    corner = run.isel(time=run.sizes["time"] // 2, y=0, x=0)
    lat, lon, *far = (float(cell[name]) for cell in (middle, corner) for name in ("lat", "lon"))
    times, folders = run.indexes["time"][[0, -1]], tuple({url.rpartition("/")[0] for url in urls})
    start, end = times.as_unit("s").asi8
    described = matching.Run(start, end, lat, lon, float(distance_km(lat, lon, *far)), folders)
    candidates = matching.by_storm(tracks.assign(first_day=pd.NaT, last_day=pd.NaT, listed=True))
    storms = sorted({storm for found in matching.match(described, candidates).values() for storm in found})
    if not storms:
        raise InputError(
            f"The track of {listing(candidates, 3)} does not come near the run, which lasts from "
            f"{times[0]} to {times[1]} UTC. Give the best track of its storm with --near."
        )
    if len(storms) > 1:
        raise InputError(f"Several storms fit the run: {listing(storms)}. Choose one with --storm.")
    fixes = tracks[tracks["storm"] == storms[0]]
    if fixes["member"].nunique() > 1:
        raise InputError(f"The track of {storms[0]} is an ensemble. Give its best track with --near.")
    return fixes
