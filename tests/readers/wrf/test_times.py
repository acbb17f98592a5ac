from datetime import UTC, datetime, timedelta

import netCDF4
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stormscale import InputError
from stormscale.readers.wrf.times import parse_time
from tests.wrfout import START, write_wrfout


def times(store):
    return list(store.indexes["time"])


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.datetimes(datetime(1700, 1, 1), datetime(2250, 12, 31)),
    st.sampled_from(["%Y-%m-%d_%H:%M:%S", "%Y-%m-%d_%H_%M_%S", "%Y-%m-%dT%H:%M:%SZ", " %Y-%m-%d %H:%M:%S  "]),
)
def test_any_time_is_read_in_any_spelling(moment, spelling):
    assert parse_time(moment.strftime(spelling)) == moment.replace(microsecond=0, tzinfo=UTC).timestamp()


def test_the_content_counts_and_not_the_name_or_the_order(ingest, tmp_path):
    write_wrfout(tmp_path / "wrfout_d02_1999-01-01_00:00:00", [2])
    write_wrfout(tmp_path / "ZULU", [1], XTIME=[999])
    assert times(ingest(tmp_path)) == [START + timedelta(hours=1), START + timedelta(hours=2)]


@pytest.mark.parametrize("seed", range(5))
def test_without_times_a_drifting_xtime_gives_the_exact_minute(seed, ingest, tmp_path):
    generator = np.random.default_rng(seed)
    minutes = generator.integers(10 ** (seed + 2)) + 30 * np.arange(6)
    path = write_wrfout(
        tmp_path / "wrfout", range(6), Times=None, XTIME=minutes + generator.uniform(-0.05, 0.05, 6)
    )
    assert times(ingest(path)) == [START + timedelta(minutes=int(minute)) for minute in minutes]


def test_xtime_keeps_seconds_apart_and_follows_its_own_units(ingest, tmp_path):
    path = write_wrfout(tmp_path / "wrfout", range(3), Times=None, XTIME=[60, 65, 70])
    with netCDF4.Dataset(path, "a") as file:
        file["XTIME"].units = "seconds since 2016-09-27 00:00:00"
    assert times(ingest(path)) == list(pd.date_range("2016-09-27 00:01", periods=3, freq="5s"))


@pytest.mark.parametrize("padding", [b"\0", b" "])
def test_times_may_be_padded(padding, ingest, tmp_path):
    path = write_wrfout(tmp_path / "wrfout", [1], Times=None, XTIME=[0])
    with netCDF4.Dataset(path, "a") as file:
        file.createDimension("padded", 24)
        stamp = np.frombuffer(b"2016-09-26_07:00:00" + 5 * padding, "S1")
        file.createVariable("Times", "S1", ("Time", "padded"))[0] = stamp
    assert times(ingest(path)) == [START + timedelta(hours=7)]


def test_a_file_with_no_frame_or_no_date_is_refused(ingest, tmp_path):
    with pytest.raises(InputError, match="no frame yet"):
        ingest(write_wrfout(tmp_path / "wrfout_begun", []))
    undated = {"START_DATE": None, "SIMULATION_START_DATE": None}
    with pytest.raises(InputError, match="does not give a date"):
        ingest(write_wrfout(tmp_path / "wrfout_undated", Times=None, attributes=undated))
    with pytest.raises(InputError, match="9016-09-26"):
        ingest(write_wrfout(tmp_path / "wrfout_mistyped", start=START.replace(year=9016)))
