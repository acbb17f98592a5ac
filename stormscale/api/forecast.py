"""The wind to come at a site's anemometers, once or for as long as their loggers write."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from queue import Empty, Queue, ShutDown
from threading import Thread
from typing import Any

import pandas as pd

from stormscale.api.anemometer import Anemometer, Settings
from stormscale.api.outlook import Outlook
from stormscale.errors import InputError
from stormscale.forecast.warning.network import combined, gravity
from stormscale.settings.pipeline import parse
from stormscale.storage import Location

type Records = Location | Sequence[Location]

STALLED_SECONDS = 10  # A reader that is so much overdue hangs, as on a lost network drive.


def forecast_wind(record: Records, **options: Any) -> pd.DataFrame:
    """Forecast from the end of a record: `time`, `minutes`, `forecast`, `lower` and `upper`, in m/s.

    The table's `attrs` say which wind is meant, how old the data are, and for each threshold the probability
    and the warning. A silent, stuck or suspect sensor gives no rows, and its `status` says so. Of a list of
    records it describes the gravest, with the `thresholds` of all together and each in `records`.

    The options are `horizons`, `on` ("mean" or "peak"), `thresholds` (m/s) and `late_after` (seconds), and
    for the files `columns`, `units`, `timezone`, `date_format` and `encoding`. With `track`, `points` and
    perhaps `workspace`, the table goes on through the storm's hours.
    """
    site = Site(record, **options)
    return site.with_outlook(site.once(), wait=True)


def follow(record: Records, **options: Any) -> Iterator[pd.DataFrame]:
    """Yield a table like that of `forecast_wind` now, and then one for each row that a logger adds.

    When none comes, it yields one every `heartbeat` seconds, with the data's age. It never ends by itself.
    Until the file exists and holds wind, the status is `waiting`.
    """
    yield from Site(record, **options).follow()


def state(table: pd.DataFrame) -> tuple[list[bool | None], list[str]]:
    """The warnings now, and each record's status."""
    records = table.attrs.get("records", [table.attrs])
    return [one["warning"] for one in combined(records)], [about["status"] for about in records]


class Site:
    """Among several records, one that cannot be read is unknown, and does not stop the others."""

    def __init__(self, records: Records, **options: Any) -> None:
        given = {name: value for name, value in options.items() if value is not None}
        storm = {name: given.pop(name) for name in ("track", "points", "workspace") if name in given}
        self.settings = parse(Settings, given, place="forecast")
        listed = [records] if isinstance(records, str | os.PathLike) else records
        self.anemometers = [Anemometer(record, self.settings) for record in listed]
        if not listed:
            raise InputError("forecast needs a record.")
        if storm and not {"track", "points"} <= storm.keys():
            raise InputError("The hours ahead need both --track and --points.")
        self.outlook = Outlook(self.anemometers, **storm) if storm else None

    def once(self) -> pd.DataFrame:
        tables, errors = [], []
        for anemometer in self.anemometers:
            try:
                tables.append(anemometer.once())
            except (InputError, OSError) as error:
                tables.append(anemometer.unread(str(error)))
                errors.append(error)
        if len(errors) == len(tables):
            raise errors[0]
        return _together(tables) if tables[1:] else tables[0]

    def follow(self) -> Iterator[pd.DataFrame]:
        first, *others = self.anemometers
        return map(self.with_outlook, self._follow_all() if others else first.follow())

    def with_outlook(self, table: pd.DataFrame, *, wait: bool = False) -> pd.DataFrame:
        return self.outlook.extend(table, wait=wait) if self.outlook else table

    def _follow_all(self) -> Iterator[pd.DataFrame]:
        news, heartbeat = Queue[tuple[Anemometer, pd.DataFrame]](), self.settings.heartbeat
        latest = {one: (time.monotonic(), one.unread("It is being opened.")) for one in self.anemometers}
        for one in latest:
            Thread(target=_read, args=(one, news), daemon=True).start()
        try:
            while True:
                with suppress(Empty):
                    one, table = news.get(timeout=heartbeat)
                    latest[one] = time.monotonic(), table
                overdue = time.monotonic() - heartbeat - STALLED_SECONDS
                yield _together(
                    [
                        table if at > overdue else one.unread("Its file does not answer.")
                        for one, (at, table) in latest.items()
                    ]
                )
        finally:
            news.shutdown()


def _read(anemometer: Anemometer, news: Queue[tuple[Anemometer, pd.DataFrame]]) -> None:
    with suppress(ShutDown):
        while True:
            try:
                for table in anemometer.follow():
                    news.put((anemometer, table))
            except (InputError, OSError) as error:
                news.put((anemometer, anemometer.unread(str(error))))
                time.sleep(anemometer.settings.heartbeat)


def _together(tables: list[pd.DataFrame]) -> pd.DataFrame:
    records = [table.attrs | {"forecasts": table.to_dict("records")} for table in tables]
    table = max(tables, key=lambda one: gravity(one.attrs)).copy()
    table.attrs |= {"thresholds": combined(records), "records": records}
    return table
