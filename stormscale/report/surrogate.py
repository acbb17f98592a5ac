"""How good the surrogate is: against WRF over the grid, and against stations that were withheld."""

import numpy as np
import pandas as pd

from stormscale.report import points
from stormscale.report.atlas import Atlas, difference_scale, error_scale
from stormscale.report.blocks import Answer, Block, Choice, Figure, Part, Section, Table, Tables, count
from stormscale.report.charts import grouped_bars
from stormscale.report.columns import heading, with_bounds
from stormscale.surrogate.models import DEFAULT

# From the most telling to the least.
SPLITS = ["test", "gate", "validation", "training"]

ROLES = {
    "test": "that took no part in training, tuning or calibration",
    "gate": "that were not trained on, but decide what is published",
    "validation": "that served to tune and calibrate it, so new storms may score worse",
}
MOST_STORMS = 24


def describe(tables: Tables, atlas: Atlas, storms: Choice) -> Part:
    """`tables` are those of the train stage, by name, and `storms` the maps of the unseen storms."""
    scores, each = _ordered(tables["scores"]), _ordered(tables["storm_scores"])
    telling, withheld = _telling(scores), _telling(_ordered(tables["withheld_scores"]))
    cells = tables["cell_errors"]
    blocks = [
        *_against_wrf(scores),
        _by_storm(each, telling),
        *_error_maps(cells[cells.split == telling.split.iloc[0]], atlas),
        *_against_stations(tables["withheld_scores"], withheld),
        Table("storm_scores", each, each[each.stations == "all"].drop(columns="stations")),
        Table("field_stations", tables["field_stations"]),
        Table("field_search", tables["field_search"]),
    ]
    sections = [Section("maps", [storms]), Section("accuracy", blocks), points.section(tables)]
    return Part(answers=[_answer(telling, withheld)], sections=sections)


def _ordered(table: pd.DataFrame) -> pd.DataFrame:
    if table.empty:
        return table
    return table.iloc[np.lexsort([table.model != DEFAULT, table.split.map(SPLITS.index)])]


def _telling(ordered: pd.DataFrame) -> pd.DataFrame:
    return ordered if ordered.empty else ordered[ordered.split == ordered.split.iloc[0]]


def _answer(scores: pd.DataFrame, withheld: pd.DataFrame) -> Answer:
    whole = scores[scores.stations == "all"].set_index("model").sort_values("rmse")
    own = whole.loc[DEFAULT]
    text = (
        f"The error of `{DEFAULT}` against WRF's grid-scale wind at 10 m, over every cell and hour of "
        f"{count(int(own.storms), f'{own.split} storm')} {ROLES[own.split]}."
    )
    facts = [
        (f"{own.coverage:.0%}", "of WRF's values fell inside the 90% interval"),
        (f"{own.peak_bias_percent:+.1f}%".replace("-", "−"), "mean bias of a storm's peak wind at a cell"),
    ]
    if len(withheld):
        alone = scores.rmse[(scores.model == DEFAULT) & (scores.stations == "none")].item()
        text += f" From the track alone, with no station, it is {alone:.2f} m/s."
        errors = withheld.query("stations == 'all' and gain == 'none'").set_index("model").rmse
        meaning = f"RMSE at withheld stations in {withheld.split.iloc[0]} storms; WRF has {errors['wrf']:.2f}"
        facts.append((f"{errors[DEFAULT]:.2f} m/s", meaning))
    return Answer(
        question="How good is this surrogate?",
        headline=f"{own.rmse:.2f} m/s",
        remark="RMSE against WRF",
        text=text,
        measure="RMSE of each model on the same storms",
        bars=whole.rmse.dropna().to_dict(),
        format="{:.2f} m/s",
        facts=facts,
    )


def _against_wrf(scores: pd.DataFrame) -> list[Block]:
    unseen = scores[scores.split != "training"]
    errors = "rmse mae bias r peak_bias_percent bias_above_25 direction_mae_deg"
    intervals = "coverage coverage_land coverage_sea interval_width"
    whole, own = unseen[unseen.stations == "all"], unseen[unseen.model == DEFAULT]
    return [
        Table("surrogate_scores", scores, with_bounds(whole, "split model storms", errors)),
        Table("intervals", with_bounds(own, "split stations", intervals)),
    ]


def _by_storm(each: pd.DataFrame, telling: pd.DataFrame) -> Figure:
    unseen = each[(each.stations == "all") & (each.split != "training")]
    unseen = unseen[unseen.storm.isin(unseen.storm.unique()[:MOST_STORMS])]
    charts = [
        grouped_bars("Storms that were not trained on", unseen, "storm", "rmse"),
        grouped_bars(
            f"Stations that report, in the {telling.split.iloc[0]} storms", telling, "stations", "rmse"
        ),
    ]
    return Figure("Storm by storm, and as stations fail", charts, "Error against WRF.", "wide")


def _error_maps(cells: pd.DataFrame, atlas: Atlas) -> list[Block]:
    models = list(_ordered(cells.sort_values(["y", "x"])).groupby("model", sort=False))
    scales = {"rmse": error_scale(cells.rmse), "bias": difference_scale("Model − WRF", cells.bias)}
    note = f"Over the {cells.split.iloc[0]} storms, on one scale for all models.{atlas.key}"
    figures = {}
    for measure, scale in scales.items():
        maps = [
            atlas.map(model, rows[measure].to_numpy().reshape(atlas.grid.shape), scale)
            for model, rows in models
        ]
        figures[heading(measure)[0]] = [Figure("Where the surrogates err", maps, note, "map")]
    return [Choice("Measure", figures)]


def _against_stations(scores: pd.DataFrame, telling: pd.DataFrame) -> list[Block]:
    if scores.empty:
        return []
    main = telling[(telling.stations == "all") & telling.gain.isin(["none", "own"])]
    view = with_bounds(main.sort_values(["gain", "rmse"]), "split gain model n", "r rmse mae bias coverage")
    return [Table("withheld_scores", view), Table("withheld_cases", scores)]
