"""The surrogate paper's figures and tables, at the points that the pipeline file names."""

from collections.abc import Mapping

import pandas as pd

from stormscale.report.blocks import Block, Choice, Figure, Section, Table
from stormscale.report.charts import Chart, band, line, over_time, scatter
from stormscale.report.colours import style
from stormscale.report.columns import across

Tables = Mapping[str, pd.DataFrame]

MOST_POINTS, MOST_STORMS = 12, 16

PARAMETERS = {"learning_rate": "Learning rate", "momentum": "Momentum", "depth": "Hidden layers"}


def section(tables: Tables) -> Section:
    series, scores, inputs, sweeps = (
        tables[name] for name in ("point_series", "point_scores", "inputs", "sweeps")
    )
    names = list(series.point.unique())[:MOST_POINTS]
    tests = scores[(scores.storm != "all") & (scores.against == "station")]
    unseen = scores[(scores.storm == "all") & (scores.split != "training") & (scores.against == "wrf")]
    curves = sweeps.groupby("point", sort=False)
    note = "One parameter after another, at each point and over all of them, whose choice the grid takes."
    blocks: list[Block] = [
        *_storms(series[series.point.isin(names)]),
        Table(
            "point_test_scores", "Test storms against the stations", tests.drop(columns=["split", "against"])
        ),
        _against_wrf(series, scores, names),
        Table(
            "point_scores",
            "The surrogates against WRF at the points",
            scores,
            "The CSV also has the training storms, and the scores against the stations.",
            unseen.drop(columns=["storm", "against"]),
        ),
        Choice(
            "Sweep at",
            {point: [_sensitivity(rows, note)] for point, rows in list(curves)[-MOST_POINTS - 1 :]},
        ),
        Table(
            "inputs",
            "Inputs selected",
            inputs,
            "Correlation with WRF's wind at the point over the training storms, where |r| ≥ 0.3. The CSV has every candidate.",
            across(inputs[inputs.selected], ["source", "attribute"], "point", "r"),
        ),
        Table("sweeps", "Trials of the sweeps", sweeps, folded=True),
    ]
    lead = (
        "The surrogate paper's experiment: a network for one point learns WRF's wind there from the storm and "
        "the other stations. No model sees the point's own station."
    )
    return Section("points", "Named points", lead, blocks)


def _storms(series: pd.DataFrame) -> list[Block]:
    shown = series.storm[series.field.notna()].unique()[-MOST_STORMS:]
    options = {}
    for storm in shown:
        points = series[series.storm == storm].groupby("point", sort=False)
        note = "The band is the 90% interval of field, which describes WRF's wind and not the station's."
        options[storm] = [
            Figure("Series with observations", [_series(*point) for point in points], note, "wide")
        ]
    return [Choice("Storm", options)]


def _series(point: str, hours: pd.DataFrame) -> Chart:
    sources = [name for name in ("station", "wrf", "point-dnn", "field") if hours[name].notna().any()]
    lines = [line(name, hours.time, hours[name]) for name in sources]
    return over_time(point, [*band("field", hours.time, hours.field_lower, hours.field_upper), *lines])


def _against_wrf(series: pd.DataFrame, scores: pd.DataFrame, names: list[str]) -> Figure:
    hours = series[series.split == "validation"]
    own = scores[(scores.split == "validation") & (scores.model == "point-dnn") & (scores.against == "wrf")]
    charts = []
    for score in own[own.point.isin(names)].itertuples():
        rows = hours[hours.point == score.point]
        caption = f"r {score.r:.2f}, slope {score.slope:.2f}, RMSE {score.rmse:.2f} m/s"
        charts.append(scatter(score.point, caption, "wrf", "point-dnn", rows.wrf, rows["point-dnn"]))
    return Figure(
        "DNN against WRF",
        charts,
        "Hours of the validation storms, with the diagonal and the regression line.",
    )


def _sensitivity(sweeps: pd.DataFrame, note: str) -> Figure:
    charts = []
    for parameter, trials in sweeps.groupby("parameter", sort=False):
        trials = trials.sort_values("value")
        errors, chosen = trials.validation_rmse.where(~trials.diverged), trials[trials.chosen]
        ring = {"color": style("field").colour, "size": 14, "symbol": "circle-open", "line": {"width": 2}}
        traces = [
            line("point-dnn", trials.value, errors, mode="lines+markers"),
            line(
                "chosen", chosen.value, chosen.validation_rmse, mode="markers", marker=ring, legendgroup=None
            ),
        ]
        remarks = {"chosen": chosen.value, "diverged at": trials.value[trials.diverged]}
        caption = "; ".join(
            f"{what} {', '.join(f'{v:g}' for v in values)}" for what, values in remarks.items() if len(values)
        )
        name = PARAMETERS.get(parameter, parameter)
        xaxis = {"type": "log", "dtick": "D2"} if parameter == "learning_rate" else {}
        charts.append(Chart(name, name, "Validation RMSE (m/s)", traces, caption, xaxis))
    return Figure("Sensitivity of the DNN", charts, note)
