"""Scanning an archive's files."""

from collections.abc import Sequence
from functools import partial
from itertools import batched

import dask

from stormscale.cluster.cluster import Cluster
from stormscale.cluster.graphs import Scheduler, open_scheduler
from stormscale.progress import progress
from stormscale.readers.wrf.scan import Rejected, Request, Scan, Setup, scan_files
from stormscale.storage import File
from stormscale.workspace.results import fingerprint
from stormscale.workspace.wrf_files import WrfFiles

VERSION = 2
FILES_PER_TASK = 100


def scan_archive(
    cluster: Cluster,
    files: Sequence[File],
    request: Request,
    known: WrfFiles,
) -> tuple[list[Scan | Rejected], WrfFiles]:
    """What the files hold, and the record with that in it. Only those that are not `known` are opened."""
    key = fingerprint(VERSION, request)
    scans: dict[File, Scan | Rejected] = {}
    for file in files if known.request == key else ():
        if row := known.sound.get(file[:3]):
            scans[file] = Scan(file, Setup(*row[0]), *row[1:])
        elif row := known.rejected.get(file[:3]):
            scans[file] = Rejected(file, *row)
    if new := [file for file in files if file not in scans]:
        with open_scheduler(cluster) as scheduler:
            scans |= zip(new, scan_on(scheduler, new, request), strict=True)
        sound = {file[:3]: found[1:] for file, found in scans.items() if isinstance(found, Scan)}
        rejected = {
            file[:3]: found[1:]
            for file, found in scans.items()
            if isinstance(found, Rejected) and found.fault != "unreachable"
        }
        known = WrfFiles(key, sound, rejected, known.seen | sound.keys())
    return [scans[file] for file in files], known


def scan_on(scheduler: Scheduler, files: Sequence[File], request: Request) -> list[Scan | Rejected]:
    """Headers are parsed in Python, so threads on this machine would only contend for the interpreter."""
    if scheduler.is_local:
        with progress("Scanning files", len(files)) as advance:
            return scan_files(files, request, advance)
    batches = batched(files, FILES_PER_TASK, strict=False)
    tasks = [dask.delayed(partial(scan_files, batch, request), traverse=False)() for batch in batches]
    with progress("Scanning batches of files", len(tasks)) as advance:
        return [scan for batch in scheduler.compute(*tasks, advance=advance) for scan in batch]
