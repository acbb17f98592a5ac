"""Releases: complete, self-describing folders that count once their manifest is written."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress, groupby
from typing import Any

from stormscale import storage
from stormscale.errors import DamagedError, InputError, suggestion
from stormscale.workspace.folders import Folder, to_json
from stormscale.workspace.history import History, Pointer
from stormscale.workspace.versions import parse_stamped, stamp

MANIFEST = "release.json"
FORCED = ["rejected", "restored"]  # The last decisions on a release that was made current against the gate.


@dataclass(frozen=True, kw_only=True)
class Release(Folder):
    id: str
    manifest: dict[str, Any]

    def part(self, name: str) -> Folder:
        """The folder of one model, or of the domain."""
        inside = (path for path in self.digests if path.startswith(f"{name}/"))
        return Folder(self / name, {path.removeprefix(f"{name}/"): self.digests[path] for path in inside})

    def verify(self) -> None:
        for name in self.digests:
            self.read_bytes(name)


@dataclass(frozen=True)
class Releases:
    """The releases of the workspace at `workspace`."""

    workspace: str

    def url(self, release: str) -> str:
        return f"{self.workspace}/releases/{release}"

    def ids(self) -> list[str]:
        """A folder without a manifest is half written, or is what pruning left of a user's files."""
        names = storage.list_names(f"{self.workspace}/releases")
        whole = storage.for_each(storage.exists, [f"{self.url(name)}/{MANIFEST}" for name in names])
        return list(compress(names, whole))

    def history(self) -> History:
        return History.read(self.workspace)

    def open(self, release: str | None = None) -> Release:
        """The release with this id, or the current one."""
        if release is None:
            release = self._current()
        elif release not in (ids := self.ids()):
            raise InputError(f"{self.workspace} has no release {release!r}. {suggestion(release, ids)}")
        return self._read(release)

    def _read(self, release: str) -> Release:
        url = f"{self.url(release)}/{MANIFEST}"
        try:
            manifest = parse_stamped(storage.read_bytes(url), "release", url)
        except FileNotFoundError:
            raise DamagedError(url, "it is missing") from None
        return Release(self.url(release), manifest["digests"], id=release, manifest=manifest)

    def _current(self) -> str:
        storage.check_access(self.workspace)
        if current := self.history().current:
            return current
        raise InputError(
            f"{self.workspace} has no current release. `stormscale run` makes one from a pipeline file "
            "with a [surrogate] section, and `stormscale releases` shows any that were rejected."
        )

    def is_whole(self, release: str) -> bool:
        try:
            self._read(release).verify()
        except DamagedError:
            return False
        return True

    def write(self, release: str, parts: Mapping[str, Folder], description: Mapping[str, Any]) -> Release:
        """Copy the parts in. The id names the content, so two writers at once write the same bytes."""
        folder = Folder(self.url(release))
        for part, source in parts.items():
            for name in source.digests:
                folder.write_bytes(f"{part}/{name}", source.read_bytes(name))
        manifest = stamp("release") | {"id": release, **description, "digests": folder.digests}
        storage.write_bytes(folder / MANIFEST, to_json(manifest))
        return self._read(release)

    def restore(self, release: str | None = None) -> Pointer:
        """Make an earlier release current: the one named, or the one that the current one replaced."""
        while True:
            history = self.history()
            target = self.open(release or self._previous(history))
            target.verify()
            if target.id == history.current:
                return history.pointers[-1]
            accepted = [pointer for pointer in history.about(target.id) if pointer.action != "rejected"]
            anchor = accepted[-1].anchor if accepted else target.id
            reason = f"rolled back from {history.current}" if history.current else "chosen by hand"
            pointer = Pointer(
                action="restored", release=target.id, reason=reason, current=target.id, anchor=anchor
            )
            if history.append(pointer):
                return pointer

    def _previous(self, history: History) -> str:
        earlier = [id for id, status in history.status().items() if status == "superseded"]
        if [pointer.action for pointer in history.about(history.current or "")][-2:] == FORCED:
            earlier += [id for id, _ in groupby(pointer.current or "" for pointer in history.pointers)][-2:-1]
        stored = self.ids()
        if not (earlier := [id for id in earlier if id in stored]):
            raise InputError(f"{self.workspace} has no earlier release to go back to.")
        return earlier[-1]
