"""Several anemometers, a command on each change, and the hours of a track."""

import json
import os
import shlex
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

from stormscale import InputError, follow, forecast_wind
from stormscale.api import anemometer, outlook
from stormscale.api import forecast as api
from stormscale.api.outlook_worker import predict_hours
from stormscale.cli import on_change
from stormscale.cli.forecast import forecast, to_json, to_line
from stormscale.cli.main import application

NOW = pd.Timestamp.now("UTC").floor("min")


def record(path, level, end=None, steps=40):
    times = pd.date_range(
        end=end or pd.Timestamp.now("UTC").floor("s"), periods=steps, freq="10min", name="time"
    )
    mean = (level + np.random.default_rng(0).normal(0, level / 20, steps)).round(1)
    pd.DataFrame({"mean": mean, "peak": mean + 2}, times).to_csv(path)
    return path


def warning(about):
    return about["thresholds"][0]["warning"]


def until(updates, wanted):
    return next(table for _, table in zip(range(2000), updates, strict=False) if wanted(table.attrs))


@pytest.mark.parametrize(
    ("level", "end", "expected"),
    [(7, None, False), (28, None, True), (7, NOW - pd.Timedelta("5h"), None), (None, None, None)],
    ids=["calm", "strong", "stale", "absent"],
)
def test_the_site_is_clear_only_when_every_record_is(tmp_path, level, end, expected):
    if level:
        record(tmp_path / "tower.csv", level, end)
    table = forecast_wind([record(tmp_path / "deck.csv", 6), tmp_path / "tower.csv"], thresholds=[25])
    line = json.loads(to_json(table))
    assert (warning(line), line["record"]) == (expected, "tower")
    assert warning(line["records"][0]) is False
    assert to_line(table).startswith("All records: 25 m/s: ")


def test_a_bad_or_hanging_file_does_not_keep_another_from_warning(tmp_path, monkeypatch):
    (bad := tmp_path / "bad.csv").write_text("a,b\n1,2\n3,4\n5,6\n")
    deck, tower = record(tmp_path / "deck.csv", 6), record(tmp_path / "tower.csv", 6)
    released, pause = threading.Event(), anemometer._pause
    monkeypatch.setattr(anemometer, "_pause", lambda url: released.wait() if "tower" in url else pause(url))
    monkeypatch.setattr(api, "STALLED_SECONDS", 0.2)
    updates = follow([bad, deck, tower], thresholds=[25], heartbeat=0.05)
    table = until(
        updates,
        lambda about: (
            "does not answer" in str(about["records"][2]["notes"]) and warning(about["records"][1]) is False
        ),
    )
    assert [warning(one) for one in (table.attrs, *table.attrs["records"])] == [None, None, False, None]
    with deck.open("a") as file:
        file.write(f"{pd.Timestamp.now('UTC').ceil('s')},24.0,31.0\n")
    assert until(updates, warning).attrs["record"] == "deck"
    updates.close()
    released.set()


def test_the_command_gets_each_change_once_in_order_and_no_shell(tmp_path):
    command = on_change.OnChange(f"tee -a {tmp_path}/$A;x")
    for state in "aabba":
        command.tell(state, state.upper)
    command.finish()
    assert (tmp_path / "$A;x").read_text() == "A\nB\nA\n"


@pytest.mark.parametrize(
    ("words", "notice"), [("false", "exit code 1"), ("./absent", "absent"), ("yes", "was ended")]
)
def test_a_command_that_fails_or_never_ends_is_reported_and_run_again(caplog, monkeypatch, words, notice):
    monkeypatch.setattr(on_change, "LONGEST_SECONDS", 0.1 if words == "yes" else 60)
    monkeypatch.setattr(on_change, "HURRIED_SECONDS", 0.1 if words == "yes" else 60)
    command = on_change.OnChange(words)
    for state in "ab":
        command.tell(state, lambda: "x" * 200_000)
    command.finish()
    assert [notice in message for message in caplog.messages] == [True, True]


def test_stale_data_give_the_command_no_all_clear(tmp_path):
    deck = record(tmp_path / "deck.csv", 6, NOW - pd.Timedelta("5h"))
    forecast([str(deck)], threshold=[25], on_change=f"tee {tmp_path}/state.json")
    assert warning(json.loads((tmp_path / "state.json").read_text())) is None


