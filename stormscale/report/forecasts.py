"""The forecast benchmark across its records: which model to trust, and the tables behind that."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from stormscale.report import records
from stormscale.report.blocks import Answer, Figure, Section, Table
from stormscale.report.charts import Chart, guide, line
from stormscale.report.columns import across
from stormscale.report.page import Part, count

Tables = Mapping[str, pd.DataFrame]

SERIES = ["record", "quantity"]


def describe(tables: Tables) -> Part:
    """`tables` are the benchmark's, by name."""
    ratios = _overall(tables["ranking"])
    best = str(ratios.index[0]) if len(ratios) else tables["scores"].model.iloc[0]
    section = Section(
        "forecasts",
        "Forecast models",
        "Each model forecasts the test span at the end of a record, step by step, from the past alone. "
        "Persistence repeats the last measurement. A series is one record's mean wind or its peak wind. "
        "The 90% intervals describe what that anemometer will read.",
        [_by_horizon(tables), *_main_tables(tables, best), *_further_tables(tables, best)],
    )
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
            f"Its MAE is {1 - ratio:.1%} below that of persistence. Of {count(cases, 'case')} (series × horizon) "
            f"it is clearly better in {better} and clearly worse in {worse}, at 95% confidence."
        )
        if len(ratios) > 1 and ratios.iloc[1] < 1.01 * ratio:
            text += f" {ratios.index[1]} is within 1% of it."
    coverage = tables["coverage"][tables["coverage"].model == best]
    peaks = tables["records"].peak_in_test
    shares = {
        f"of measurements fell inside the 90% intervals of {best}": coverage.coverage.mean(),
        "did so in the windiest tenth of its forecasts": coverage.coverage_windiest.mean(),
    }
    facts = [(f"{share:.0%}", meaning) for meaning, share in shares.items() if np.isfinite(share)]
    caution = "" if peaks.all() else ". The others miss it: try split 3:1:6"
    facts.append((f"{peaks.sum()} of {len(peaks)}", f"test spans hold their series' strongest wind{caution}"))
    measure = "MAE as a share of persistence's, geometric mean over series and horizons"
    question = "Which forecast model should I trust?"
    return Answer(question, headline, unit, text, measure, ratios.to_dict(), "{:.1%}", facts)


def _by_horizon(tables: Tables) -> Figure:
    coverage = tables["coverage"].groupby(["model", "horizon"], sort=False, as_index=False)
    shares = coverage[["coverage", "coverage_windiest"]].mean()
    ends = [shares.horizon.min(), shares.horizon.max()]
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
        traces = [guide(ends, [reference] * 2), *lines]
        charts.append(Chart(title, "Horizon (steps)", axis, traces, xaxis=records.whole_steps(ends[1])))
    note = "Errors are compared as ratios, because a running mean is far easier to forecast than a gust."
    return Figure("All series, by horizon", charts, note)


def _main_tables(tables: Tables, best: str) -> list[Table]:
    scores, peaks, warnings = tables["scores"], tables["peaks"], tables["warnings"]
    chosen = scores[scores.horizon.isin(records.telling_horizons(scores))]
    furthest = peaks[peaks.horizon == peaks.horizon.max()]
    gains = tables["mean_against_peak"]
    return [
        Table(
            "scores",
            "MAE across storms",
            scores,
            "The CSV has every horizon, with MRPE, RMSE and R².",
            across(chosen, [*SERIES, "horizon"], "model", "mae"),
        ),
        Table(
            "peaks",
            "Error at the strongest wind of the test span",
            peaks,
            f"Forecast minus measurement, {count(int(peaks.horizon.max()), 'step')} ahead. The CSV has every horizon.",
            across(furthest, [*SERIES, "observed", "record_peak"], "model", "error"),
        ),
        Table(
            "warnings",
            "Early warnings",
            warnings,
            "The live warning, replayed over the test spans. An episode is a spell of wind above the threshold, "
            "and a hit is one that was warned of beforehand. Thresholds with neither are only in the CSV.",
            warnings[warnings.episodes + warnings.warnings > 0].drop(columns="model"),
        ),
        Table(
            "mean_against_peak",
            "Mean wind against peak wind",
            gains,
            f"By how much {best} scores better on the mean wind. The CSV has every model.",
            gains[gains.model == best],
            folded=True,
        ),
    ]


def _further_tables(tables: Tables, best: str) -> list[Table]:
    skill, coverage = tables["skill"], tables["coverage"]
    described = {
        "ranking": (
            "Ranking",
            "Better and worse count the series whose interval of skill excludes zero.",
            None,
        ),
        "skill": (
            "Skill against persistence",
            "1 − MAE / MAE of persistence, with a 95% block-bootstrap interval. The CSV has every model.",
            skill[skill.model == best],
        ),
        "coverage": (
            "Coverage of the intervals",
            "The CSV has every model.",
            coverage[coverage.model == best],
        ),
        "seeds": ("Spread of the networks over seeds", "", None),
        "stationarity": (
            "Stationarity of all series",
            "The augmented Dickey–Fuller test on the training span, before and after differencing.",
            None,
        ),
        "residual_checks": (
            "Residuals of ARIMA(p, d, q)",
            "A small p-value says that residuals are correlated (Ljung–Box) or not normal (Jarque–Bera).",
            None,
        ),
    }
    return [
        Table(name, title, tables[name], note, view, True) for name, (title, note, view) in described.items()
    ]
