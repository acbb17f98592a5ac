"""What a page is made of. The template has a macro for each kind of block."""

import base64
import gzip
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd
from pydantic_core import to_json

from stormscale.report.charts import Chart, Trace
from stormscale.report.columns import Cell, cells, heading
from stormscale.workspace.exports import to_csv

Tables = Mapping[str, pd.DataFrame]

ROWS_IN_SIGHT, MOST_ROWS_SHOWN, MOST_ROWS_EXPORTED = 14, 200, 10_000


def pack(content: bytes) -> str:
    """Compressed text for an attribute, which the browser unpacks when it is needed."""
    return base64.b64encode(gzip.compress(content, 4, mtime=0)).decode()


def pack_json(value: Any) -> str:
    return pack(to_json(value, inf_nan_mode="null", fallback=lambda array: array.tolist()))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@dataclass(frozen=True)
class Table:
    """`frame` is offered as `name`.csv. The page shows `view`, if there is one, and else the frame.

    Its title and note are in the page's wording file, as are those of a section.
    """

    name: str
    frame: pd.DataFrame
    view: pd.DataFrame | None = None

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
        rows, exported = len(self.shown), len(self.frame)
        remarks = {
            f"{rows} rows.": ROWS_IN_SIGHT < rows <= MOST_ROWS_SHOWN,
            f"These are the first {MOST_ROWS_SHOWN} of {rows:,} rows.": rows > MOST_ROWS_SHOWN,
            f"The CSV is cut at {MOST_ROWS_EXPORTED:,} of the {exported:,} rows in the stored results.": (
                exported > MOST_ROWS_EXPORTED
            ),
        }
        return " ".join(remark for remark, holds in remarks.items() if holds)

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
    shape: Literal["small", "wide", "tall", "map", "storm"] = "small"
    hours: Mapping[str, Any] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.charts)

    @property
    def legend(self) -> dict[str, Trace]:
        """A trace of each name, unless there is only one name."""
        traces = (trace for chart in self.charts for trace in chart.traces)
        named = {trace["legendgroup"]: trace for trace in traces if trace.get("legendgroup")}
        return named if len(named) > 1 else {}

    @property
    def packed(self) -> str:
        return pack_json({"charts": [chart.plot for chart in self.charts], "hours": self.hours})


@dataclass(frozen=True)
class Choice:
    """A menu that shows the blocks of one option at a time."""

    label: str
    options: Mapping[str, Sequence[Block]]
    note: str = ""

    def __bool__(self) -> bool:
        return bool(self.options)


Block = Table | Figure | Choice


@dataclass(frozen=True)
class Section:
    """Empty blocks are left out of the page, and so is a section with nothing else."""

    id: str
    blocks: Sequence[Block]

    def __bool__(self) -> bool:
        return any(self.blocks)


@dataclass(frozen=True)
class Answer:
    """A card of the first screen. `bars` are values by model, where less is better, written with `format`.

    With a `colour` they are by place. The `verdict` says how far to trust it, and `cautions` why not further.
    """

    question: str
    headline: str
    remark: str
    text: str
    measure: str = ""
    bars: Mapping[str, float] = field(default_factory=dict)
    format: str = ""
    facts: Sequence[tuple[str, str]] = ()
    verdict: str = ""
    cautions: Sequence[str] = ()
    colour: str = ""


@dataclass(frozen=True)
class Alert:
    title: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Part:
    """What one subject adds to the page.

    `scope` holds short phrases for the header. `layers` names traces that many charts share: they are stored
    once, and a chart asks for them with `{"layer": name}`.
    """

    scope: Sequence[str] = ()
    alerts: Sequence[Alert] = ()
    answers: Sequence[Answer] = ()
    sections: Sequence[Section] = ()
    layers: Sequence[tuple[str, Sequence[Trace]]] = ()