def test_the_systemd_unit_is_a_valid_command():
    unit = (Path(__file__).parents[2] / "infra/systemd/stormscale-forecast.service").read_text()
    _, name, *words = shlex.split(unit.replace("\\\n", "").partition("\nExecStart=")[2].splitlines()[0])
    given = typer.main.get_command(application()).commands[name].make_context(name, words).params
    assert given["follow"]
    assert len(given["records"]) == 2


def track(path, wind):
    """A storm that passes 25°N 121.5°E a day from now."""
    times = pd.date_range(NOW.floor("h") - pd.Timedelta("6h"), periods=9, freq="6h")
    fixes = {"time": times, "lat": 24.6, "lon": 126.5 - np.arange(9), "max_wind_ms": wind, "radius_km": 250}
    pd.DataFrame(fixes).assign(storm="test", pressure_hpa=1010 - wind * 1.3).to_csv(path, index=False)
    return path


@pytest.fixture
def points(tmp_path):
    (path := tmp_path / "points.csv").write_text("point,lat,lon\ndeck,25.0,121.5\n")
    return path


def test_one_timeline_runs_from_minutes_to_days(tmp_path, points, capsys):
    deck, storm = record(tmp_path / "deck.csv", 6), track(tmp_path / "track.csv", 45)
    forecast([str(deck)], threshold=[25], track=str(storm), points=str(points), as_json=True)
    line = json.loads(capsys.readouterr().out)
    steps = pd.DataFrame(line["forecasts"])
    assert list(steps["source"][:7]) == ["anemometer"] * 6 + ["track"]
    assert steps["minutes"].diff().dropna().round(2).between(0, 60).all()
    assert 18 < steps["minutes"][steps["forecast"].idxmax()] / 60 < 30
    assert (warning(line), line["outlook"]["summary"][0]["probability"] > 0.8) == (False, True)
    assert "knows no terrain" in str(line["outlook"]["notes"])


def test_a_new_track_is_taken_up_a_bad_one_is_not_and_neither_holds_up_the_warning(
    tmp_path, points, monkeypatch
):
    released = threading.Event()
    monkeypatch.setattr(outlook, "_predict", lambda request: released.wait() and predict_hours(**request))
    monkeypatch.setattr(outlook, "LOOK_SECONDS", 0.01)
    (folder := tmp_path / "tracks").mkdir()
    os.utime(track(folder / "first.csv", 25), (0, NOW.timestamp() - 60))
    updates = follow(
        record(tmp_path / "deck.csv", 28), thresholds=[25], heartbeat=0.1, track=folder, points=points
    )
    assert warning(next(updates).attrs) is True
    released.set()
    weak = until(updates, lambda about: about["outlook"]["track"])
    track(folder / "second.csv", 50)
    strong = until(updates, lambda about: "second" in about["outlook"]["track"])
    assert strong["forecast"][6:].max() > 1.3 * weak["forecast"][6:].max()
    (folder / "third.csv").write_text("<html>Not found</html>\n")
    kept = until(updates, lambda about: about["outlook"]["problem"])
    assert "third.csv" in kept.attrs["outlook"]["problem"]
    pd.testing.assert_frame_equal(kept, strong)


def test_reports_are_the_credible_gusts_of_finished_hours(tmp_path):
    frame = pd.read_csv(path := record(tmp_path / "deck.csv", 6, pd.Timestamp("2024-08-01T06:30Z")))
    frame.loc[[30, 33, 38], "peak"] = 13.0, 75.0, 14.0  # At 05:00, 05:30 and 06:20.
    frame.loc[33, "mean"] = 5.0
    frame.to_csv(path, index=False)
    (site := api.Site(path)).once()
    gusts = {hour.hour: gust for hour, gust in site.anemometers[0].bulletins.hourly_gusts().items()}
    assert (list(gusts), gusts[5]) == ([1, 2, 3, 4, 5, 6], 13)
    assert gusts[6] < 10


def test_a_track_needs_points(tmp_path):
    with pytest.raises(InputError, match="both --track and --points"):
        forecast_wind(tmp_path / "deck.csv", track="track.csv")
