import json
import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from stormscale import InputError, follow, forecast_wind
from stormscale.cli.forecast import to_json, to_line, to_page
from stormscale.forecast.backtest.protocol import Series
from stormscale.forecast.backtest.replay import backtest
from stormscale.forecast.models.registry import Options


def record(steps=60, level=15.0, ended="0min"):
    end = (pd.Timestamp.now("UTC") - pd.Timedelta(ended)).floor("min")
    mean = (level + np.random.default_rng(0).normal(0, 1, steps)).round(1)
    return pd.DataFrame(
        {"mean": mean, "peak": mean + 3}, pd.date_range(end=end, periods=steps, freq="min", name="time")
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "deck.csv"


def forecast_of(frame, path, **options):
    frame.to_csv(path)
    return forecast_wind(path, **options)


def append(frame, path):
    frame.to_csv(path, mode="a", header=False)


def test_a_fresh_record_gives_minutes_intervals_and_probabilities_of_the_peak(path):
    table = forecast_of(record(), path, thresholds=[40, 17])
    assert list(table.minutes) == [1, 2, 3, 4, 5, 6]
    assert ((table.lower < 18) & (table.upper > 18)).all()
    assert (table.attrs["status"], table.attrs["quantity"]) == ("ok", "peak")
    near, far = table.attrs["thresholds"]
    assert (near["warning"], far["warning"]) == (True, False)
    assert far["probability"] < 0.01 < 0.9 < near["probability"]


def test_the_mean_is_forecast_on_request_or_where_there_is_no_peak(path):
    for table in forecast_of(record(), path, on="mean"), forecast_of(record()[["mean"]], path):
        assert table.attrs["quantity"] == "mean"
        assert table.forecast.mean() == pytest.approx(15, abs=1)


def test_an_old_record_says_how_old_it_is(path):
    table = forecast_of(record(ended="5h"), path, thresholds=[25])
    assert table.attrs["age_seconds"] == pytest.approx(5 * 3600, abs=90)
    assert "5 h old\nSTALE" in to_page(table)


def test_a_clock_that_runs_ahead_is_pointed_out(path, caplog):
    assert forecast_of(record(ended="-8h"), path).attrs["age_seconds"] >= 0
    assert "dated in the future" in caplog.text


def test_a_record_without_a_zone_keeps_its_own_clock_and_is_aged_by_its_file(path):
    frame = record().tz_convert("Asia/Taipei").tz_localize(None)
    assert forecast_of(frame, path).attrs["status"] == "ok"
    os.utime(path, (time.time() - 7200,) * 2)
    table = forecast_wind(path)
    assert "on the record's own clock, at least 2 h old" in to_page(table)
    assert json.loads(to_json(table))["time"] == frame.index[-1].isoformat()


@pytest.mark.parametrize(("reading", "status"), [(np.nan, "silent"), (0.0, "stuck")])
def test_a_failed_sensor_gives_no_probability_and_keeps_its_warning(path, reading, status):
    frame = record(100, level=25)
    frame[-40:] = reading
    line = json.loads(to_json(table := forecast_of(frame, path, thresholds=[25, 60])))
    assert (line["status"], line["forecasts"]) == (status, [])
    assert [(entry["probability"], entry["warning"]) for entry in line["thresholds"]] == [
        (None, True),
        (None, None),
    ]
    assert f"SENSOR {status.upper()}" in to_line(table)
    assert "no warning" not in to_page(table)


def test_a_workbook_gives_the_forecast_of_the_same_table_as_text(path):
    frame = record().tz_localize(None)
    frame.to_excel(book := path.with_suffix(".xlsx"))
    np.testing.assert_allclose(forecast_wind(book).upper, forecast_of(frame, path).upper)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (record(5), {}, "too short: it has 5 valid steps"),
        (record()[["mean"]], {"on": "peak"}, "has no peak wind"),
        (record(), {"on": "gust"}, "'mean' or 'peak'"),
        (record(), {"thresholds": [float("nan")]}, "thresholds"),
        (record(), {"horizons": 0}, "horizons"),
    ],
)
def test_bad_input_is_named(path, frame, options, message):
    with pytest.raises(InputError, match=message):
        forecast_of(frame, path, **options)


def test_following_a_file_gives_the_forecasts_and_intervals_of_the_benchmark(example, path):
    frame = pd.read_csv(example / "anemometers" / "2032-elm.csv", index_col="time")[:200]
    frame.iloc[170:172] = np.nan
    series = Series.split(frame["peak"].to_numpy(), other=frame["mean"].to_numpy())
    scored = backtest("blend", [series], Options())[0]["forecasts"]

    frame[:160].to_csv(path)
    updates = follow(path)
    next(updates)
    for origin in [*range(160, 170), *range(172, 190)]:
        append(frame[origin : origin + 1], path)
        live = next(updates).assign(step=origin + np.arange(1, 7), horizon=range(1, 7))
        both = live.merge(scored, on=["step", "horizon"], suffixes=("", "_scored"))
        assert len(both) >= 4
        for column in "forecast", "lower", "upper":
            np.testing.assert_allclose(both[column], both[f"{column}_scored"])


def test_a_follower_reports_silence_holds_its_warning_and_recovers(path):
    frame = record(level=25)
    frame[:-1].to_csv(path)
    updates = follow(path, thresholds=[25], heartbeat=0.1, late_after=0.3)
    first = next(updates).attrs
    path.unlink()
    silent = next(table.attrs for table in updates if table.attrs["status"] == "silent")
    assert silent["age_seconds"] >= first["age_seconds"]
    assert silent["thresholds"] == [{"threshold": 25, "probability": None, "warning": True}]
    frame[-1:].to_csv(path)
    assert next(table for table in updates if len(table)).attrs["time"] == frame.index[-1]


def test_the_command_follows_a_young_file_in_json_without_heavy_imports(path):
    frame = record(12)
    frame[:0].to_csv(path)
    command = [sys.executable, "-X", "importtime", "-m", "stormscale", "forecast", path, "--follow", "--json"]
    with (
        path.with_suffix(".log").open("w") as log,
        subprocess.Popen(
            [*command, "--threshold", "25", "--heartbeat", "600"], stdout=subprocess.PIPE, stderr=log
        ) as process,
    ):
        try:
            assert json.loads(process.stdout.readline())["status"] == "waiting"
            append(frame[:3], path)
            lines = [json.loads(process.stdout.readline())]
            append(frame[3:], path)
            lines += [json.loads(process.stdout.readline()) for _ in range(9)]
        finally:
            process.terminate()
    assert [line["status"] for line in lines[:7]] == ["starting"] * 7
    assert len(lines[-1]["forecasts"]) == 6
    imported = {line.split("|")[-1].strip() for line in path.with_suffix(".log").read_text().splitlines()}
    assert "pandas" in imported
    assert not imported & {"torch", "ray", "xarray", "statsmodels", "numba", "scipy"}
