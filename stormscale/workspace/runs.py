"""The record that each run leaves, which also shows whether the run is still alive."""

import logging
import re
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from stormscale import storage
from stormscale.errors import plain_s3_errors, without_secrets
from stormscale.workspace.folders import to_json
from stormscale.workspace.history import now
from stormscale.workspace.versions import parse_stamped, stamp

log = logging.getLogger(__name__)

HEARTBEAT = timedelta(minutes=1)
DEAD_AFTER = timedelta(minutes=30)
RECORD_NAME = re.compile(r"\d{8}T\d{12}-[0-9a-f]{6}\.json")


@dataclass(kw_only=True)
class RunRecord:
    """What a run did. `outcome` says what became of the current release, and `release` names it.

    `stages` gives each stage's `seconds` and the results that it `made` and `reused`, as `stage/name`.
    """

    id: str = field(default_factory=lambda: f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:6]}")
    pipeline: str
    workspace: str
    until: str | None = None
    outcome: Literal["running", "published", "unchanged", "rejected", "failed"] = "running"
    reason: str = ""
    release: str | None = None
    candidate: str | None = None
    report: str | None = None
    started: str = field(default_factory=now)
    updated: str = field(default_factory=now)
    stages: dict[str, dict[str, Any]] = field(default_factory=dict)
    set_aside: dict[str, str] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    results: list[dict[str, str]] = field(default_factory=list)

    @property
    def alive(self) -> bool:
        return (
            self.outcome == "running"
            and datetime.now(UTC) - datetime.fromisoformat(self.updated) < DEAD_AFTER
        )

    def to_json(self) -> str:
        return to_json(stamp("run") | asdict(self)).decode()

    def save(self) -> None:
        self.updated = now()
        storage.write_bytes(f"{self.workspace}/runs/{self.id}.json", self.to_json().encode())


def read_runs(workspace: str) -> list[RunRecord]:
    """The workspace's run records, oldest first. Files with other names are a user's own."""
    names = filter(RECORD_NAME.fullmatch, storage.list_names(f"{workspace}/runs"))
    urls = [f"{workspace}/runs/{name}" for name in names]
    contents = zip(urls, storage.read_all(urls), strict=True)
    return [RunRecord(**parse_stamped(content, "run", url)) for url, content in contents if content]


@contextmanager
def recording(record: RunRecord) -> Iterator[None]:
    """Keep the record fresh in the workspace, and save it last, whatever happens."""
    stop = threading.Event()

    def beat() -> None:
        while not stop.wait(HEARTBEAT.total_seconds()):
            with suppress(Exception):  # The run itself will meet and report any lasting trouble.
                record.save()

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    saved = False
    try:
        storage.check_access(record.workspace)
        record.save()
        saved = True
        with plain_s3_errors():
            yield
    except BaseException as error:
        record.outcome, record.reason = "failed", without_secrets(str(error) or type(error).__name__)
        raise
    finally:
        stop.set()
        heart.join()
        if record.outcome == "running":
            record.outcome = "unchanged"
        try:
            if saved:
                record.save()
        except OSError as error:
            log.warning("The run's record could not be saved: %s", error)
