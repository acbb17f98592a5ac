"""The next minutes of an anemometer's wind, once or for as long as its logger writes."""

import logging
import time
from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from stormscale import storage
from stormscale.errors import InputError
from stormscale.forecast.warning.bulletin import OTHER, Bulletins, Subject
from stormscale.forecast.warning.live import FEWEST_VALUES
from stormscale.readers.anemometers.feed import HISTORY, Feed
from stormscale.readers.anemometers.records import Logger, NotLinesError, Record, TooShortError, read_record
from stormscale.settings.inputs import TableLayout
from stormscale.settings.pipeline import parse
from stormscale.storage import File, Location

log = logging.getLogger(__name__)

POLL_SECONDS, S3_POLL_SECONDS = 0.05, 1.0
RAW_LABELS = {"mean": "1-minute mean wind", "peak": "3-second peak wind"}


class Settings(TableLayout):
    """`on` is the peak unless the record has none. `heartbeat` and `late_after` are in seconds."""

    horizons: int = Field(6, ge=1, le=60)
    on: Literal["mean", "peak"] | None = None
    thresholds: tuple[Annotated[float, Field(gt=0, le=150)], ...] = Field((), max_length=20)
    heartbeat: PositiveFloat = 5
    late_after: PositiveFloat | None = None


def forecast_wind(record: Location, **options: Any) -> pd.DataFrame:
    """Forecast from the end of a record: `time`, `minutes`, `forecast`, `lower` and `upper`, in m/s.

    The table's `attrs` say which wind is meant, how old the data are, and for each threshold the probability
    and the warning. A silent or stuck sensor gives no rows, and its `status` says so.

    The options are `horizons`, `on` ("mean" or "peak"), `thresholds` (m/s) and `late_after` (seconds), and
    for the file `columns`, `units`, `timezone`, `date_format` and `encoding`.
    """
    settings, file = _settings(options), _one_file(record)
    source: Logger | Record
    try:
        feed = Feed(file.url, settings)
        source, steps = feed.logger, feed.history(growing=False)
    except NotLinesError, TooShortError:
        source = read_record(file.url, settings)
        steps = source.frame[-HISTORY:]
    bulletins = _start(file, source, steps, settings)
    table = bulletins.write(time.time(), live=False)
    if bulletins.latest is None or table.attrs["status"] == "starting":
        raise InputError(
            f"{file.url} is too short: it has {bulletins.watch.measured} valid steps of "
            f"{bulletins.subject.label}, and a forecast needs {FEWEST_VALUES}."
        )
    return table


def follow(record: Location, **options: Any) -> Iterator[pd.DataFrame]:
    """Yield a table like that of `forecast_wind` now, and then one for each row that the logger adds.

    When none comes, it yields one every `heartbeat` seconds, with the data's age. It never ends by itself.
    """
    settings = _settings(options)
    file, feed, steps = _await_rows(record, settings)
    bulletins = _start(file, feed.logger, steps, settings)
    told, trouble = -np.inf, ""
    while True:
        if time.monotonic() - told >= settings.heartbeat:
            yield bulletins.write(time.time(), live=True)
            told = time.monotonic()
        try:
            news = feed.news()
        except (InputError, OSError) as error:
            if str(error) != trouble and not isinstance(error, NotLinesError | TooShortError):
                log.warning("%s Still watching.", error)
            news, trouble = None, str(error)
        for row in () if news is None else _by_row(news):
            bulletins.take(row, time.time())
            yield bulletins.write(time.time(), live=True)
            told, trouble = time.monotonic(), ""
        if news is None:
            _pause(file)


def _settings(options: dict[str, Any]) -> Settings:
    given = {name: value for name, value in options.items() if value is not None}
    return parse(Settings, given, place="forecast")


def _one_file(record: Location) -> File:
    file, *others = storage.list_files([record])
    if others:
        raise InputError(f"{record} holds {len(others) + 1} files, and a forecast is for one. Name it.")
    return file


def _await_rows(record: Location, settings: Settings) -> tuple[File, Feed, pd.DataFrame]:
    """Wait for a logger that has only just begun its file, until that shows which winds it has."""
    told = -np.inf
    while True:
        file = _one_file(record)
        try:
            if file.size:
                feed = Feed(file.url, settings)
                if (steps := feed.history(growing=True)).notna().any(axis=None):
                    return file, feed, steps
        except TooShortError:
            pass
        if time.monotonic() - told >= settings.heartbeat:
            log.warning("%s holds no wind yet, so the wind is unknown. Waiting.", file.url)
            told = time.monotonic()
        time.sleep(0.2)


def _start(file: File, source: Logger | Record, steps: pd.DataFrame, settings: Settings) -> Bulletins:
    measured = steps.notna().any()
    quantity = settings.on or ("peak" if measured["peak"] else "mean")
    if not measured[quantity] and measured[OTHER[quantity]]:
        raise InputError(
            f"{file.url} has no {quantity} wind. "
            f"Name its column with --{quantity}, or use --on {OTHER[quantity]}."
        )
    label = RAW_LABELS[quantity] if isinstance(source, Logger) and source.raw else f"{quantity} wind"
    subject = Subject(source.name, quantity, label, source.step, source.utc)
    bulletins = Bulletins(subject, settings.horizons, sorted(set(settings.thresholds)), settings.late_after)
    bulletins.take(steps, min(file.modified, time.time()))
    newest = bulletins.latest
    if newest and source.utc and newest.time.timestamp() > time.time() + bulletins.patience:
        log.warning("%s is dated in the future, so its age is the file's. Check its clock.", file.url)
    return bulletins


def _by_row(steps: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Each row that the logger wrote, with the gap before it."""
    ends = np.flatnonzero(steps.index.notna()) + 1
    return (steps[start:end] for start, end in pairwise([0, *ends]))


def _pause(file: File) -> None:
    time.sleep(S3_POLL_SECONDS if storage.is_remote(file.url) else POLL_SECONDS)
