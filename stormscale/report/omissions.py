"""What was left out and why, and whether the surrogate shown is in use."""

from collections.abc import Mapping, Sequence

import pandas as pd

from stormscale.errors import about
from stormscale.report.blocks import Alert, Part, Section, Table, Tables
from stormscale.report.status import Standing, Status

MOST_LINES = 4


def describe(status: Status, tables: Tables, notices: Sequence[str]) -> Part:
    """`tables` may hold `dropped`, from the features stage, and the benchmark's `skipped` and `records`."""
    lists = {"Set aside": status.set_aside, "Waiting for": status.waiting}
    rows = [(what.lower(), *entry) for what, reasons in lists.items() for entry in reasons.items()]
    dropped, skipped, records = (
        tables.get(name, pd.DataFrame()) for name in ("dropped", "skipped", "records")
    )
    blocks = [
        Table("set_aside", pd.DataFrame(rows, columns=["state", "name", "reason"])),
        Table("skipped", skipped),
        Table("dropped", dropped),
        Table("notices", pd.DataFrame({"notice": list(dict.fromkeys(notices))})),
        Table("records", records, records.drop(columns="file", errors="ignore").dropna(axis=1, how="all")),
    ]
    lists["Left out of the benchmark"] = {row.record: row.reason for row in skipped.itertuples()}
    alerts = _standing(status.release) + [
        _listing(what, reasons) for what, reasons in lists.items() if reasons
    ]
    scope = [f"release {status.release.id} ({status.release.status})"] if status.release else []
    return Part(scope, alerts, sections=[Section("data", blocks)])


def _standing(release: Standing | None) -> list[Alert]:
    if release is None or release.status == "current":
        return []
    title = f"The surrogate in this report is not in use: release {release.id} was {release.status}."
    reason = [f"The gate found that {release.reason}."] if release.reason else []
    serving = (
        f"Predictions come from release {release.current}." if release.current else "No release is current."
    )
    return [Alert(title, [*reason, serving])]


def _listing(what: str, reasons: Mapping[str, str]) -> Alert:
    lines = [about(name, reason) for name, reason in reasons.items()]
    more = [f"… and {len(lines) - MOST_LINES} more, under Data notes."] if len(lines) > MOST_LINES else []
    return Alert(f"{what}: {len(lines)}", lines[:MOST_LINES] + more)
