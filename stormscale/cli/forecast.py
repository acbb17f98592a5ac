"""stormscale forecast"""

import json
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from stormscale.cli.record_options import DateFormat, Encoding, Mean, Peak, Time, Timezone, Units, columns

if TYPE_CHECKING:
    from pandas import DataFrame

STATUSES = {
    "ok": "",
    "stale": "STALE: this is a forecast from that time, and does not tell the wind now.",
    "waiting": "WAITING: the wind is unknown.",
    "suspect": "SENSOR SUSPECT: a strong wind fell to almost nothing at once. The wind is unknown.",
    "starting": "STARTING: too few values for a forecast. The wind to come is unknown.",
    "stuck": "SENSOR STUCK: it keeps repeating that value. The wind is unknown.",
    "silent": "SENSOR SILENT: no valid value has come since. The wind is unknown.",
}
WARNINGS = {True: "WARNING", False: "no warning", None: "UNKNOWN"}
SPANS = {"days": 86400, "h": 3600, "min": 60, "s": 1}


def forecast(
    record: Annotated[str, Argument(metavar="RECORD", help="An anemometer's file, of means or raw samples.")],
    horizons: Annotated[int, Option(help="How many steps ahead to forecast.")] = 6,
    on: Annotated[
        str | None, Option(metavar="mean|peak", help="Which wind. [default: the peak, if any]")
    ] = None,
    threshold: Annotated[
        list[float] | None, Option(metavar="M/S", help="Warn of this wind. Repeatable.")
    ] = None,
    follow: Annotated[bool, Option("--follow", help="Keep reading as the file grows.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each update.")] = False,
    heartbeat: Annotated[float, Option(metavar="SECONDS", help="Report this often when nothing comes.")] = 5,
    late_after: Annotated[
        float | None, Option(metavar="SECONDS", help="When data count as late. [default: 2 steps and 30 s]")
    ] = None,
    time: Time = None,
    mean: Mean = None,
    peak: Peak = None,
    units: Units = None,
    timezone: Timezone = None,
    date_format: DateFormat = None,
    encoding: Encoding = None,
) -> None:
    """Forecast an anemometer's next steps, and warn of strong wind."""
    from stormscale.api import forecast as api

    options: dict[str, Any] = {"columns": columns(time=time, mean=mean, peak=peak), "encoding": encoding}
    options |= {"units": units, "timezone": timezone, "date_format": date_format}
    options |= {"horizons": horizons, "on": on, "thresholds": threshold, "late_after": late_after}
    if not follow:
        print((to_json if as_json else to_page)(api.forecast_wind(record, **options)))
        return
    for table in api.follow(record, heartbeat=heartbeat, **options):
        print((to_json if as_json else to_line)(table), flush=True)


def to_json(table: DataFrame) -> str:
    fields = table.attrs | {"units": "m/s", "forecasts": table.to_dict("records")}
    return json.dumps(_plain(fields), allow_nan=False)


def to_page(table: DataFrame) -> str:
    about = table.attrs
    lines = [_heading(about), STATUSES[about["status"]], *about["notes"], _columns(about)]
    if len(table):
        lines.append("minutes   time  forecast  90% interval")
        lines += [
            f"{row.minutes:+7g}  {row.time:%H:%M}  {row.forecast:8.1f}  {row.lower:4.1f} to {row.upper:4.1f}"
            for row in table.itertuples()
        ]
    return "\n".join(filter(None, lines + _chances(about)))


def to_line(table: DataFrame) -> str:
    about = table.attrs
    ahead = [
        f"{row.minutes:+g} min: {row.forecast:.1f} ({row.lower:.1f} to {row.upper:.1f})"
        for row in table.tail(1).itertuples()
    ]
    parts = _heading(about), STATUSES[about["status"]], *about["notes"], *ahead, *_chances(about)
    return " | ".join(filter(None, [*parts, _columns(about)]))


def _columns(about: dict[Any, Any]) -> str:
    read = "; ".join(f'{ours} from "{theirs}"' for ours, theirs in about["columns"].items())
    return read and f"Columns: {read}"


def _heading(about: dict[Any, Any]) -> str:
    if about["time"] is None:
        return str(about["record"])
    clock = "UTC," if about["clock"] == "UTC" else "on the record's own clock, at least"
    wind = f"{about['wind']} {about['observed']:.1f} m/s at {about['time']:%Y-%m-%d %H:%M}"
    return f"{about['record']}: {wind} {clock} {_duration(about['age_seconds'])} old"


def _duration(seconds: float) -> str:
    unit = next((unit for unit, size in SPANS.items() if seconds >= 2 * size), "s")
    return f"{seconds // SPANS[unit]:.0f} {unit}"


def _chances(about: dict[Any, Any]) -> list[str]:
    from stormscale.forecast.warning.state import LIFT_BELOW

    lines, when = [], " at that time" if about["status"] == "stale" else ""
    for entry in about["thresholds"]:
        chance = "no probability"
        if (probability := entry["probability"]) is not None:
            percent = "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"
            chance = f"probability {percent} within {about['horizon_minutes']:g} min"
        held = " (held from earlier)" if entry["warning"] and (probability or 0) < LIFT_BELOW else ""
        if entry["warning"] is None and probability is not None:
            held = " (too short a quiet spell since the record began, or since a doubtful reading)"
        elif about["notes"]:
            held = ""
        lines.append(f"{entry['threshold']:g} m/s: {chance}, {WARNINGS[entry['warning']]}{when}{held}")
    return lines


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return round(value, 4) if isinstance(value, float) else value
