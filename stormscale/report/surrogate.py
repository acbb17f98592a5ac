"""How good the surrogate is: against WRF over the grid, and against stations that were withheld."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from stormscale.report import points, withheld
from stormscale.report.atlas import Atlas, difference_scale, error_scale
from stormscale.report.blocks import Answer, Block, Choice, Figure, Section, Table
from stormscale.report.charts import Chart, as_text, line
from stormscale.report.columns import with_bounds
from stormscale.report.page import Part, count
from stormscale.report.status import Standing
from stormscale.surrogate.models import DEFAULT

Tables = Mapping[str, pd.DataFrame]

# From the most telling to the least.
SPLITS = ["test", "gate", "validation", "training"]

ROLES = {
    "test": "that took no part in training, tuning or calibration",
    "gate": "that were not trained on, but decide what is published",
    "validation": "that were not trained on, but served to tune and calibrate, so new storms may score worse",
}


def describe(tables: Tables, atlas: Atlas, storms: Choice, release: Standing | None) -> Part:
    """`tables` are those of the train stage, by name."""
    split = next(name for name in SPLITS if name in set(tables["scores"].split))
    maps = Section(
        "maps",
        "Wind maps",
        "WRF beside the surrogate, which is given the track and the stations' reports. Both are a grid-scale wind "
        "at 10 m, not a gust. The 90% interval describes WRF's wind, not what an anemometer would read.",
        [storms],
    )
    accuracy = Section(
        "accuracy",
        "Accuracy",
        "field is the model that predict uses. point-dnn is a small network for each cell, as in the surrogate "
        "paper, and parametric is a vortex fitted at each cell. Scores are of hourly speed over all cells, against "
        "WRF. Small figures are 95% intervals from resampling whole storms, which are rough when storms are few.",
        [
            *_scores(tables["scores"]),
            withheld.table(tables["withheld_scores"]),
            *_errors(tables, atlas, split),
            *_details(tables),
        ],
    )
    return Part(
        scope=[f"release {release.id}, {release.status}"] if release else [],
        answers=[_answer(tables, split)],
        sections=[maps, accuracy, points.section(tables)],
    )


def _answer(tables: Tables, split: str) -> Answer:
    scores = tables["scores"][tables["scores"].split == split]
    whole = scores[scores.stations == "all"].set_index("model").sort_values("rmse")
    own = whole.loc[DEFAULT]
    blind = scores.rmse[(scores.model == DEFAULT) & (scores.stations == "none")]
    text = (
        f"The error of {DEFAULT} against WRF's grid-scale wind at 10 m, over every cell and hour of "
        f"{count(int(own.storms), f'{split} storm')} {ROLES[split]}."
    )
    text += "".join(f" From the track alone, with no station, it is {rmse:.2f} m/s." for rmse in blind)
    facts = [
        (f"{own.coverage:.0%}", "of WRF's values fell inside the 90% interval"),
        (f"{own.peak_bias_percent:+.1f}%".replace("-", "−"), "mean bias of a storm's peak wind at a cell"),
        *withheld.facts(tables["withheld_scores"]),
    ]
    bars = whole.rmse.dropna().to_dict()
    question = "How good is this surrogate?"
    return Answer(
        question,
        f"{own.rmse:.2f} m/s",
        "RMSE against WRF",
        text,
        "RMSE on the same storms",
        bars,
        "{:.2f} m/s",
        facts,
    )


def _ordered(table: pd.DataFrame) -> pd.DataFrame:
    order = np.lexsort([table.model != DEFAULT, table.split.map(SPLITS.index)])
    return table.iloc[order]


def _scores(scores: pd.DataFrame) -> list[Block]:
    unseen = _ordered(scores[scores.split != "training"])
    whole = unseen[unseen.stations == "all"]

    return [
        Table(
            "surrogate_scores",
            "Against WRF",
            scores,
            "With all stations reporting. The CSV has every score, also for training storms and fewer stations.",
            with_bounds(
                whole,
                "split model storms",
                "rmse mae bias r peak_bias_percent bias_above_25 direction_mae_deg",
            ),
        ),
        Table(
            "intervals",
            "The 90% interval, and stations that fail",
            with_bounds(
                unseen[unseen.model == DEFAULT],
                "split stations",
                "rmse coverage coverage_land coverage_sea interval_width",
            ),
            f"{DEFAULT} with all, half and none of the stations reporting. Coverage is of WRF's wind.",
        ),
    ]


def _errors(tables: Tables, atlas: Atlas, split: str) -> list[Block]:
    cells = tables["cell_errors"][tables["cell_errors"].split == split].sort_values(["y", "x"])
    models = {model: rows for model, rows in _ordered(cells).groupby("model", sort=False)}

    def maps(model: str) -> list[Block]:
        rmse, bias = (models[model][name].to_numpy().reshape(atlas.grid.shape) for name in ("rmse", "bias"))
        charts = [
            atlas.map("RMSE", rmse, error_scale(rmse)),
            atlas.map("Bias", bias, difference_scale(f"{model} − WRF", bias)),
            atlas.map("RMSE", rmse, error_scale(cells.rmse), caption="on a scale common to all models"),
        ]
        return [Figure(f"Where {model} errs", charts, f"Over the {split} storms.{atlas.key}", "map")]

    return [Choice("Model", {model: maps(model) for model in models}), _by_storm(tables["storm_scores"])]


def _by_storm(scores: pd.DataFrame) -> Figure:
    unseen = _ordered(scores[(scores.stations == "all") & (scores.split != "training")])
    traces = [
        line(model, [], rows.rmse, mode="markers") | {"x": as_text(rows.storm + " (" + rows.split + ")")}
        for model, rows in unseen.groupby("model", sort=False)
    ]
    chart = Chart("", "", "RMSE (m/s)", traces, xaxis={"type": "category"}, yaxis={"rangemode": "tozero"})
    return Figure("Storm by storm", [chart], "The storms that were not trained on.", "wide")


def _details(tables: Tables) -> list[Block]:
    storms = _ordered(tables["storm_scores"])
    return [
        Table(
            "storm_scores",
            "Scores of each storm",
            storms,
            "The CSV has fewer stations too.",
            storms[storms.stations == "all"].drop(columns="stations"),
            True,
        ),
        Table(
            "field_stations",
            "What field learned of each station",
            tables["field_stations"],
            "Gain is the station's exposure: its wind over WRF's.",
            folded=True,
        ),
        Table(
            "field_search",
            "The search for field's settings",
            tables["field_search"],
            "Successive halving: the better trials of a rung train on for longer.",
            folded=True,
        ),
    ]
