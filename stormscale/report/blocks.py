"""What a page is made of. The template has a macro for each kind of block."""

import base64
import gzip
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd
from pydantic_core import to_json

from stormscale.report.charts import Chart
from stormscale.report.colours import Style, style
from stormscale.report.columns import Cell, cells, heading
from stormscale.workspace.exports import to_csv

MOST_ROWS_SHOWN, MOST_ROWS_EXPORTED = 200, 10_000


def pack(content: bytes) -> str:
    """Compressed text for an attribute, which the browser unpacks when it is needed."""
    return base64.b64encode(gzip.compress(content, 4, mtime=0)).decode()


@dataclass(frozen=True)
class Table:
    """`frame` is offered as `name`.csv. The page shows `view`, if there is one, and else the frame."""

    name: str
    title: str
    frame: pd.DataFrame
    note: str = ""
    view: pd.DataFrame | None = None
    folded: bool = False

    def __bool__(self) -> bool:
        return not self.frame.empty

    @property
    def shown(self) -> pd.DataFrame:
        return self.frame if self.view is None else self.view

    @property
    def columns(self) -> list[tuple[str, str, bool, list[Cell]]]:
        """Each column's heading, unit, whether it holds numbers, and cells."""
        rows = self.shown.head(MOST_ROWS_SHOWN)
        return [
            (*heading(name), rows[name].dtype.kind in "iuf", column) for name, column in cells(rows).items()
        ]

    @property
    def limits(self) -> str:
        if len(self.frame) > MOST_ROWS_EXPORTED:
            return (
                f"The CSV has the first {MOST_ROWS_EXPORTED:,} of {len(self.frame):,} rows. "
                f"All are stored with the results, as {self.name}.parquet."
            )
        if len(self.shown) > MOST_ROWS_SHOWN:
            return f"These are the first {MOST_ROWS_SHOWN} of {len(self.shown):,} rows. The CSV has all."
        return ""

    @property
    def packed(self) -> str:
        # Excel reads names as UTF-8 only after a byte order mark.
        return pack(to_csv(self.frame.head(MOST_ROWS_EXPORTED)).encode("utf-8-sig"))


@dataclass(frozen=True)
class Figure:
    """Charts side by side under one legend. With `hours`, a time slider plays them: see assets/storm.js."""

    title: str
    charts: Sequence[Chart]
    note: str = ""
    shape: Literal["small", "wide", "map", "storm"] = "small"
    hours: Mapping[str, Any] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.charts)

    @property
    def legend(self) -> dict[str, Style]:
        names = (trace.get("legendgroup") for chart in self.charts for trace in chart.traces)
        styles = {name: style(name) for name in names if name}
        return styles if len(styles) > 1 else {}

    @property
    def packed(self) -> str:
        content = {"charts": [chart.plot for chart in self.charts], "hours": self.hours}
        return pack(to_json(content, inf_nan_mode="null", fallback=lambda array: array.tolist()))


@dataclass(frozen=True)
class Choice:
    """A menu that shows the blocks of one option at a time."""

    label: str
    options: Mapping[str, Sequence["Block"]]
    note: str = ""

    def __bool__(self) -> bool:
        return bool(self.options)


Block = Table | Figure | Choice


@dataclass(frozen=True)
class Section:
    """Empty blocks are left out of the page, and so is a section with nothing else."""

    id: str
    title: str
    lead: str
    blocks: Sequence[Block]

    def __bool__(self) -> bool:
        return any(self.blocks)


@dataclass(frozen=True)
class Answer:
    """A card of the first screen. `bars` are values by model, where less is better, written with `format`."""

    question: str
    headline: str
    unit: str
    text: str
    measure: str
    bars: Mapping[str, float]
    format: str
    facts: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Alert:
    title: str
    lines: Sequence[str]
