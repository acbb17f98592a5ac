"""What an operator is told: the latest forecast, the warnings in force, and whether to trust them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stormscale.forecast.warning.live import FEWEST_VALUES, Outlook, Watch

OTHER = {"mean": "peak", "peak": "mean"}
WITH_FORECAST = ("ok", "stale")
WESTMOST_ZONE = pd.Timedelta(hours=12)


@dataclass(frozen=True)
class Subject:
    """The wind that is forecast. `label` says in words which it is."""

    record: str
    quantity: str
    label: str
    step: pd.Timedelta
    utc: bool


class _Reading(NamedTuple):
    """The newest measured value. `arrived` is when it was written, in Unix seconds."""

    time: pd.Timestamp
    value: float
    outlook: Outlook
    arrived: float


class Bulletins:
    """Takes a record's steps, and writes a bulletin whenever it is asked, whether or not any have come.

    Data count as late after `patience` seconds: by default two steps and half a minute.
    """

    def __init__(
        self, subject: Subject, horizons: int, thresholds: Sequence[float], patience: float | None
    ) -> None:
        self.subject, self.step_seconds = subject, subject.step.total_seconds()
        self.patience = patience or 2 * self.step_seconds + 30
        self.watch = Watch(horizons, thresholds, self.step_seconds / 60)
        self.latest: _Reading | None = None
        self.missing = 0

    def take(self, steps: pd.DataFrame, arrived: float) -> None:
        """`steps` has `mean` and `peak`, and continues those taken before."""
        if steps.empty:
            return
        quantity = self.subject.quantity
        values = steps[quantity].to_numpy(float)
        outlook = self.watch.extend(values, steps[OTHER[quantity]].to_numpy(float))
        self.missing += len(values)
        for last in np.flatnonzero(np.isfinite(values))[-1:]:
            row = Outlook(*(part[last] for part in outlook))
            self.latest = _Reading(steps.index[last], float(values[last]), row, arrived)
            self.missing = len(values) - 1 - int(last)

    def write(self, now: float, *, live: bool) -> pd.DataFrame:
        """A row for each step ahead, if there is a forecast, and all else in `attrs`.

        A file that has stopped growing is silent to a `live` reader. To others it is stale.
        """
        latest, subject = self.latest, self.subject
        status = self._status(now, live)
        table = self._forecasts(latest if status in WITH_FORECAST else None)
        table.attrs = {
            "record": subject.record,
            "quantity": subject.quantity,
            "wind": subject.label,
            "status": status,
            "time": latest and latest.time,
            "clock": "UTC" if subject.utc else "record",
            "age_seconds": latest and round(self._age(latest, now), 1),
            "observed": latest and latest.value,
            "horizon_minutes": self.watch.blend.horizons * self.step_seconds / 60,
            "thresholds": self._warnings(latest if status in WITH_FORECAST else None),
        }
        return table

    def _status(self, now: float, live: bool) -> str:
        if (latest := self.latest) is None:
            return "silent"
        lost = self.missing * self.step_seconds
        rules = {
            "silent": lost > self.patience or (live and now - latest.arrived > self.patience),
            "stuck": latest.outlook.stuck,
            "starting": self.watch.measured < FEWEST_VALUES,
            "stale": self._age(latest, now) > self.patience,
        }
        return next((status for status, applies in rules.items() if applies), "ok")

    def _age(self, latest: _Reading, now: float) -> float:
        """The most that its time (in any zone, if it has none), its arrival or the empty rows since prove."""
        latest_moment = latest.time if self.subject.utc else latest.time + WESTMOST_ZONE
        return max(now - latest_moment.timestamp(), now - latest.arrived, self.missing * self.step_seconds)

    def _forecasts(self, reading: _Reading | None) -> pd.DataFrame:
        columns = ["time", "minutes", "forecast", "lower", "upper"]
        if reading is None:
            return pd.DataFrame(columns=columns)
        outlook = reading.outlook
        ahead = np.arange(1, len(outlook.forecast) + 1) * self.step_seconds
        times = reading.time + pd.to_timedelta(ahead, "s")
        parts = times, ahead / 60, outlook.forecast, outlook.lower, outlook.upper
        return pd.DataFrame(dict(zip(columns, parts, strict=True)))

    def _warnings(self, reading: _Reading | None) -> list[dict[str, Any]]:
        """Without a forecast a warning stays in force, and where there is none the state is unknown."""
        return [
            {
                "threshold": alarm.threshold,
                "probability": reading and float(reading.outlook.probability[column]),
                "warning": alarm.in_force if alarm.in_force or reading else None,
            }
            for column, alarm in enumerate(self.watch.alarms)
        ]
