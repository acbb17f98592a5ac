"""One anemometer's bulletins, once or for as long as its logger writes."""

import logging
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from stormscale import storage
from stormscale.errors import InputError
from stormscale.forecast.warning.bulletin import OTHER, Bulletins, Subject
from stormscale.forecast.warning.live import FEWEST_VALUES
from stormscale.readers.anemometers.feed import Feed
from stormscale.readers.anemometers.records import TooShortError, read_record
from stormscale.readers.anemometers.samples import highest_gust
from stormscale.readers.tables.files import file_stem
from stormscale.readers.tables.series import describe_dropped
from stormscale.settings.inputs import TableLayout
from stormscale.storage import File, Location

log = logging.getLogger(__name__)

POLL_SECONDS, S3_POLL_SECONDS = 0.05, 1.0
RAW_LABELS = {"mean": "1-minute mean wind", "peak": "3-second peak wind"}
OPEN_MINUTE = "A gust of {:.1f} m/s was measured before its minute had ended."


class Settings(TableLayout):
    """`on` is the peak unless the record has none. `heartbeat` and `late_after` are in seconds."""

    horizons: int = Field(6, ge=1, le=60)
    on: Literal["mean", "peak"] | None = None
    thresholds: tuple[Annotated[float, Field(gt=0, le=150)], ...] = Field((), max_length=20)
    heartbeat: PositiveFloat = 5
    late_after: PositiveFloat | None = None


class Anemometer:
    def __init__(self, record: Location, settings: Settings) -> None:
        self.record, self.settings, self.url = record, settings, storage.to_url(record)
        subject = Subject(file_stem(self.url), settings.on or "peak", "wind", utc=False)
        self.bulletins = Bulletins(subject, settings.horizons, sorted(set(settings.thresholds)), None)

    def unread(self, reason: str) -> pd.DataFrame:
        """What is known while the file gives nothing. A warning in force stays so."""
        return self.bulletins.write(time.time(), live=True, trouble=reason)

    def once(self) -> pd.DataFrame:
        file = _only(storage.list_files([self.record]), self.record)
        try:
            feed = Feed(file.url, self.settings, growing=False)
        except TooShortError:
            read_record(file.url, self.settings)  # It may know a better reason, such as unreadable times.
            raise
        self.bulletins = bulletins = _start(file, feed, self.settings)
        table = bulletins.write(time.time(), live=False, trouble=feed.trouble)
        if table.attrs["status"] in ("waiting", "starting"):
            raise InputError(
                f"{file.url} is too short: it has {bulletins.watch.measured} valid steps of "
                f"{bulletins.subject.label}, and a forecast needs {FEWEST_VALUES}."
            )
        return table

    def follow(self) -> Iterator[pd.DataFrame]:
        file, feed = yield from self._await_rows()
        self.bulletins = bulletins = _start(file, feed, self.settings)
        told, failure = -np.inf, ""
        while True:
            if time.monotonic() - told >= self.settings.heartbeat:
                yield bulletins.write(time.time(), live=True, trouble=feed.trouble)
                told = time.monotonic()
            try:
                news = feed.news()
            except (InputError, OSError) as error:
                if str(error) != failure:
                    log.warning("%s Still watching.", error)
                news, failure = None, str(error)
            if news is None:
                _pause(file.url)
                continue
            _tell_dropped(feed)
            misplaced, raised = feed.timeline.take_misplaced(), _heed_open_minute(feed, bulletins)
            for row in _by_row(news) or [news] * bool(len(misplaced) or raised):
                bulletins.take(row, feed.timeline.step, time.time())
                bulletins.heed(misplaced)
                yield bulletins.write(time.time(), live=True, trouble=feed.trouble)
                told, failure = time.monotonic(), ""

    def _await_rows(self) -> Generator[pd.DataFrame, None, tuple[File, Feed]]:
        """Wait for a logger that has hardly begun its file, if at all, until it shows which winds it has."""
        told, found = -np.inf, list[File]()
        while True:
            before, found = found, storage.list_files([self.record], required=False)
            if found and found != before:
                with suppress(TooShortError):
                    feed = Feed(_only(found, self.record).url, self.settings, growing=True)
                    if feed.history.notna().any(axis=None):
                        return found[0], feed
            if time.monotonic() - told >= self.settings.heartbeat:
                yield self.unread(f"{self.url} {'holds no wind' if found else 'does not exist'} yet.")
                told = time.monotonic()
            _pause(self.url)


def _only(files: list[File], record: Location) -> File:
    file, *others = files
    if others:
        raise InputError(
            f"{record} holds {len(others) + 1} files, and a record is one. Name each that you want."
        )
    return file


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
    _heed_open_minute(feed, bulletins)
    newest = bulletins.latest
    if newest and source.utc and newest.time.timestamp() > time.time() + bulletins.patience:
        log.warning("%s is dated in the future, so its age is the file's. Check its clock.", file.url)
    return bulletins


def _heed_open_minute(feed: Feed, bulletins: Bulletins) -> bool:
    """Let a gust among raw samples warn before its minute is over, and say whether it does."""
    samples, alarms = feed.timeline.samples, bulletins.watch.alarms
    lowest = min((alarm.threshold for alarm in alarms if not alarm.in_force), default=np.inf)
    if samples is None or not (bulletins.subject.either and samples["speed"].max() >= lowest):
        return False
    if raised := (gust := highest_gust(samples)) >= lowest:
        bulletins.heed(pd.DataFrame({"mean": [np.nan], "peak": [gust]}), OPEN_MINUTE)
    return raised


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
