"""The models against real stations, each withheld in turn."""

import pandas as pd

from stormscale.report.blocks import Table
from stormscale.report.columns import with_bounds
from stormscale.report.page import count
from stormscale.surrogate.models import DEFAULT


def _telling(scores: pd.DataFrame) -> pd.DataFrame:
    """The rows of the test storms, or else of the validation storms, with all other stations reporting."""
    split = "test" if (scores.split == "test").any() else "validation"
    return scores[(scores.split == split) & (scores.stations == "all")]


def facts(scores: pd.DataFrame) -> list[tuple[str, str]]:
    """For the first screen."""
    if scores.empty:
        return []
    rows = _telling(scores)
    plain = rows[rows.gain == "none"].set_index("model")
    own = plain.loc[DEFAULT]
    storms = count(int(own.storms), f"{own.split} storm")
    return [
        (
            f"{own.rmse:.2f} m/s",
            f"RMSE at withheld stations in {storms}; WRF's own is {plain.rmse['wrf']:.2f}",
        )
    ]


def table(scores: pd.DataFrame) -> Table:
    note = (
        "Each station is estimated without its own reports, in storms that its estimate did not learn from. Gain is "
        "what every model is told of the site's exposure: none, the typical one of the other stations, or its own "
        "from other storms, as when a station fails. r is the mean over stations. With a gain, the 90% interval "
        "describes the anemometer. The CSV has every split, and half and none of the other stations."
    )
    view = None
    if len(scores):
        rows = _telling(scores).sort_values(["gain", "rmse"])
        view = with_bounds(rows, "split gain model n", "r rmse mae bias coverage")
    return Table("withheld_scores", "Against stations that were withheld", scores, note, view)
