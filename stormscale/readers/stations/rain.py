"""Rain as the amount since the report before, however a station lists it."""

import logging

import numpy as np
import pandas as pd

from stormscale.readers.tables.table import Table
from stormscale.readers.tables.units import conversion

RAIN = "precipitation_amount"
DRY_SPELL = pd.Timedelta(hours=24)


def as_amounts(frame: pd.DataFrame, table: Table, column: str | None) -> pd.DataFrame:
    """Rates, as in mm/h, share their hour, so that their sum is their mean."""
    if not column or frame[RAIN].isna().all():
        return frame
    if conversion(table.layout.unit_of(RAIN, wind=False) or table.units[column], "mm/h"):
        times = frame["time"].where(frame[RAIN].notna())
        reports = times.groupby([frame["station"], times.dt.ceil("h")]).transform("nunique")
        return _with_dry_hours(frame.assign(**{RAIN: frame[RAIN] / reports}))
    return _with_dry_hours(_without_running_totals(frame, table))


def _without_running_totals(frame: pd.DataFrame, table: Table) -> pd.DataFrame:
    """A special METAR repeats the total since the last routine one. Only the last total of each hour stays.

    The hour of a station ends at the minute at which it most often reports.
    """
    kind = getattr(table.layout, "rain", None) or table.vendor.rain
    if kind == "interval" or not (frame["time"].to_numpy().view(np.int64) % (3600 * 10**9)).any():
        return frame
    rain = frame.dropna(subset=RAIN).drop_duplicates(["time", "station"]).sort_values("time")
    routine = rain["time"].dt.minute.groupby(rain["station"]).transform(lambda minutes: minutes.mode()[0])
    hours = rain[RAIN].groupby(
        [rain["station"], (rain["time"] - pd.to_timedelta(routine, "min")).dt.ceil("h")]
    )
    if kind == "running":
        keys = ["time", "station"]
        earlier = pd.MultiIndex.from_frame(rain.loc[hours.cumcount(ascending=False) > 0, keys])
        return frame.assign(**{RAIN: frame[RAIN].mask(pd.MultiIndex.from_frame(frame[keys]).isin(earlier))})
    if (changes := hours.diff()).gt(0).any() and not changes.lt(0).any():
        table.say(
            "its rain never falls within an hour, so it may be a running total, but is added up. "
            'Set rain = "running", or "interval", under [[observations]].',
            logging.WARNING,
        )
    return frame


def _with_dry_hours(frame: pd.DataFrame) -> pd.DataFrame:
    """A file of rain alone with no zero in it lists wet hours only. The day after each of them is dry."""
    if (frame[RAIN] == 0).any() or frame.drop(columns=["time", "station", RAIN]).notna().any(axis=None):
        return frame
    wet = frame[["time", "station"]].assign(time=frame["time"].dt.ceil("h")).drop_duplicates()
    later = pd.timedelta_range("1h", DRY_SPELL, freq="h")
    hours = pd.concat([wet.assign(time=wet["time"] + hour) for hour in later]).drop_duplicates()
    dry = pd.concat([wet, wet, hours]).drop_duplicates(keep=False)
    return pd.concat([frame, dry.assign(**{RAIN: 0.0})], ignore_index=True)
