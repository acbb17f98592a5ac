"""Which release is current: a numbered series of pointers, each written once."""

import re
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Literal

from stormscale import storage
from stormscale.workspace.folders import to_json
from stormscale.workspace.versions import parse_stamped, stamp


def now() -> str:
    """The time as text that sorts."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


@dataclass(frozen=True, kw_only=True)
class Pointer:
    """One decision about `release`, and what holds after it.

    `anchor` is the best release so far, which later candidates must also stay close to. `grounds` is a
    fingerprint of the storms and settings that the decision rests on, and `as_of` when its run began.
    """

    action: Literal["published", "rejected", "restored"]
    release: str
    reason: str
    current: str | None
    anchor: str | None
    grounds: str = ""
    scores: dict[str, float | None] = field(default_factory=dict)
    as_of: str = field(default_factory=now)
    written: str = field(default_factory=now)


@dataclass(frozen=True)
class History:
    """The pointers of a workspace at one moment, oldest first."""

    url: str
    pointers: tuple[Pointer, ...]
    last_number: int

    @classmethod
    def read(cls, workspace: str) -> History:
        url = f"{workspace}/current"
        numbers = [int(name[:-5]) for name in storage.list_names(url) if re.fullmatch(r"\d{6}\.json", name)]
        urls = [f"{url}/{number:06}.json" for number in sorted(numbers)]
        contents = zip(urls, storage.read_all(urls), strict=True)
        pointers = (Pointer(**parse_stamped(content or b"", "pointer", name)) for name, content in contents)
        return cls(url, tuple(pointers), max(numbers, default=0))

    def append(self, pointer: Pointer) -> bool:
        """Write the next pointer. False means that another writer was first: read again, and decide again."""
        content = to_json(stamp("pointer") | asdict(pointer))
        return storage.create_bytes(f"{self.url}/{self.last_number + 1:06}.json", content)

    @property
    def current(self) -> str | None:
        return self.pointers[-1].current if self.pointers else None

    @property
    def anchor(self) -> str | None:
        return self.pointers[-1].anchor if self.pointers else None

    def about(self, release: str) -> list[Pointer]:
        return [pointer for pointer in self.pointers if pointer.release == release]

    def status(self) -> dict[str, str]:
        """current, superseded, rolled back or rejected, by release, in the order of their last decisions."""
        status: dict[str, str] = {}
        current = None
        for pointer in self.pointers:
            if current and pointer.current != current:
                status[current] = "rolled back" if pointer.action == "restored" else "superseded"
            status.pop(pointer.release, None)
            status[pointer.release] = "rejected" if pointer.action == "rejected" else "current"
            current = pointer.current
        return status
