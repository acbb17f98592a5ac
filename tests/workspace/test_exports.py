import pandas as pd
import pytest

from stormscale.errors import InputError
from stormscale.workspace.exports import csv_url, to_csv


def test_text_that_a_spreadsheet_would_run_stays_text():
    table = pd.DataFrame({"=name": ["=1+1", "@cmd", "-A1", "-3", "臺北", None], "wind": [-1.5] * 6})
    assert to_csv(table).splitlines() == [
        "'=name,wind", "'=1+1,-1.5", "'@cmd,-1.5", "'-A1,-1.5", "-3,-1.5", "臺北,-1.5", ",-1.5",
    ]  # fmt: skip


def test_only_times_with_a_zone_are_marked_as_utc():
    time = pd.to_datetime(["2016-09-27 14:00"])
    table = pd.DataFrame({"zoned": time.tz_localize("Asia/Taipei"), "own": time})
    assert to_csv(table).splitlines()[1] == "2016-09-27T06:00:00Z,2016-09-27T14:00:00"


def test_an_input_is_refused_as_the_output_also_through_a_link(tmp_path):
    (points := tmp_path / "data/points.csv").parent.mkdir()
    points.write_text("point,lat,lon")
    (tmp_path / "link").symlink_to(points.parent)
    with pytest.raises(InputError, match="one of the inputs"):
        csv_url(tmp_path / "link/points.csv", [None, pd.DataFrame(), points])
    assert csv_url(tmp_path / "link/wind.csv", [points]) == str(tmp_path / "link/wind.csv")
