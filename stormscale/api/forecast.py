"""The next minutes of an anemometer's wind, once or for as long as its logger writes."""

import logging
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from stormscale import storage
from stormscale.errors import InputError
from stormscale.forecast.warning.bulletin import OTHER, Bulletins, Subject
from stormscale.forecast.warning.live import FEWEST_VALUES
from stormscale.readers.anemometers.feed import Feed
from stormscale.readers.anemometers.records import NotLinesError, TooShortError, read_record
from stormscale.readers.tables.files import file_stem
from stormscale.readers.tables.series import describe_dropped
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
    and the warning. A silent, stuck or suspect sensor gives no rows, and its `status` says so.

    The options are `horizons`, `on` ("mean" or "peak"), `thresholds` (m/s) and `late_after` (seconds), and
    for the file `columns`, `units`, `timezone`, `date_format` and `encoding`.
    """
    settings, file = _settings(options), _only(storage.list_files([record]), record)
    try:
        feed = Feed(file.url, settings, growing=False)
    except TooShortError:
        read_record(file.url, settings)  # It may know a better reason, such as times that cannot be read.
        raise
    bulletins = _start(file, feed, settings)
    table = bulletins.write(time.time(), live=False)
    if table.attrs["status"] in ("waiting", "starting"):
        raise InputError(
            f"{file.url} is too short: it has {bulletins.watch.measured} valid steps of "
            f"{bulletins.subject.label}, and a forecast needs {FEWEST_VALUES}."
        )
    return table


def follow(record: Location, **options: Any) -> Iterator[pd.DataFrame]:
    """Yield a table like that of `forecast_wind` now, and then one for each row that the logger adds.

    When none comes, it yields one every `heartbeat` seconds, with the data's age. It never ends by itself.
    Until the file exists and holds wind, the status is `waiting`.
    """
    settings = _settings(options)
    file, feed = yield from _await_rows(record, settings)
    bulletins = _start(file, feed, settings)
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
        if news is None:
            _pause(file.url)
            continue
        _tell_dropped(feed)
        misplaced = feed.timeline.take_misplaced()
        for row in _by_row(news) or [news] * bool(len(misplaced)):
            bulletins.take(row, feed.timeline.step, time.time())
            bulletins.heed(misplaced)
            yield bulletins.write(time.time(), live=True)
            told, trouble = time.monotonic(), ""


def _settings(options: dict[str, Any]) -> Settings:
    given = {name: value for name, value in options.items() if value is not None}
    return parse(Settings, given, place="forecast")


def _only(files: list[File], record: Location) -> File:
    file, *others = files
    if others:
        raise InputError(f"{record} holds {len(others) + 1} files, and a forecast is for one. Name it.")
    return file


def _await_rows(record: Location, settings: Settings) -> Generator[pd.DataFrame, None, tuple[File, Feed]]:
    """Wait for a logger that has hardly begun its file, if at all, until that shows which winds it has."""
    url, told, found = storage.to_url(record), -np.inf, list[File]()
    subject = Subject(file_stem(url), settings.on or "peak", "wind", utc=False)
    waiting = Bulletins(subject, settings.horizons, sorted(set(settings.thresholds)), None)
    while True:
        before, found = found, storage.list_files([record], required=False)
        if found and found != before:
            with suppress(TooShortError):
                feed = Feed(_only(found, record).url, settings, growing=True)
                if feed.history.notna().any(axis=None):
                    return found[0], feed
        if time.monotonic() - told >= settings.heartbeat:
            table = waiting.write(time.time(), live=True)
            table.attrs["notes"] = [f"{url} {'holds no wind' if found else 'does not exist'} yet."]
            yield table
            told = time.monotonic()
        _pause(url)


def _start(file: File, feed: Feed, settings: Settings) -> Bulletins:
    measured, source = feed.history.notna().any(), feed.logger
    quantity = settings.on or ("peak" if measured["peak"] else "mean")
    _tell_dropped(feed)
    if not measured[quantity] and measured[OTHER[quantity]]:
        raise InputError(
            f"{file.url} has no {quantity} wind. "
            f"Name its column with --{quantity}, or use --on {OTHER[quantity]}."
        )
    if quantity == "mean" and not settings.on and "peak" in source.columns:
        log.warning("%s: %s holds no valid peak, so the mean is forecast.", file.url, source.columns["peak"])
    label = RAW_LABELS[quantity] if source.raw else f"{quantity} wind"
    columns = {"time": ", ".join(source.clock.columns)} | source.columns
    subject = Subject(source.name, quantity, label, source.utc, settings.on != "mean", columns)
    bulletins = Bulletins(subject, settings.horizons, sorted(set(settings.thresholds)), settings.late_after)
    bulletins.take(feed.history, feed.timeline.step, min(file.modified, time.time()))
    bulletins.heed(feed.timeline.take_misplaced())
    newest = bulletins.latest
    if newest and source.utc and newest.time.timestamp() > time.time() + bulletins.patience:
        log.warning("%s is dated in the future, so its age is the file's. Check its clock.", file.url)
    return bulletins


def _tell_dropped(feed: Feed) -> None:
    if dropped := feed.logger.dropped:
        log.warning("Left out of %s: %s.", feed.logger.name, describe_dropped(dropped))
        dropped.clear()


def _by_row(steps: pd.DataFrame) -> list[pd.DataFrame]:
    """Each row that the logger wrote, with the gap before it."""
    ends = np.flatnonzero(steps.index.notna()) + 1
    return [steps[start:end] for start, end in pairwise([0, *ends])]


def _pause(url: str) -> None:
    time.sleep(S3_POLL_SECONDS if storage.is_remote(url) else POLL_SECONDS)
