import sys

import numpy as np
import pandas as pd
from typer.testing import CliRunner

from stormscale.cli.main import application

MODELS = ("arima", "bpnn", "lstm", "gru", "svr", "persistence", "blend")


def invoke(*arguments):
    outcome = CliRunner().invoke(application(), ["benchmark", *map(str, arguments)], catch_exceptions=False)
    assert outcome.exit_code == 0
    return outcome.stdout


def test_one_record_gets_every_model_and_the_promised_tables_without_ray(example, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "stormscale.cluster.session", None)  # Importing it now fails.
    record = example / "anemometers" / "2032-elm.csv"
    printed = invoke(record, "-o", tmp_path)
    forecasts, scores = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("forecasts", "scores"))
    assert ",".join(forecasts) == "record,quantity,model,horizon,time,observed,forecast,lower,upper"
    assert ",".join(scores) == "record,quantity,model,horizon,n,mae,mrpe,rmse,r2"
    assert scores.n.tolist() == [144] * 2 * len(MODELS) * 6
    assert all(model in printed for model in MODELS)
    assert "2032-elm" in (tmp_path / "report.html").read_text(encoding="utf-8")
    peaks = forecasts.query("quantity == 'peak'")
    np.testing.assert_array_equal(
        peaks.observed, pd.read_csv(record, parse_dates=[0], index_col=0).peak[pd.to_datetime(peaks.time)]
    )
    errors = (forecasts.forecast - forecasts.observed).abs()
    np.testing.assert_allclose(scores.mae, errors.to_numpy().reshape(-1, 144).mean(axis=1), rtol=1e-5)


def test_options_name_the_columns_unit_zone_and_date_format(tmp_path):
    times = pd.date_range("2024-02-03 08:00", periods=100, freq="min").strftime("%d/%m/%Y %H:%M")
    pd.DataFrame({"when": times, "a": 36 + 0.36 * np.arange(100)}).to_csv(tmp_path / "mast.csv", index=False)
    layout = "--time", "when", "--mean", "a", "--units", "km/h", "--timezone", "Asia/Taipei"
    protocol = "--models", "persistence", "--horizons", 2, "--split", "2:1:1"
    invoke(
        tmp_path / "mast.csv", *layout, "--date-format", "%d/%m/%Y %H:%M", *protocol, "-o", tmp_path / "out"
    )
    assert pd.read_csv(tmp_path / "out" / "forecasts.csv").time[0] == "2024-02-03T01:15:00Z"
    scores = pd.read_csv(tmp_path / "out" / "scores.csv")
    np.testing.assert_allclose(scores[["n", "mae"]], [[25, 0.1], [25, 0.2]], atol=1e-5)
