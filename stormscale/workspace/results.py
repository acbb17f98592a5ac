"""Results that never change: each lies under a fingerprint and counts once its marker is written."""

import hashlib
import json
import logging
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from stormscale import storage
from stormscale.errors import DamagedError
from stormscale.workspace.folders import Folder, to_json
from stormscale.workspace.versions import parse_stamped, stamp

log = logging.getLogger(__name__)


def fingerprint(*ingredients: Any) -> str:
    """A short digest of values that `to_json` takes. The order of a dict's keys does not matter."""
    canonical = json.dumps(json.loads(to_json(ingredients)), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Key:
    """Names a result. The fingerprint covers its inputs, its settings and its stage's version."""

    stage: str
    name: str
    fingerprint: str


@dataclass(frozen=True, kw_only=True)
class Result(Folder):
    """A finished folder. `summary` is what its builder returned, and is known without opening a file."""

    key: Key
    summary: dict[str, Any] = field(default_factory=dict)


Builder = Callable[..., Mapping[str, Any] | None]


@dataclass(frozen=True)
class Results:
    """The results of one workspace: `<stage>/<name>/<fingerprint>.json` marks the folder that counts.

    `damaged` has the folders in which this run has met damage. It passes them over, and the next run tries
    them again: a chunk may be missing only for a moment, and its result may be the only copy.
    """

    url: str
    damaged: set[str] = field(default_factory=set, compare=False)

    def find(self, key: Key) -> Result | None:
        return self.find_all([key])[0]

    def find_all(self, keys: Sequence[Key]) -> list[Result | None]:
        markers = storage.read_all([self.marker(key) for key in keys])
        found = (
            None if marker is None else self._open(key, marker)
            for key, marker in zip(keys, markers, strict=True)
        )
        return [result if result and result.url not in self.damaged else None for result in found]

    def _open(self, key: Key, content: bytes) -> Result:
        marker = parse_stamped(content, "result", self.marker(key))
        url = f"{self.url}/{key.stage}/{key.name}/{marker['folder']}"
        return Result(url, marker["digests"], key=key, summary=marker["summary"])

    def make(self, key: Key, build: Builder, *arguments: Any) -> Result:
        """The result of `build(folder, *arguments)`, which is called only if there is none yet."""
        return self.find(key) or self.add(key, build, *arguments)

    def add(self, key: Key, build: Builder, *arguments: Any) -> Result:
        """Build a result that was not found.

        Every attempt has a folder of its own, so racing or dying builders cannot spoil each other's work.
        A summary with `passing` set tells of trouble that may pass, and is returned but not recorded.
        """
        name = f"{key.fingerprint}-{uuid.uuid4().hex[:6]}"
        folder = Folder(f"{self.url}/{key.stage}/{key.name}/{name}")
        try:
            summary = build(folder, *arguments) or {}
        except BaseException:
            with suppress(OSError):
                storage.remove(folder.url)
            raise
        marker = to_json(stamp("result") | {"folder": name, "digests": folder.digests, "summary": summary})
        if not summary.get("passing") and not storage.create_bytes(self.marker(key), marker):
            if winner := self.find(key):
                storage.remove(folder.url)
                return winner
            storage.write_bytes(self.marker(key), marker)
        return self._open(key, marker)

    def names(self, stage: str) -> list[str]:
        return storage.list_names(f"{self.url}/{stage}")

    def repairing[T](self, work: Callable[[], T]) -> T:
        """Do work that makes results. If one proves damaged, the work begins again without it."""
        repaired: set[Key] = set()
        while True:
            try:
                return work()
            except DamagedError as error:
                if (key := self.holding(error.url)) is None or key in repaired:
                    raise
                log.warning("%s Making it again.", error)
                repaired.add(key)
                if error.url == self.marker(key):
                    self.forget(key)
                elif result := self.find(key):
                    self.damaged.add(result.url)

    def holding(self, url: str) -> Key | None:
        """The key of the result in which a file lies."""
        parts = url.removeprefix(f"{self.url}/").split("/")
        if not url.startswith(f"{self.url}/") or len(parts) < 3:
            return None
        return Key(parts[0], parts[1], parts[2].removesuffix(".json").partition("-")[0])

    def forget(self, key: Key) -> None:
        """Delete a result's marker, so that it is made again."""
        storage.remove(self.marker(key))

    def marker(self, key: Key) -> str:
        return f"{self.url}/{key.stage}/{key.name}/{key.fingerprint}.json"
