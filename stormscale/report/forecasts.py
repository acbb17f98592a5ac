"""The forecast benchmark across its records: which model to trust, and the tables behind that."""

import numpy as np
import pandas as pd

from stormscale.report import records
from stormscale.report.blocks import Answer, Figure, Part, Section, Table, Tables, count
from stormscale.report.charts import Chart, guide, line
from stormscale.report.columns import across

SERIES = ["record", "quantity"]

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
        headline, unit = "persistence", "was not beaten"
        text = "On average no model that ran did better than repeating the last measurement."
    else:
        headline = best
        unit = "has the lowest error" if better > worse else "leads, but not clearly"
        text = (
            f"Its MAE is {1 - ratio:.1%} below that of repeating the last measurement. Of {cases} cases "
            f"(series × horizon) it is clearly better than that in {better} and clearly worse in {worse}."
        )
        if len(ratios) > 1 and ratios.iloc[1] < 1.01 * ratio:
            text += f" `{ratios.index[1]}` is within 1% of it."
    coverage = tables["coverage"][tables["coverage"].model == best]
    peaks = tables["records"].peak_in_test
    shares = {
        f"of measurements fell inside the 90% intervals of `{best}`": coverage.coverage.mean(),
        "did so in the windiest tenth of its forecasts": coverage.coverage_windiest.mean(),
    }
    facts = [(f"{share:.0%}", meaning) for meaning, share in shares.items() if np.isfinite(share)]
    caution = "" if peaks.all() else "; the others miss it"
    facts.append((f"{peaks.sum()} of {len(peaks)}", f"test spans hold the storm's peak{caution}"))
    measure = "MAE as a share of persistence's, geometric mean over series and horizons"
    question = "Which forecast model should I trust?"
    return Answer(
        question, headline, unit, text, measure, ratios.to_dict() | {"persistence": 1.0}, "{:.1%}", facts
    )


def _by_horizon(tables: Tables) -> Figure:
    coverage = tables["coverage"].groupby(["model", "horizon"], sort=False, as_index=False)
    shares = coverage[["coverage", "coverage_windiest"]].mean()
    ends = [shares.horizon.min(), shares.horizon.max()]
    horizons = {"dtick": -(-ends[1] // 8)}
    panels = [
        ("Error", "MAE (% of persistence's)", tables["ranking"], "mae_over_persistence", 100),
        ("Coverage of the 90% interval", "Inside (%)", shares, "coverage", 90),
        ("Coverage in the windiest tenth", "Inside (%)", shares, "coverage_windiest", 90),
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
