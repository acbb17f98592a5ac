"""One file's fixes, in whichever format its first bytes show."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stormscale.errors import InputError
from stormscale.geo.sphere import wrap
from stormscale.readers.tables.files import read_content, to_utf8
from stormscale.readers.tables.table import Source, Table, read_table, to_table
from stormscale.readers.tracks.atcf import parse_atcf
from stormscale.readers.tracks.best_tracks import ATCF, CMA, HURDAT, JMA, parse_text
from stormscale.readers.tracks.bufr import BUFR, parse_bufr
from stormscale.readers.tracks.columns import (
    COLUMNS,
    MEASURES,
    Columns,
    impossible,
    map_distinct,
    without_damaged,
)
from stormscale.readers.tracks.frames import parse_frame
from stormscale.readers.tracks.ibtracs import is_ibtracs, parse_ibtracs
from stormscale.readers.tracks.storms import name_storms
from stormscale.readers.tracks.synthetic import STORM, parse_storm
from stormscale.readers.tracks.track_tables import parse_table
from stormscale.settings.inputs import TableLayout
from stormscale.tracks.agencies import agency_name

NETCDF = re.compile(rb"\x89HDF\r\n|CDF[\x01\x02\x05]")
HEAD_BYTES = 4096


def read_file(
    source: Source, layout: TableLayout, agency: str, aids: Sequence[str], first_year: int
) -> pd.DataFrame:
    """`COLUMNS` in no order of rows, with each fix's `id`, `name`, `url` and `line`."""
    url = source if isinstance(source, str) else "table"
    parsed = _parse(source, layout, agency, aids, first_year)
    fixes = parsed if isinstance(parsed, dict) else {name: parsed[name].array for name in parsed.columns}
    if not (count := len(fixes["time"])):
        raise InputError(f"{url} holds no fix of any storm.")
    for ours in MEASURES:
        values = np.asarray(fixes.get(ours, np.full(count, np.nan)), float)
        # Zero or less stands for unknown.
        fixes[ours] = values if ours in ("lat", "lon", "circle_km") else np.where(values > 0, values, np.nan)
    for ours in MEASURES:
        if (bad := impossible(fixes[ours], ours)).any():
            sound = without_damaged(
                pd.DataFrame(fixes), bad, url, f"{ours} cannot be {fixes[ours][bad][0]:g}"
            )
            fixes = {name: values[sound.index.to_numpy()] for name, values in fixes.items()}
    for ours in "time", "issued":
        fixes[ours] = np.asarray(fixes.get(ours, np.full(len(fixes["id"]), "NaT", "M8[ns]")), "M8[ns]")
    fixes |= name_storms(fixes, url) | {"lon": wrap(fixes["lon"]).round(8)}
    fixes["url"] = pd.Categorical([url]).repeat(len(fixes["id"]))
    fixes["agency"] = map_distinct(fixes["agency"], agency_name) if "agency" in fixes else ""
    return pd.DataFrame(
        {name: fixes.get(name, "") for name in (*COLUMNS, "id", "name", "url", "line")}, copy=False
    )


def _parse(
    source: Source, layout: TableLayout, agency: str, aids: Sequence[str], first_year: int
) -> pd.DataFrame | Columns:
    def from_table(table: Table) -> pd.DataFrame:
        return parse_ibtracs(table, agency) if is_ibtracs(table.names) else parse_table(table)

    def text() -> str:
        return to_utf8(content, str(source), layout.encoding)[0].decode()

    content = read_content(source) if isinstance(source, str) else b""
    head = content[:HEAD_BYTES].decode("ascii", "ignore").replace("\0", "")
    if ATCF.matches(head):
        return parse_atcf(text(), str(source), aids)
    if aids:
        raise InputError(
            "--aid chooses among the forecasts of an ATCF a-deck, and this track is none. Leave it out."
        )
    if not isinstance(source, str):
        fixes = parse_frame(source, layout) if isinstance(source, pd.DataFrame) else None
        return from_table(read_table(source, layout)) if fixes is None else fixes
    if NETCDF.match(content):
        from stormscale.readers.tracks.netcdf import netcdf_table

        return from_table(netcdf_table(content, source, layout))
    if BUFR.search(content[:100]):
        return parse_bufr(content, source)
    if STORM.match(head):
        return parse_storm(text(), source, first_year)
    if form := next((form for form in (JMA, CMA, HURDAT) if form.matches(head)), None):
        return parse_text(text(), source, form)
    return from_table(to_table(content, source, layout))
