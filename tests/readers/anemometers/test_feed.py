import os

import numpy as np
import pandas as pd
import pytest

from stormscale import storage
from stormscale.readers.anemometers import tail
from stormscale.readers.anemometers.feed import Feed
from stormscale.readers.anemometers.records import read_record
from stormscale.readers.anemometers.timeline import HISTORY
from stormscale.settings.inputs import TableLayout

HEADER = "time,mean,peak\n"
START = pd.Timestamp("2024-08-01")


def rows(*minutes):
    """Each row's mean is a tenth of its minute, up to 30 m/s."""
    return "".join(
        f"{START + pd.Timedelta(minutes=minute):%Y-%m-%dT%H:%M}Z,{minute % 300 / 10},31.5\n"
        for minute in minutes
    )


class Logged:
    def __init__(self, path, text):
        self.path = path
        path.write_text(text)
        self.feed = Feed(str(path), TableLayout(), growing=True)
        self.history = self.feed.history

    def news(self):
        steps = self.feed.news()
        return (
            [] if steps is None else [None if np.isnan(mean) else round(mean * 10) for mean in steps["mean"]]
        )

    def append(self, text):
        with self.path.open("a") as file:
            file.write(text)
        return self.news()

    def rewrite(self, text):
        modified = self.path.stat().st_mtime + 1
        self.path.write_text(text)
        os.utime(self.path, (modified, modified))
        return self.news()


@pytest.fixture
def logged(tmp_path):
    return Logged(tmp_path / "mast.csv", HEADER + rows(*range(20)))


def test_a_half_written_line_waits_for_its_end(logged):
    assert logged.append(rows(20)[:-8]) == []
    assert logged.append(rows(20)[-8:] + rows(21)[:10]) == [20]
    assert logged.news() == []


def test_gaps_stay_empty_and_junk_repeats_and_latecomers_are_skipped(logged):
    assert logged.append(rows(22) + "\0\0 reboot\n" + HEADER + rows(22, 21, 23)) == [None, None, 22, 23]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + rows(20, 21),
        HEADER + rows(*range(10, 22)),
        rows(20, 21),
        "peak,time,mean\n31.5,2024-08-01T00:20Z,2.0\n31.5,2024-08-01T00:21Z,2.1\n",
    ],
    ids=["fresh", "overlapping", "headless", "other columns"],
)
def test_a_rotated_file_carries_on(logged, text):
    logged.path.rename(logged.path.with_suffix(".1"))
    assert logged.news() == []
    assert logged.append(text) == [20, 21]


def test_a_file_rewritten_at_the_same_length_or_longer_is_noticed(logged):
    assert logged.rewrite(HEADER + rows(*range(1, 21))) == [20]
    assert logged.rewrite(HEADER + rows(*range(15, 50))) == list(range(21, 50))


def test_a_file_caught_halfway_through_its_rewriting_is_not_replayed(logged):
    assert logged.rewrite(HEADER + rows(*range(1, 10))) == []
    assert logged.append(rows(*range(10, 21))) == [20]


def test_one_wild_date_does_not_shut_out_the_rows_after_it(logged):
    assert logged.append(rows(3_000_000, 20, 21, 22, 23))[-2:] == [22, 23]


def test_a_clock_that_is_set_back_is_followed(logged):
    again = [rows(minute).replace("31.5", "28.0") for minute in (5, 6, 7, 8)]
    assert [logged.append(row)[-3:] for row in again] == [[], [], [5, 6, 7], [8]]


@pytest.mark.parametrize("wrong", ["2072-08-01T00", "2024-08-01T09"])
def test_a_row_dated_ahead_by_mistake_hides_none_of_the_next(logged, wrong):
    logged.append(rows(20).replace("2024-08-01T00", wrong))
    assert [logged.append(rows(minute)) for minute in (21, 22)] == [[21], [22]]


def test_a_file_with_its_newest_row_first_is_followed(tmp_path):
    logged = Logged(tmp_path / "buoy.csv", HEADER + rows(*range(19, -1, -1)))
    assert logged.history["mean"].iloc[-1] == 1.9
    assert logged.rewrite(HEADER + rows(*range(21, -1, -1))) == [20, 21]


def test_a_long_file_is_read_only_at_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(tail, "MOST_BYTES", 2000)
    logged = Logged(tmp_path / "long.csv", HEADER + rows(*range(HISTORY)))
    assert 50 < len(logged.history) < 100
    np.testing.assert_allclose(logged.history["mean"], np.arange(HISTORY)[-len(logged.history) :] % 300 / 10)


@pytest.mark.parametrize(("cut", "steps"), [(1, 20), (2, 19), (4, 19), (6, 19), (20, 19)])
def test_a_finished_file_may_lack_its_last_line_break_but_no_digit(tmp_path, cut, steps):
    (path := tmp_path / "mast.csv").write_text((HEADER + rows(*range(20)))[:-cut])
    assert len(Feed(str(path), TableLayout(), growing=False).history) == steps


def test_a_file_on_s3_is_followed(bucket):
    storage.write_bytes(url := f"{bucket}/mast.csv", (HEADER + rows(*range(20))).encode())
    feed = Feed(url, TableLayout(), growing=True)
    assert len(feed.history) == 20
    storage.write_bytes(url, (HEADER + rows(*range(22))).encode())
    assert list(feed.news()["mean"]) == [2.0, 2.1]


def test_raw_samples_in_scraps_give_the_minutes_of_the_whole_file(tmp_path):
    times = START + pd.to_timedelta(np.arange(3300) * 100, "ms")
    wind = np.random.default_rng(0).normal([15, 5], 1.5, (len(times), 2)).round(2)
    text = pd.DataFrame(wind, times.rename("time"), ["u (m/s)", "v (m/s)"]).to_csv(lineterminator="\n")
    logged = Logged(tmp_path / "sonic.csv", text[:30_000])
    minutes = [logged.history]
    for start in range(30_000, len(text), 1777):
        with logged.path.open("a") as file:
            file.write(text[start : start + 1777])
        minutes.append(logged.feed.news())
    whole = read_record(str(logged.path)).frame
    assert len(whole) == 5
    np.testing.assert_allclose(pd.concat(minutes), whole)


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("ndbc_realtime_44013.txt", {}),
        ("davis_weatherlink.txt", {"units": "mph", "date_format": "%m/%d/%y %I:%M %p"}),
        ("toa5_campbell_scientific_demo_data1.csv", {"columns": {"mean": "Spd80mN"}}),
        ("hko_saola_wide.csv", {"columns": {"mean": "cch_windspeed"}, "units": "km/h"}),
    ],
)
def test_the_history_of_a_real_file_is_what_the_benchmark_reads(data, name, layout):
    url, layout = str(data / "formats" / "anemometers" / name), TableLayout(**layout)
    history = Feed(url, layout, growing=False).history
    np.testing.assert_array_equal(history, read_record(url, layout).frame[-HISTORY:])
