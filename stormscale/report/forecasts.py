"""The forecast benchmark across its records: which model to trust, and the tables behind that."""

import numpy as np
import pandas as pd

from stormscale.report import records
from stormscale.report.blocks import Answer, Figure, Part, Section, Table, Tables, count
from stormscale.report.charts import Chart, guide, line
from stormscale.report.colours import description, label
from stormscale.report.columns import across

SERIES = ["record", "quantity"]
ENOUGH_RECORDS, LEAST_COVERAGE = 3, 0.8

# Frozen networks can err many times as much as the rest, which a linear axis would press into one line.
LOGARITHMIC = {"type": "log", "tickvals": [50, 70, 100, 150, 200, 300, 500, 1000, 2000, 5000]}


def describe(tables: Tables) -> Part:
    """`tables` are the benchmark's, by name."""
    ratios = _overall(tables["ranking"])
    best = str(ratios.index[0]) if len(ratios) else tables["scores"].model.iloc[0]
    section = Section("forecasts", [_by_horizon(tables), *_tables(tables, best)])
    return Part(
        scope=[count(tables["records"].record.nunique(), "anemometer record")],
        answers=[_answer(tables, ratios, best)],
        sections=[section, records.section(tables, best)],
    )


def _overall(ranking: pd.DataFrame) -> pd.Series:
    """Each model's MAE over that of persistence, as a geometric mean over horizons, best first."""
    return np.exp(np.log(ranking.mae_over_persistence).groupby(ranking.model).mean()).dropna().sort_values()


def _answer(tables: Tables, ratios: pd.Series, best: str) -> Answer:
    own = tables["ranking"][tables["ranking"].model == best]
    cases, better, worse = (int(own[name].sum()) for name in ("series", "better", "worse"))
    ratio = ratios.get(best, 1.0)
    if ratio >= 1:
        best, remark = "persistence", "was not beaten"
        text = "On average no model did better than repeating the last measurement."
    else:
        remark = "has the smallest error" if better > worse else "leads, but not clearly"
        text = (
            f"{description(best)} Its mean error is {1 - ratio:.1%} smaller than if you just repeat the last "
            f"measurement. Of {count(cases, 'test')}, one for each series and time ahead, it clearly won "
            f"{better} and clearly lost {worse}."
        )
        if len(ratios) > 1 and ratios.iloc[1] < 1.01 * ratio:
            text += f" {label(ratios.index[1])} is within 1% of it."
    coverage = tables["coverage"][tables["coverage"].model == best]
    peaks, tested = tables["records"].peak_in_test, tables["records"].record.nunique()
    shares = {
        "of the measurements were inside its 90% interval": coverage.coverage.mean(),
        "the same, in the strongest tenth of its forecasts": coverage.coverage_windiest.mean(),
    }
    facts = [(f"{share:.0%}", meaning) for meaning, share in shares.items() if np.isfinite(share)]
    facts.append((f"{peaks.sum()} of {len(peaks)}", "series were tested on their strongest wind"))
    checks = {
        f"It was tested on only {count(tested, 'record')}.": tested < ENOUGH_RECORDS,
        "Most tests miss the storm's peak.": peaks.mean() < 0.5,
        "In strong wind its interval is too narrow.": coverage.coverage_windiest.mean() < LEAST_COVERAGE,
    }
    cautions = [caution for caution, holds in checks.items() if holds]
    return Answer(
        question="Which model best forecasts the next minutes?",
        headline=label(best),
        remark=remark,
        text=text,
        measure="Mean error (MAE); shorter is better. Repeating the last measurement is 100%.",
        bars=ratios.to_dict() | {"persistence": 1.0},
        format="{:.1%}",
        facts=facts,
        verdict="Take this with care." if cautions else "This holds for records like these.",
        cautions=cautions,
    )


def _by_horizon(tables: Tables) -> Figure:
    coverage = tables["coverage"].groupby(["model", "horizon"], sort=False, as_index=False)
    shares = coverage[["coverage", "coverage_windiest"]].mean()
    ends = [shares.horizon.min(), shares.horizon.max()]
    horizons = {"dtick": -(-ends[1] // 8)}
    panels = [
        ("Error", "MAE (% of Persistence's)", tables["ranking"], "mae_over_persistence", 100),
        ("Coverage of the 90% interval", "Inside (%)", shares, "coverage", 90),
        ("Coverage in the strongest tenth", "Inside (%)", shares, "coverage_windiest", 90),
    ]
    charts = []
    for title, axis, table, column, reference in panels:
        lines = [
            line(model, rows.horizon, 100 * rows[column], mode="lines+markers")
            for model, rows in table.groupby("model", sort=False)
        ]
        scale = LOGARITHMIC if table[column].max() > 2 else {}
        traces = [guide(ends, [reference] * 2), *lines]
        charts.append(Chart(title, "Horizon (steps)", axis, traces, xaxis=horizons, yaxis=scale))
    note = "Errors are compared as ratios, because a running mean is far easier to forecast than a gust."
    return Figure("All series, by horizon", charts, note)


def _tables(tables: Tables, best: str) -> list[Table]:
    scores, peaks, warnings = tables["scores"], tables["peaks"], tables["warnings"]
    chosen = scores[scores.horizon.isin(records.telling_horizons(scores))]
    furthest = peaks[peaks.horizon == peaks.horizon.max()]
    views = {
        "scores": across(chosen, [*SERIES, "horizon"], "model", "mae"),
        "peaks": across(furthest, [*SERIES, "observed", "record_peak"], "model", "error"),
        "warnings": warnings[warnings.episodes + warnings.warnings > 0].drop(columns="model"),
        "ranking": None,
        **{
            name: tables[name][tables[name].model == best]
            for name in ("skill", "coverage", "mean_against_peak")
        },
        **dict.fromkeys(("seeds", "stationarity", "residual_checks")),
    }
    return [Table(name, tables[name], view) for name, view in views.items()]
