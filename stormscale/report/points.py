"""The surrogate paper's figures and tables, at the points that the pipeline file names."""

from collections.abc import Sequence

import pandas as pd

from stormscale.report import colours
from stormscale.report.blocks import Block, Choice, Figure, Section, Table, Tables
from stormscale.report.charts import Chart, as_text, band, compact, grouped_bars, line, over_time, scatter
from stormscale.report.columns import across
from stormscale.surrogate.evaluation.named_points import side_by_side

MOST_POINTS, MOST_STORMS, MOST_SOURCES = 8, 12, 20

PARAMETERS = {"learning_rate": "Learning rate", "momentum": "Momentum", "depth": "Hidden layers"}


def section(tables: Tables, shown: Sequence[str]) -> Section:
    """The figures show the first `MOST_POINTS`, and the tables all."""
    series, scores = tables["point_series"], tables["point_scores"]
    inputs = tables.get("inputs", pd.DataFrame(columns=["source", "attribute", "point", "r", "selected"]))
    curves = tables.get("sweeps", pd.DataFrame())
    names = series.point.unique()[:MOST_POINTS]
    series = series[series.point.isin(names)]
    tests = scores[(scores.storm != "all") & (scores.against == "station")].drop(columns=["split", "against"])
    unseen = scores[(scores.storm == "all") & (scores.split != "training") & (scores.against == "wrf")]
    storms = series.storm[series.storm.isin(shown)].unique()[-MOST_STORMS:]
    sweeps = [
        (point, trials)
        for point, trials in (curves.groupby("point", sort=False) if len(curves) else ())
        if point in names or point not in inputs.point.to_numpy()
    ]
    blocks: list[Block] = [
        Choice("Storm", {storm: _storm(series[series.storm == storm], tests) for storm in storms}),
        Table("point_test_scores", tests),
        _against_wrf(series, unseen[unseen.point.isin(names)]),
        Table("point_scores", scores, unseen.drop(columns=["storm", "against"])),
        Figure(
            "Inputs selected",
            [_inputs(point, inputs[inputs.point == point]) for point in names if inputs.r.notna().any()],
            "Each candidate's correlation with WRF's wind at the point, over the training storms. "
            "Those with a number pass |r| ≥ 0.3, and are the network's inputs.",
            "tall",
        ),
        Table(
            "inputs",
            inputs,
            across(inputs[inputs.selected.astype(bool)], ["source", "attribute"], "point", "r"),
        ),
        Choice("Sweep at", {point: [_sensitivity(trials)] for point, trials in sweeps}),
        Table("sweeps", curves),
    ]
    return Section("points", blocks)


def _storm(hours: pd.DataFrame, tests: pd.DataFrame) -> list[Block]:
    series = [_series(point, rows) for point, rows in hours.groupby("point", sort=False)]
    note = "A band is a model's 90% interval, which describes WRF's wind and not the station's."
    own = tests[tests.storm.isin(hours.storm) & tests.point.isin(hours.point)]
    errors = [grouped_bars("", own, "point", measure) for measure in ("mae", "rmse") if len(own)]
    return [
        Figure("Series with observations", series, note, "wide"),
        Figure("Error against the stations", errors),
    ]


def _series(point: str, hours: pd.DataFrame) -> Chart:
    sources = list(hours.groupby("source", sort=False))
    bands = [trace for name, rows in sources for trace in band(name, rows.time, rows.lower, rows.upper)]
    lines = [line(name, rows.time, rows.speed) for name, rows in sources if rows.speed.notna().any()]
    return over_time(point, [*bands, *lines])


def _against_wrf(series: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    charts, hours = [], side_by_side(series[series.split == "validation"])
    for score in scores[scores.split == "validation"].itertuples():
        rows = hours[hours.point == score.point]
        caption = f"r {score.r:.2f}, slope {score.slope:.2f}, RMSE {score.rmse:.2f} m/s"
        charts.append(scatter(score.point, caption, "wrf", score.model, rows.wrf, rows[score.model]))
    note = "Hours of the validation storms, with the diagonal and the regression line."
    return Figure("The models against WRF", charts, note)


def _inputs(point: str, inputs: pd.DataFrame) -> Chart:
    strongest = inputs.r.abs().groupby(inputs.source).max().nlargest(MOST_SOURCES).index
    shown = inputs[inputs.source.isin(strongest) & inputs.r.notna()]
    cells = {
        "type": "heatmap",
        "x": as_text(shown.source),
        "y": as_text(shown.attribute.str.replace("_", " ")),
        "z": compact(shown.r),
        "text": [f"{row.r:.2f}".replace("0.", ".") if row.selected else "" for row in shown.itertuples()],
        "texttemplate": "%{text}",
        "hovertemplate": "%{x}, %{y}: %{z:.2f}<extra></extra>",
        "hoverongaps": False,
        "colorscale": colours.stops(colours.DIFFERENCE),
        "showscale": False,
    } | {"zmin": -1, "zmax": 1, "xgap": 1, "ygap": 1}
    axis = {"type": "category", "showgrid": False, "dtick": 1}
    caption = f"{inputs.selected.sum()} of {inputs.r.count()} selected"
    return Chart(point, "", "", [cells], caption, axis, axis | {"autorange": "reversed"})


def _sensitivity(sweeps: pd.DataFrame) -> Figure:
    charts = [_curve(PARAMETERS[name], trials) for name, trials in sweeps.groupby("parameter", sort=False)]
    note = "One parameter after another. The grid's networks take what did best over all points."
    return Figure("Sensitivity to the network's settings", charts, note)


def _curve(parameter: str, trials: pd.DataFrame) -> Chart:
    trials, chosen = trials.sort_values("value"), trials[trials.chosen]
    ring = {"color": colours.RED, "size": 14, "symbol": "circle-open", "line": {"width": 2}}
    traces = [
        line(
            trials.model.iloc[0],
            trials.value,
            trials.validation_rmse.where(~trials.diverged),
            mode="lines+markers",
        ),
        line(trials.model.iloc[0], chosen.value, chosen.validation_rmse, mode="markers", marker=ring),
    ]
    remarks = {"chosen": chosen.value, "diverged at": trials.value[trials.diverged]}
    said = (
        f"{what} {', '.join(values.map('{:g}'.format))}" for what, values in remarks.items() if len(values)
    )
    return Chart(parameter, parameter, "Validation RMSE (m/s)", traces, "; ".join(said))
