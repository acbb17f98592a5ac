"""Tracks that come as tables: plain ones, and those of the services that differ only in their columns."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stormscale.errors import InputError, listing
from stormscale.readers.tables.clocks import Clock
from stormscale.readers.tables.files import file_stem
from stormscale.readers.tables.layouts import check_columns, slug
from stormscale.readers.tables.rows import Rows
from stormscale.readers.tables.table import Table
from stormscale.readers.tables.vendors import Vendor
from stormscale.readers.tracks.columns import MEASURES, american_agency, map_distinct, mean_reach

LABELS = ("storm_id", "storm", "name", "year", "member", "agency", "issued", "lead")
_HINTS = {
    "max_wind_ms": "wind|vmax|intens|kt|m/s",
    "pressure_hpa": "pres|slp|hpa",
    "radius_km": "gale|r_?3[04]",
}


@dataclass(frozen=True)
class Service(Vendor):
    """A vendor of tracks. `quadrants` are the columns of the reach of gales.

    Its winds are 1-minute means, as the American centre gives them for the basin in the column `basin`.
    """

    quadrants: tuple[str, ...] = ()
    basin: str | None = None


SERVICES = (
    Service(
        "Weather Lab",
        r"\bradius_34_knot_winds_ne_km\b",
        quadrants=tuple(f"radius_34_knot_winds_{side}_km" for side in ("ne", "se", "sw", "nw")),
        basin="track_id",
    ),
    Service(
        "CLIMADA",
        r"\bmax_sustained_wind_unit\b",
        columns={
            "member": "ensemble_number",
            "issued": "run_datetime",
            "agency": "data_provider",
        },
        units={"radius_max_wind": "nmile"},
        basin="basin",
    ),
)


def parse_table(table: Table) -> pd.DataFrame:
    check_columns(table.layout.columns, ("time", "date", *MEASURES, *LABELS), table.url)
    service = next((one for one in SERVICES if re.search(one.signature, ",".join(table.names))), None)
    table = with_vendor(table, service) if service else table
    quadrants = [name for name in service.quadrants if name in table.names] if service else []
    basin = service.basin if service and service.basin in table.names else None
    place = [table.require("lat"), table.require("lon")]
    table.require("max_wind_ms", "pressure_hpa")
    columns = {ours: table.find(ours) for ours in (*MEASURES, *LABELS)}
    label = table.given("storm") or columns["storm_id"] or columns["storm"] or _shared_id(table)
    name = columns["name"] or columns["storm"]
    rows, clock, times = timed(table, [*columns.values(), *quadrants, label, basin], place)
    fixes = pd.DataFrame({ours: rows.numbers(columns[ours], ours, strict=True) for ours in MEASURES})
    for ours, column in zip(("lat", "lon"), place, strict=True):
        rows.refuse(fixes[ours].isna().to_numpy(), column, "but a fix needs its place.")
    if quadrants:
        fixes["radius_km"] = mean_reach(rows.numbers(name, "radius_km") for name in quadrants)
    _tell_of_lacking(rows, fixes)
    label = label or name
    ids = map_distinct(pd.Series(rows.labels(label) if label else file_stem(table.url), fixes.index), slug)
    if label:
        rows.refuse(ids == "", label, "but each fix must name its storm.")
    fixes = fixes.assign(
        id=ids,
        name=rows.labels(name) if name else ids,
        year=rows.numbers(columns["year"], "number", strict=True),
        member=rows.labels(columns["member"]),
        agency=rows.labels(columns["agency"]),
        time=times,
        line=rows.lines,
    )
    if service:
        centres = map_distinct(rows.labels(basin), american_agency)
        fixes["agency"] = fixes["agency"].where(fixes["agency"] == "ECMWF", centres)
    if columns["issued"] and (stated := rows.filled([columns["issued"]])).any():
        start = replace(clock, columns=(columns["issued"],), joints=("",), utc=False)
        fixes["issued"] = start.read(rows)[0]
        start.refuse_unread(rows, stated & fixes["issued"].isna().to_numpy())
    # A lead counts from the start of its forecast, which may be the only time that the table gives.
    if columns["lead"] and columns["issued"] in (None, *clock.columns) and len(fixes):
        return _with_leads(fixes, rows, columns["lead"])
    return fixes


def _shared_id(table: Table) -> str | None:
    """A column called id, unless it numbers the rows."""
    column = table.find("id")
    cells = table.header.sample[column] if column else ()
    return column if 2 * len(set(cells)) <= len(cells) else None


def with_vendor(table: Table, vendor: Vendor) -> Table:
    table.say(f"its columns are those of {vendor.name}.")
    return replace(table, header=table.header._replace(vendor=vendor))


def timed(table: Table, columns: Iterable[str | None], place: list[str]) -> tuple[Rows, Clock, np.ndarray]:
    """The rows that are fixes, and their times. Tracks are in UTC unless their table says otherwise."""
    clock = Clock.of(table)
    rows = Rows.of(table, columns, clock.columns)
    rows = rows.without(~(rows.filled(clock.columns) & rows.filled(place)), "a time or a place")
    times, clock = (clock if clock.local or clock.zone else replace(clock, zone="UTC")).read(rows)
    clock.refuse_unread(rows, np.isnat(times))
    if not clock.utc:
        raise InputError(
            f"{table.url}: {clock.local} is on a local clock. Give its offset in the header, as in "
            '"time (UTC+8)", or set --timezone, or timezone under [storms] in the pipeline file.'
        )
    return rows, clock, times


def _tell_of_lacking(rows: Rows, fixes: pd.DataFrame) -> None:
    """What is about to be estimated may stand in a column whose name we do not know."""
    lacking = [ours for ours in _HINTS if fixes[ours].isna().all()]
    unused = [name for name in rows.table.names if name not in rows.cells.column_names]
    for ours in lacking:
        if names := [name for name in unused if re.search(_HINTS[ours], name, re.IGNORECASE)]:
            rows.table.say(
                f"it has no {ours}, and does not use {listing(names, 6)}. If one is {ours}, call it so.",
                logging.WARNING,
            )


def _with_leads(fixes: pd.DataFrame, rows: Rows, column: str) -> pd.DataFrame:
    """Beside a lead, the time of a forecast is either its start in every row, or each row's own."""
    leads = pd.to_timedelta(pd.Series(rows.numbers(column, "lead")), "h").dt.round("s")
    if not (leads > pd.Timedelta(0)).any():
        return fixes
    if "issued" in fixes or (fixes.groupby("id")["time"].nunique() == 1).all():
        return fixes.assign(issued=fixes["time"], time=fixes["time"] + leads.fillna(pd.Timedelta(0)))
    issued = (fixes["time"] - leads).where(leads > pd.Timedelta(0)).groupby(fixes["id"])
    if (issued.nunique() > 1).any():
        raise InputError(
            f"{rows.table.url}: by its times and {column}, it holds forecasts from several hours. "
            "Keep one of them, or give each row's start in a column called issued."
        )
    return fixes.assign(issued=issued.transform("max"))
