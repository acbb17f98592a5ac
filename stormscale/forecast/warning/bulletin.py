"""What an operator is told: the latest forecast, the warnings in force, and whether to trust them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stormscale.forecast.warning.live import FEWEST_VALUES, Outlook, Watch
from stormscale.forecast.warning.state import hold_steps

OTHER = {"mean": "peak", "peak": "mean"}
WITH_FORECAST = ("ok", "stale")
WESTMOST_ZONE = pd.Timedelta(hours=12)
HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
MISPLACED = (
    "Rows of up to {:.1f} m/s have a wrong time or none, or precede a gap. They count for the warning."
)


@dataclass(frozen=True)
class Subject:
    """The wind that is forecast. `label` says in words which it is, and `columns` where it was read.

    With `either`, the other wind reaching a threshold warns too.
    """

    record: str
    quantity: str
    label: str
    utc: bool
    either: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)

    @property
    def for_peak(self) -> bool:
        """Whether the mean was taken only because the column of peaks holds none."""
        return self.quantity == "mean" and self.either and "peak" in self.columns


class _Reading(NamedTuple):
    """The newest measured value. `arrived` is when it was written, in Unix seconds."""

    time: pd.Timestamp
    value: float
    outlook: Outlook
    arrived: float


class Bulletins:
    """Takes a record's steps, and writes a bulletin whenever it is asked, whether or not any have come.

    Data count as late after `late_after` seconds: by default two steps and half a minute.
    """

    def __init__(
        self, subject: Subject, horizons: int, thresholds: Sequence[float], late_after: float | None
    ) -> None:
        self.subject, self.late_after = subject, late_after
        self.watch = Watch(horizons, thresholds, 1, either=subject.either, for_peak=subject.for_peak)
        self.peaks = pd.Series(dtype=float)
        self.latest: _Reading | None = None
        self.steps, self.missing = 0, 0
        self.notes: dict[str, tuple[int, str]] = {}

    @property
    def step_seconds(self) -> float:
        return 60 * self.watch.step_minutes

    @property
    def patience(self) -> float:
        return self.late_after or 2 * self.step_seconds + 30

    def take(self, steps: pd.DataFrame, step: pd.Timedelta, arrived: float) -> None:
        """`steps` has `mean` and `peak`, and continues those taken before. `step` is the present one."""
        self.watch.set_step(step.total_seconds() / 60)
        if steps.empty:
            return
        values, other = self._winds(steps)
        outlook = self.watch.extend(values, other)
        self.missing += len(values)
        for last in np.flatnonzero(np.isfinite(values) & ~outlook.spike)[-1:]:
            row = Outlook(*(part[last] for part in outlook))
            self.latest = _Reading(steps.index[last], float(values[last]), row, arrived)
            self.missing = len(values) - 1 - int(last)
        self._note(
            steps,
            outlook.spike,
            "The peak of {peak:.1f} m/s at {time} is suspect and left out: its mean is only {mean:.1f} m/s.",
        )
        if self.subject.quantity == "peak":
            self._note(
                steps,
                np.isnan(values) & np.isfinite(other),
                "The peak is missing at {time}. It cannot be less than the mean, {mean:.1f} m/s.",
            )
            credible = steps["peak"][
                np.isfinite(values) & ~(outlook.spike | outlook.stuck | outlook.collapsed)
            ]
            if len(credible) and self.subject.utc:
                peaks = pd.concat([self.peaks, credible]) if len(self.peaks) else credible
                self.peaks = peaks[(peaks.index > peaks.index[-1] - DAY) & (peaks.index <= peaks.index[-1])]
        self.steps += len(values)

    def heed(self, rows: pd.DataFrame, text: str = MISPLACED) -> None:
        """Take recent rows that have no place among the last steps."""
        if len(rows):
            self.watch.heed(*self._winds(rows))
            if (wind := rows.max().max()) >= min(self.watch.thresholds, default=np.inf):
                self.notes[text] = self.steps, text.format(wind)

    def hourly_gusts(self) -> dict[pd.Timestamp, float]:
        """The highest credible peak of the last day's finished hours, if most of their steps have one."""
        if (peaks := self.peaks).empty or self.step_seconds > HOUR.total_seconds():
            return {}
        hours = peaks.groupby(pd.DatetimeIndex(peaks.index).ceil("h"))
        gusts = hours.max()[hours.size() * self.watch.step_minutes > 45]
        return {pd.Timestamp(str(hour)): gust for hour, gust in gusts.items() if hour <= peaks.index[-1]}

    def _winds(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        return rows[self.subject.quantity].to_numpy(float), rows[OTHER[self.subject.quantity]].to_numpy(float)

    def _note(self, steps: pd.DataFrame, where: np.ndarray, text: str) -> None:
        for last in np.flatnonzero(where)[-1:]:
            self.notes[text] = (
                self.steps + last,
                text.format(time=f"{steps.index[last]:%H:%M}", **steps.iloc[last]),
            )

    def write(self, now: float, *, live: bool, trouble: str = "") -> pd.DataFrame:
        """A row for each step ahead, if there is a forecast, and all else in `attrs`.

        A file that has stopped growing is silent to a `live` reader. To others it is stale.
        While there is `trouble` in reading it, the wind is not known to be quiet.
        """
        latest, subject = self.latest, self.subject
        status = self._status(now, live)
        since = self.steps - hold_steps(self.watch.step_minutes)
        table = self._forecasts(latest if status in WITH_FORECAST else None)
        table.attrs = {
            "record": subject.record,
            "quantity": subject.quantity,
            "wind": subject.label,
            "columns": dict(subject.columns),
            "status": status,
            "notes": [text for step, text in self.notes.values() if step >= since]
            + [trouble] * bool(trouble),
            "time": latest and latest.time,
            "clock": "UTC" if subject.utc else "record",
            "age_seconds": latest and round(self._age(latest, now), 1),
            "observed": latest and latest.value,
            "horizon_minutes": self.watch.blend.horizons * self.step_seconds / 60,
            "thresholds": self._warnings(latest if status in WITH_FORECAST else None, bool(trouble)),
        }
        return table

    def _status(self, now: float, live: bool) -> str:
        if (latest := self.latest) is None:
            return "waiting"
        lost = self.missing * self.step_seconds
        rules = {
            "silent": lost > self.patience or (live and now - latest.arrived > self.patience),
            "stuck": latest.outlook.stuck,
            "suspect": latest.outlook.collapsed,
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

    def _warnings(self, reading: _Reading | None, in_doubt: bool) -> list[dict[str, Any]]:
        """Without a forecast a warning stays in force, and where there is none the state is unknown."""
        return [
            {
                "threshold": alarm.threshold,
                "probability": reading and float(reading.outlook.probability[column]),
                "warning": alarm.in_force
                if alarm.in_force or (reading and alarm.clear and not in_doubt)
                else None,
            }
            for column, alarm in enumerate(self.watch.alarms)
        ]
