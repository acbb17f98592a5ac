"""One storm's scores against WRF, as a Dask graph over blocks of the grid."""

from collections.abc import Mapping, Sequence
from math import ceil, sqrt
from typing import Any

import dask
import numpy as np
import pandas as pd

from stormscale.features.cases import Case, Cells, Domain
from stormscale.surrogate.evaluation.against_wrf import SCORE_KEYS, Scored, score_cells
from stormscale.surrogate.model import Model, Wind
from stormscale.workspace.cases import StoredWind

# A larger grid is scored at every so many rows and columns, whose neighbours would say much the same.
MOST_CELLS = 20_000
BLOCK_PAIRS = 2**18


def stride(domain: Domain) -> int:
    return ceil(sqrt(domain.lat.size / MOST_CELLS))


def scored_cells(domain: Domain) -> Cells:
    """On (row, column)."""
    return np.arange(domain.lat.size).reshape(domain.lat.shape)[:: stride(domain), :: stride(domain)]


def score_storm(domain: Domain, models: Mapping[str, Model], case: Case, *, thorough: bool) -> Any:
    """A delayed `Scored`, whose `winds` hold WRF's too."""
    hours, every, cells = len(case.drivers.times), slice(None, None, stride(domain)), scored_cells(domain)
    assert isinstance(case.wind, StoredWind)
    wrf = case.wind.chunked().isel(y=every, x=every).to_dataarray("component")
    wrf = wrf.chunk(component=-1, time=-1, x=-1, y=(rows := max(BLOCK_PAIRS // (hours * cells.shape[1]), 1)))
    shared = dask.delayed((domain, models, case, thorough), traverse=False)
    blocks = [
        dask.delayed(_score_block)(shared, cells[start : start + rows].ravel(), block)
        for start, block in zip(range(0, len(cells), rows), wrf.data.to_delayed().ravel(), strict=True)
    ]
    return dask.delayed(_join)(blocks, dask_key_name=f"score-{case.drivers.storm}-{shared.key}")


def _score_block(shared: tuple[Domain, Mapping[str, Model], Case, bool], cells: Cells, block: Any) -> Scored:
    domain, models, case, thorough = shared
    eastward, northward = block.reshape(2, -1, len(cells))
    wrf = Wind.of(np.hypot(eastward, northward), eastward, northward)
    scored = score_cells(domain, models, case, cells, wrf, thorough=thorough)
    first = next(iter(models))
    return scored._replace(winds={"wrf": wrf, first: scored.winds[first]} if thorough else {})


def _join(blocks: Sequence[Scored]) -> Scored:
    totals = pd.concat(block.totals for block in blocks).groupby(SCORE_KEYS, sort=False).sum().reset_index()
    cells = {name: np.hstack([block.cells[name] for block in blocks]) for name in blocks[0].cells}
    winds = {
        name: Wind(*np.concatenate([list(vars(block.winds[name]).values()) for block in blocks], axis=-1))
        for name in blocks[0].winds
    }
    return Scored(totals, cells, winds)
