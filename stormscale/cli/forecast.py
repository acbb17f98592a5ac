"""stormscale forecast"""

import json
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from stormscale.cli.on_change import OnChange
from stormscale.cli.record_options import DateFormat, Encoding, Mean, Peak, Time, Timezone, Units, columns
from stormscale.errors import InputError, in_percent

if TYPE_CHECKING:
    from pandas import DataFrame

STATUSES = {
    "ok": "",
    "stale": "STALE: this is a forecast from that time, and does not tell the wind now.",
    "waiting": "WAITING: the wind is unknown.",
    "suspect": "SENSOR SUSPECT: it reads almost nothing, as if it had lost its cups. The wind is unknown.",
    "starting": "STARTING: too few values for a forecast. The wind to come is unknown.",
    "stuck": "SENSOR STUCK: it keeps repeating that value. The wind is unknown.",
    "silent": "SENSOR SILENT: no valid value has come since. The wind is unknown.",
}
WARNINGS = {True: "WARNING", False: "no warning", None: "UNKNOWN"}
WIND = "{forecast:8.1f}  {lower:4.1f} to {upper:4.1f}"
SPANS = {"days": 86400, "h": 3600, "min": 60, "s": 1}


def forecast(
    records: Annotated[
        list[str], Argument(metavar="RECORD", help="Each anemometer's file, of means or raw samples.")
    ],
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
    on_change: Annotated[
        str | None, Option(metavar="COMMAND", help="Give it the JSON line when a warning or status changes.")
    ] = None,
    track: Annotated[
        str | None, Option(metavar="FILE", help="Add the hours of this storm track, or of a folder's newest.")
    ] = None,
    points: Annotated[str | None, Option(metavar="FILE", help="The places for --track.")] = None,
    workspace: Annotated[str | None, Option(metavar="URL", help="The surrogate for --track.")] = None,
    time: Time = None,
    mean: Mean = None,
    peak: Peak = None,
    units: Units = None,
    timezone: Timezone = None,
    date_format: DateFormat = None,
    encoding: Encoding = None,
) -> None:
    """Forecast the next steps of anemometers, and warn of strong wind."""
    from stormscale.api import forecast as api

    options: dict[str, Any] = {"columns": columns(time=time, mean=mean, peak=peak), "encoding": encoding}
    options |= {"units": units, "timezone": timezone, "date_format": date_format}
    options |= {"horizons": horizons, "on": on, "thresholds": threshold, "late_after": late_after}
    watch = api.Site(records, heartbeat=heartbeat, track=track, points=points, workspace=workspace, **options)
    command = OnChange(on_change)
    if follow:
        shown = None
        for table in watch.follow():
            command.tell(api.state(table), _for_command(table))
            print((to_json if as_json else to_line)(table), flush=True)
            if not as_json and shown != (shown := table.attrs.get("outlook")) and (lines := _hours(table)):
                print(*lines, sep="\n", flush=True)
        return
    table = watch.once()
    command.tell(api.state(table), _for_command(table))
    if not as_json:
        print(to_page(table), flush=True)
    table = watch.with_outlook(table, wait=True)
    if lines := [to_json(table)] if as_json else _hours(table):
        print(*lines, sep="\n", flush=True)
    command.finish()
    if problem := table.attrs.get("outlook", {}).get("problem"):
        raise InputError(problem)


def _for_command(table: DataFrame) -> Callable[[], str]:
    from stormscale.forecast.warning.network import combined

    about = table.attrs
    return lambda: to_json(table, thresholds=combined(about.get("records", [about])))


def to_json(table: DataFrame, **changed: Any) -> str:
    fields = table.attrs | changed | {"units": "m/s", "forecasts": table.to_dict("records")}
    return json.dumps(_plain(fields), allow_nan=False)


def to_page(table: DataFrame) -> str:
    return "\n\n".join([*(_page(about) for about in _records(table)), *_together(table)])


def to_line(table: DataFrame) -> str:
    return " || ".join([*_together(table), *(_line(about) for about in _records(table))])


def _records(table: DataFrame) -> list[dict[Any, Any]]:
    steps = [row for row in table.to_dict("records") if row.get("source") != "track"]
    return list(table.attrs.get("records", [table.attrs | {"forecasts": steps}]))


def _together(table: DataFrame) -> list[str]:
    states = [f"{one['threshold']:g} m/s: {WARNINGS[one['warning']]}" for one in table.attrs["thresholds"]]
    return [f"All records: {'; '.join(states)}"] if states and "records" in table.attrs else []


def _page(about: dict[Any, Any]) -> str:
    lines = [_heading(about), STATUSES[about["status"]], *about["notes"], _columns(about)]
    if about["forecasts"]:
        lines.append("minutes   time  forecast  90% interval")
        lines += [f"{{minutes:+7g}}  {{time:%H:%M}}  {WIND}".format(**row) for row in about["forecasts"]]
    return "\n".join(filter(None, lines + _chances(about)))


def _line(about: dict[Any, Any]) -> str:
    form = "{minutes:+g} min: {forecast:.1f} ({lower:.1f} to {upper:.1f})"
    ahead = [form.format(**row) for row in about["forecasts"][-1:]]
    parts = _heading(about), STATUSES[about["status"]], *about["notes"], *ahead, *_chances(about)
    return " | ".join(filter(None, [*parts, _columns(about)]))


def _hours(table: DataFrame) -> list[str]:
    """The track's part of the timeline: its first six hours, and then every third."""
    if not (outlook := table.attrs.get("outlook")):
        return []
    lines = [*outlook["notes"], outlook["problem"]]
    lines += [f"The hours follow the gusts measured at station {name}." for name in outlook["stations"]]
    for point, hours in table[table["source"] == "track"].groupby("point", sort=False):
        lines.append(f"{point}: each hour's {outlook['wind']} in {outlook['storm']}, from {outlook['track']}")
        lines.append("  hours    time (UTC)  forecast  90% interval")
        rows = hours.assign(hours=hours["minutes"] / 60).to_dict("records")
        lines += [
            f"{{hours:+7.1f}}  {{time:%d %b %H:%M}}  {WIND}".format(**row) for row in rows[:6] + rows[8::3]
        ]
        lines += [_odds(row) for row in outlook["summary"] if row["point"] == point]
    return list(filter(None, lines))


def _odds(row: dict[str, Any]) -> str:
    names = "earliest_onset", "likely_onset", "likely_end", "latest_end"
    times = [f"{name.replace('_', ' ')} {row[name]:%d %b %H:%M}" for name in names if row[name]]
    return ", ".join(
        [f"{row['threshold']:g} m/s: probability {in_percent(row['probability'])} in the storm", *times]
    )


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
            chance = f"probability {in_percent(probability)} within {about['horizon_minutes']:g} min"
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
