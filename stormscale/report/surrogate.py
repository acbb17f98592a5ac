"""How good the surrogate is: against WRF over the grid, and against stations that were withheld."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stormscale.report import points
from stormscale.report.atlas import Atlas, difference_scale, error_scale
from stormscale.report.blocks import Answer, Block, Choice, Figure, Part, Section, Table, Tables, count
from stormscale.report.charts import grouped_bars
from stormscale.report.colours import label
from stormscale.report.columns import heading, with_bounds
from stormscale.report.storms import to_grid

# From the most telling to the least.
SPLITS = ["test", "gate", "validation", "training"]

ROLES = {
    "test": "that it had never seen",
    "gate": "that it did not learn from, but that decide what is published",
    "validation": "that served to tune it",
}
MOST_STORMS, ENOUGH_STORMS = 24, 5
LEAST_COVERAGE, MOST_BIAS_PERCENT = 0.85, 10


def describe(tables: Tables, models: Sequence[str], atlas: Atlas, storms: Choice) -> Part:
    """`tables` are those of the train stage, by name, and `storms` the maps of the unseen storms.

    The first of `models` is the one that `predict` uses.
    """
    scores, each, withheld, cells = (
        _ordered(tables[name], models[0])
        for name in ("scores", "storm_scores", "withheld_scores", "cell_errors")
    )
    telling, withheld = _telling(scores), _telling(withheld)
    blocks = [
        *_against_wrf(scores, models[0]),
        _by_storm(each, telling, models[0]),
        *_error_maps(cells[cells.split == telling.split.iloc[0]], atlas),
        *_against_stations(tables["withheld_scores"], withheld),
        Table("storm_scores", each, each[each.main].drop(columns=["main", "finite"])),
        *(Table(name, tables.get(name, pd.DataFrame())) for name in ("station_weights", "search")),
    ]
    sections = [
        Section("maps", [storms]),
        Section("accuracy", blocks),
        points.section(tables, list(storms.options)),
    ]
    return Part(answers=[_answer(telling, withheld, models[0])], sections=sections)


def _ordered(table: pd.DataFrame, default: str) -> pd.DataFrame:
    return (
        table
        if table.empty
        else table.iloc[np.lexsort([table.model != default, table.split.map(SPLITS.index)])]
    )


def _telling(ordered: pd.DataFrame) -> pd.DataFrame:
    return ordered if ordered.empty else ordered[ordered.split == ordered.split.iloc[0]]


def _answer(scores: pd.DataFrame, withheld: pd.DataFrame, default: str) -> Answer:
    whole = scores[scores.main].set_index("model").sort_values("rmse")
    own = whole.loc[default]
    text = (
        "The surrogate turns a storm's track into the wind that the slow weather model WRF would give. "
        f"It was compared with WRF on {count(int(own.storms), f'{own.split} storm')} {ROLES[own.split]}."
    )
    if own.track == "own":
        best = scores[(scores.model == default) & (scores.track == "best")].set_index("stations").rmse
        text += (
            " It was given the track of WRF's own storm. The best track differs from that, and with it the "
            f"error is {best[own.stations]:.2f} m/s."
        )
    figures = {
        "of WRF's winds were inside its 90% interval": (own.coverage, "{:.0%}"),
        "mean error (bias) of a storm's peak wind": (own.peak_bias_percent, "{:+.1f}%"),
        "the same, for peaks above 30 m/s": (own.strong_peak_bias_percent, "{:+.1f}%"),
    }
    facts = [
        (form.format(value).replace("-", "−"), what)
        for what, (value, form) in figures.items()
        if pd.notna(value)
    ]
    errors = (
        withheld.query("stations == 'all' and gain == 'none'").set_index("model").rmse
        if len(withheld)
        else {}
    )
    if default in errors:
        meaning = f"typical error at weather stations, where WRF's own is {errors['wrf']:.2f} m/s"
        facts.append((f"{errors[default]:.2f} m/s", meaning))
    cautions = _cautions(own, default, str(whole.index[0]))
    return Answer(
        question="Can I trust the surrogate?",
        headline=f"{own.rmse:.2f} m/s",
        remark="typical error (RMSE) against WRF",
        text=text,
        measure=f"Typical error; shorter is better. The surrogate is “{label(default)}”.",
        bars=whole.rmse.dropna().to_dict(),
        format="{:.2f} m/s",
        facts=facts,
        verdict="Only with care." if cautions else "Yes, as a stand-in for WRF in storms like these.",
        cautions=cautions,
    )


def _cautions(own: pd.Series, default: str, best: str) -> list[str]:
    bias = max(own[["peak_bias_percent", "strong_peak_bias_percent"]].fillna(0), key=abs)
    checks = {
        "There is no test storm, so new storms may score worse.": own.split != "test",
        f"It was scored on only {count(int(own.storms), 'storm')}.": own.storms < ENOUGH_STORMS,
        f"“{label(best)}” has a smaller error.": best != default,
        "Its 90% interval is too narrow.": own.coverage < LEAST_COVERAGE,
        f"Its peaks can be {abs(bias):.0f}% too {'low' if bias < 0 else 'high'}.": abs(bias)
        > MOST_BIAS_PERCENT,
    }
    return [caution for caution, holds in checks.items() if holds]


def _against_wrf(scores: pd.DataFrame, default: str) -> list[Block]:
    unseen = scores[scores.split != "training"]
    errors = "rmse mae bias r peak_bias_percent strong_peak_bias_percent bias_above_25 direction_mae_deg"
    intervals = "coverage coverage_land coverage_sea interval_width"
    whole, own = unseen[unseen.main], unseen[unseen.model == default]
    tracks = own[own.stations == "none"] if (own.track == "own").any() else own[:0]
    return [
        Table("surrogate_scores", scores, with_bounds(whole, "split model track stations storms", errors)),
        Table(
            "track_errors",
            with_bounds(tracks, "split track", "rmse peak_bias_percent strong_peak_bias_percent"),
        ),
        Table("intervals", with_bounds(own.dropna(subset="coverage"), "split track stations", intervals)),
    ]


def _by_storm(each: pd.DataFrame, telling: pd.DataFrame, default: str) -> Figure:
    unseen = each[each.main & (each.split != "training")]
    unseen = unseen[unseen.storm.isin(unseen.storm.unique()[:MOST_STORMS])]
    title = f"Stations that report, on the best tracks of the {telling.split.iloc[0]} storms"
    charts = [
        grouped_bars("Storms that were not trained on", unseen, "storm", "rmse"),
        grouped_bars(
            title, telling[telling.track == "best"].sort_values("stations", kind="stable"), "stations", "rmse"
        ),
    ]
    if (unseen.track[unseen.model == default] == "own").any():
        own = each[(each.model == default) & (each.stations == "none") & each.storm.isin(unseen.storm)]
        title = "The surrogate's own error, and its error with the best track"
        charts.append(grouped_bars(title, own.assign(model=own.track), "storm", "rmse"))
    note = (
        "Error against WRF. Reports can raise it, as they draw the wind from WRF's towards the measured one."
    )
    return Figure("Storm by storm, and as stations fail", charts, note, "wide")


def _error_maps(cells: pd.DataFrame, atlas: Atlas) -> list[Block]:
    models = list(cells.groupby("model", sort=False))
    scales = {"rmse": error_scale(cells.rmse), "bias": difference_scale("Model − WRF", cells.bias)}
    note = f"Over the {cells.split.iloc[0]} storms, on one scale for all models.{atlas.key}"
    figures = {}
    for measure, scale in scales.items():
        maps = [
            atlas.map(
                label(model), to_grid(rows[measure].to_numpy().reshape(rows.y.nunique(), -1), atlas), scale
            )
            for model, rows in models
        ]
        figures[heading(measure)[0]] = [Figure("Where the errors are", maps, note, "map")]
    return [Choice("Measure", figures)]


def _against_stations(scores: pd.DataFrame, telling: pd.DataFrame) -> list[Block]:
    if scores.empty:
        return []
    main = telling[(telling.stations == "all") & telling.gain.isin(["none", "own"])]
    view = with_bounds(main.sort_values(["gain", "rmse"]), "split gain model n", "r rmse mae bias coverage")
    return [Table("withheld_scores", view), Table("withheld_cases", scores)]
