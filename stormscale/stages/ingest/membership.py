"""Which of a workspace's stores belong to a pipeline. Other pipelines may share the workspace."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from stormscale.geo.grid import Grid
from stormscale.readers.wrf.scan import Scan, named_domain
from stormscale.stages.ingest.storms import Source, sources_of, stored_sources
from stormscale.workspace.results import Result
from stormscale.workspace.wrf_files import Identity


class Membership:
    """A store belongs if the `patterns` cover each of its files, or would if that were still there."""

    def __init__(
        self, patterns: Sequence[str], domain: int | None, scans: Sequence[Scan], seen: Iterable[Identity]
    ) -> None:
        self._patterns, self._domain = patterns, domain
        self._present, self._grids = set(sources_of(scans)), {scan.grids[0] for scan in scans}
        self._folders: dict[Source, list[str]] = defaultdict(list)
        for url, size, stamp in seen:
            folder, _, name = url.rpartition("/")
            self._folders[name, size, stamp].append(folder)

    def includes(self, store: Result) -> bool:
        absent = stored_sources(store).keys() - self._present
        return all(self._would_cover(source, store) for source in absent)

    def _would_cover(self, source: Source, store: Result) -> bool:
        """Where nothing says in which folder a file was, its grid must be that of some file that is named."""
        name, summary = source[0], store.summary
        if self._domain and (summary.get("domain") or named_domain(name)) not in (None, self._domain):
            return False
        if folders := self._folders.get(source) or summary.get("folders"):
            return any(
                _covers(pattern, f"{folder}/{name}") for pattern in self._patterns for folder in folders
            )
        return not self._grids or any(map(Grid.from_json(summary["grid"]).matches, self._grids))


def _covers(pattern: str, url: str) -> bool:
    """Whether `storage.list_files` would find this file: it is named, matches, or lies below what does."""
    path = PurePosixPath(url)
    return path.is_relative_to(pattern) or path.full_match(pattern) or path.full_match(f"{pattern}/**")
