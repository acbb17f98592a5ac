"""A storm's hours after an anemometer's minutes, kept up to date beside the live warning."""

import pickle
import subprocess
import sys
import time
from collections.abc import Sequence
from threading import Thread
from typing import Any

import pandas as pd

from stormscale import storage
from stormscale.api.anemometer import Anemometer
from stormscale.errors import InputError, without_secrets
from stormscale.storage import Location

LOOK_SECONDS, RETRY_SECONDS, LONGEST_SECONDS = 1.0, 300, 600
WORKER = sys.executable, "-P", "-m", "stormscale.api.outlook_worker"
NOTHING: dict[str, Any] = {
    "track": None,
    "storm": None,
    "wind": None,
    "stations": [],
    "summary": [],
    "notes": [],
}


class Outlook:
    """Another process predicts, so that neither its imports, its work nor its crash can touch the watch."""

    def __init__(
        self,
        anemometers: Sequence[Anemometer],
        track: Location,
        points: Location,
        workspace: Location | None = None,
    ) -> None:
        self.anemometers, self.track, self.points, self.workspace = anemometers, track, points, workspace
        self.found: dict[str, Any] = NOTHING | {"hours": [], "problem": ""}
        self.asked: tuple[object, float] = None, 0
        self.worker: Thread | None = None

    def extend(self, table: pd.DataFrame, *, wait: bool) -> pd.DataFrame:
        """The table with the hours that are known by now, which never change its warnings."""
        records = table.attrs.get("records", [table.attrs])
        timed = [one for one in records if one["clock"] == "UTC" and (wait or one["status"] != "silent")]
        now = max((one["time"] for one in timed if one["time"]), default=pd.Timestamp.now("UTC"))
        if not (self.worker and self.worker.is_alive()):
            self.worker = Thread(target=self._update, args=(now, wait), daemon=True)
            self.worker.start()
        if wait:
            self.worker.join()
        about, after = (
            dict(self.found),
            table["time"].max() if len(table) and table.attrs["clock"] == "UTC" else now,
        )
        steps = [
            row | {"source": "anemometer", "point": table.attrs["record"]} for row in table.to_dict("records")
        ]
        hours = [
            row | {"minutes": (row["time"] - now).total_seconds() / 60, "source": "track"}
            for row in about.pop("hours")
            if row["time"] > after
        ]
        whole = pd.DataFrame(steps + hours, columns=[*table.columns, "source", "point"])
        whole.attrs = table.attrs | {"outlook": about}
        return whole

    def _update(self, now: pd.Timestamp, once: bool) -> None:
        """Predict if the files, the hour or the reports have changed. Keep the old hours if that fails."""
        try:
            before = storage.list_files([self.track], required=False)
            time.sleep(0 if once else LOOK_SECONDS)
            files = storage.list_files([self.track]), storage.list_files([self.points])
            if files[0] != before:
                return  # It is still being written.
            newest, records = (
                max(files[0], key=lambda file: file.modified),
                [one.bulletins for one in self.anemometers],
            )
            request = {
                "track": newest.url,
                "written": pd.Timestamp(newest.modified, unit="s"),
                "points": self.points,
                "workspace": self.workspace,
                "hour": now.floor("h").tz_localize(None),
                "on": "gust" if any(one.subject.quantity == "peak" for one in records) else "mean",
                "thresholds": records[0].watch.thresholds,
                "gusts": [(one.subject.record, one.hourly_gusts()) for one in records],
            }
            key, (last, at) = (request, files), self.asked
            if key != last or (self.found["problem"] and time.monotonic() - at > RETRY_SECONDS):
                self.asked = key, time.monotonic()
                self.found = _predict(request) | {"problem": ""}
        except (InputError, OSError, subprocess.SubprocessError) as error:
            kept = " The earlier outlook is kept." * bool(self.found["hours"])
            self.found = self.found | {"problem": without_secrets(f"{error}{kept}")}


def _predict(request: dict[str, Any]) -> dict[str, Any]:
    done = subprocess.run(
        WORKER, input=pickle.dumps(request), capture_output=True, timeout=LONGEST_SECONDS, check=False
    )
    said = list(dict.fromkeys(done.stderr.decode(errors="replace").splitlines()))
    if done.returncode:
        raise InputError(said[-1] if said else f"The prediction ended with code {done.returncode}.")
    return dict(pickle.loads(done.stdout), notes=said)
