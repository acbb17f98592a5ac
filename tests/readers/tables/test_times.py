from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stormscale.errors import InputError
from stormscale.readers.tables.times import AmbiguousDatesError, read_times, to_utc
from stormscale.settings.inputs import TableLayout
from stormscale.settings.pipeline import parse


def read(*cells, **options):
    reading, _ = read_times(pa.array(cells), **options)
    return [str(time) for time in reading.times.astype("datetime64[m]")], bool(reading.zoned.all())


@pytest.mark.parametrize(
    "cell",
    [
        "2016-09-27 13:00",
        "2016/9/27 13:00:00",
        "27.09.2016 13:00",
        "27/09/2016 13:00",
        "9/27/2016 1:00 PM",
        "9/27/16 1:00 p",
        "27-Sep-16 13:00",
        "Tue, September 27th, 2016 1:00 p.m.",
        "2016年9月27日 13:00",
        "2016/9/27 下午 01:00:00",
        "2016-09-27-13",
        "2016092713",
        "201609271300",
        "42640.541666666664",
    ],
)
def test_a_time_without_a_zone_in_any_spelling(cell):
    assert read(cell) == (["2016-09-27T13:00"], False)


@pytest.mark.parametrize(
    "cell",
    [
        "2016-09-27T05:00Z",
        "2016-09-27 13:00+08:00",
        "27/09/2016 10:30:00 +0530",
        "2016-09-27 05:00:00 UTC",
        "2016-09-27 13:00 UTC+8",
        "20160927T0500Z",
        "1474952400",
        "1474952400000",
    ],
)
def test_a_time_with_a_zone_becomes_utc(cell):
    assert read(cell) == (["2016-09-27T05:00"], True)


def test_midnight_in_all_its_forms():
    cells = "2016-09-27 24:00", "2016-09-27-24", "2016-09-28", "9/28/2016 12:00 AM"
    assert read(*cells)[0] == ["2016-09-28T00:00"] * 4


@pytest.mark.parametrize(
    "cell", ["2016-02-30 10:00", "2016-09-27 25:00", "2016-09-27 10:61", "2016-09-27 10:00 CST"]
)
def test_no_time_is_made_of_what_is_none(cell):
    assert read(cell)[0] == ["NaT"]


def test_day_or_month_first_is_settled_by_a_late_day_or_a_format_and_never_guessed():
    cells = "01/02/2016 23:50", "02/02/2016 00:00"
    with pytest.raises(AmbiguousDatesError):
        read(*cells)
    assert read(*cells, "13/02/2016 00:00")[0][0] == "2016-02-01T23:50"
    assert read(*cells, date_format="%m/%d/%Y %H:%M")[0][0] == "2016-01-02T23:50"


def test_a_logger_that_passes_midnight_shows_which_is_the_day():
    assert read("01/02/2016 23:50", "02/02/2016 00:00", unbroken=True)[0][0] == "2016-02-01T23:50"
    with pytest.raises(AmbiguousDatesError):
        read("01/02/2016 23:40", "01/02/2016 23:50", unbroken=True)


def test_an_hour_that_the_clocks_repeat_is_not_placed():
    reading, _ = read_times(pa.array(["2022-11-06 00:30", "2022-11-06 01:30", "2022-11-06 02:30"]))
    utc = to_utc(reading, "America/New_York").astype("datetime64[m]")
    assert list(map(str, utc)) == ["2022-11-06T04:30", "NaT", "2022-11-06T07:30"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"timezone": "Asia/Taipe"}, "Did you mean Asia/Taipei"),
        ({"date_format": "DD/MM/YYYY"}, "not a strptime format"),
        ({"encoding": "excel"}, "not an encoding"),
    ],
)
def test_a_mistyped_setting_is_refused_before_any_file_is_read(setting, message):
    with pytest.raises(InputError, match=message):
        parse(TableLayout, setting, place="options")


@settings(derandomize=True, deadline=None, database=None)
@given(
    times=st.lists(st.datetimes(datetime(1950, 1, 1), datetime(2099, 1, 1)), min_size=1, max_size=5),
    quarters=st.integers(-48, 56),
    form=st.sampled_from(
        ["%Y-%m-%dT%H:%M:%S%z", "%d.%m.%Y %H:%M:%S %z", "%b %d, %Y %I:%M:%S %p %z", "%Y/%m/%d %H:%M:%S%z"]
    ),
)
def test_what_strftime_writes_in_any_zone_is_read_back(times, quarters, form):
    zone = timezone(timedelta(minutes=15 * quarters))
    reading, _ = read_times(
        pa.array([time.replace(tzinfo=UTC).astimezone(zone).strftime(form) for time in times])
    )
    np.testing.assert_array_equal(reading.times, np.array(times, "datetime64[s]"))
