"""`blend` and the early warning: accuracy with storms left out, intervals, warnings, and speed.

Every record is split 3:1:6. A storm is forecast with the tuning that did best on the other measured storms.
The example's records are synthetic, and take no part in that choice or in the row for all storms.
"""

import tempfile
import time
from itertools import product, starmap
from pathlib import Path

import numpy as np
import pandas as pd
from harness import command, options, print_table

import stormscale
from stormscale.cli.forecast import to_json
from stormscale.forecast.backtest.protocol import Series
from stormscale.forecast.models.blend import TUNING, Tuning, blend
from stormscale.forecast.models.registry import MODELS, Options
from stormscale.forecast.models.uncertainty import intervals
from stormscale.forecast.warning.scores import score_warnings
from stormscale.readers.anemometers.records import read_record

TUNINGS = list(starmap(Tuning, product([50, 100, 300], [0.5, 1, 2])))
EXAMPLE, SYNTHETIC, MEASURED = (
    Path(stormscale.__file__).parent / "example" / "anemometers",
    "synthetic",
    "all measured",
)


def read(path):
    record = read_record(str(path))
    winds = record.frame.dropna(axis=1, how="all")
    for quantity in winds:
        others = [winds[other].to_numpy() for other in winds if other != quantity]
        yield Series.split(
            winds[quantity].to_numpy(), (3, 1, 6), 6, record.step.total_seconds() / 60, *others
        )


def log_mae(series, forecasts):
    return np.log(np.mean(np.abs(forecasts - series.observed), axis=0, where=series.scored))


def forecast(series, tuning):
    return blend(series.values, series.horizons, series.other, tuning)


def choose(storms):
    """For each storm, the tuning with the lowest geometric mean of MAE on the other measured storms."""
    totals = pd.DataFrame(
        {
            storm: [
                sum(log_mae(series, forecast(series, tuning)).sum() for series in batch) for tuning in TUNINGS
            ]
            for storm, batch in storms.items()
            if storm != SYNTHETIC
        }
    )
    return {
        storm: TUNINGS[totals.drop(columns=storm, errors="ignore").sum(axis=1).argmin()] for storm in storms
    }


def evaluate(series, tuning):
    ours = forecast(series, tuning)
    arima = log_mae(series, np.maximum(MODELS["arima"].forecast([series], Options())[0][0], 0))
    lower, upper = intervals(series.values, ours)
    inside = ((lower <= series.observed) & (series.observed <= upper))[series.scored]
    windiest = [
        speed >= np.quantile(speed, 0.9) for speed in (ours[series.scored], series.observed[series.scored])
    ]
    return {
        "arima": log_mae(series, ours) - arima,
        "shipped": log_mae(series, forecast(series, TUNING)) - arima,
        "persistence": log_mae(series, ours) - log_mae(series, series.values[:, None]),
        "coverage": [inside.mean(), *(inside[chosen].mean() for chosen in windiest)],
        "warnings": score_warnings(series),
    }


def accuracy_row(results):
    def mean(name, axis=None):
        return np.mean([result[name] for result in results], axis=axis)

    by_horizon = " ".join(f"{ratio:.3f}" for ratio in np.exp(mean("persistence", 0)))
    ratios = [f"{np.exp(mean(name)):.3f}" for name in ("arima", "shipped")]
    return [len(results), *ratios, by_horizon, *(f"{share:.1%}" for share in mean("coverage", 0))]


def warning_row(results):
    rows = pd.concat([result["warnings"] for result in results])
    counts = rows[["episodes", "hits", "warnings", "false_alarms"]].sum()
    briers = [f"{np.average(rows[name], weights=rows.n):.4f}" for name in ("brier", "brier_persistence")]
    return [*counts, f"{rows.lead_minutes.median():g}", *briers]


def time_command(path):
    seconds = [command("forecast", path, "--threshold", "25")[0] for _ in range(5)]
    return f"{np.median(seconds):.2f} s"


def time_updates(path, header, rows, start, batch):
    """From rows that have been appended to their line of JSON."""
    path.write_text(header + "".join(rows[:start]))
    updates, seconds = stormscale.follow(path, thresholds=[20, 25, 30], heartbeat=3600), []
    next(updates)
    for first in range(start, len(rows), batch):
        with path.open("a") as file:
            file.write("".join(rows[first : first + batch]))
        started = time.perf_counter()
        to_json(next(updates))
        seconds.append(time.perf_counter() - started)
    return f"{1000 * np.median(seconds):.1f} ms; 95% within {1000 * np.quantile(seconds, 0.95):.1f} ms"


def speed_rows(real, folder):
    header, *rows = real.read_text().splitlines(keepends=True)
    times = np.datetime64("2020-08-01") + np.arange(2_160_000) * np.timedelta64(100, "ms")
    speeds = np.random.default_rng(0).normal(20, 2, len(times))
    samples = [f"{stamp}Z,{speed:.2f}\n" for stamp, speed in zip(times.astype(str), speeds, strict=True)]
    (raw := folder / "raw.csv").write_text("time,speed (m/s)\n" + "".join(samples))
    return [
        [f"Whole command, {len(rows):,} rows", time_command(real)],
        [f"Whole command, {raw.stat().st_size / 1e6:.0f} MB of invented 10 Hz samples", time_command(raw)],
        ["An update, one row", time_updates(folder / "rows.csv", header, rows, len(rows) - 300, 1)],
        [
            "An update, a minute at 10 Hz",
            time_updates(raw, "time,speed (m/s)\n", samples[:72_000], 12_000, 600),
        ],
    ]


def main():
    files = sorted((options(__doc__).parse_args().data / "anemometers").glob("*.csv"))
    storms = {}
    for path in files:
        storms.setdefault(path.stem.partition("_")[0], []).extend(read(path))
    storms[SYNTHETIC] = [series for path in sorted(EXAMPLE.glob("*.csv")) for series in read(path)]
    chosen = choose(storms)
    results = {
        storm: [evaluate(series, chosen[storm]) for series in batch] for storm, batch in storms.items()
    }
    results[MEASURED] = [result for storm in storms if storm != SYNTHETIC for result in results[storm]]

    accuracy = [
        "Storm",
        "Series",
        "MAE / ARIMA's",
        "The same, as shipped",
        "MAE / persistence's, 1 to 6 steps",
    ]
    accuracy += ["90% interval covers", "Top tenth of forecasts", "Top tenth of measurements"]
    print_table(accuracy, [[storm, *accuracy_row(batch)] for storm, batch in results.items()])
    print_table(
        ["Storm", "Memory", "Sharpness"],
        [[storm, best.memory, best.sharpness] for storm, best in chosen.items()],
    )
    warnings = [
        "Storm",
        "Episodes",
        "Hits",
        "Warnings",
        "False alarms",
        "Median lead, min",
        "Brier",
        "Persistence's",
    ]
    print_table(warnings, [[storm, *warning_row(batch)] for storm, batch in results.items()])
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Speed", "Median"], speed_rows(files[0], Path(folder)))


if __name__ == "__main__":
    main()
