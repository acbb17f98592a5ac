"""Raw anemometer samples, reduced to a mean and a 3-second peak for each minute."""

import numpy as np
import pandas as pd

MINUTE = pd.Timedelta(minutes=1)
GUST = pd.Timedelta(seconds=3)
LONGEST_SPIKE = pd.Timedelta(seconds=0.5)
SMALLEST_SPIKE = 4.0  # m/s


def to_minutes(samples: pd.DataFrame) -> pd.DataFrame:
    """`mean` and `peak` of each finished minute, under the time at which it ends.

    `samples` is indexed by time, in order, and has `speed` in m/s and perhaps a `flag` that is 0 when all is
    well. The peak is the highest running mean over 3 s that ends in the minute. A minute in which no more
    than half of the expected samples are valid is NaN.
    """
    stamps = pd.DatetimeIndex(samples.index).as_unit("ns")
    if stamps.nunique() < 2:
        return pd.DataFrame(index=stamps[:0], columns=["mean", "peak"], dtype=float)
    times, spacing = _spread(stamps)
    speed, gusts = _speeds(samples, times, spacing)
    ends = _minute_ends(speed)
    mean, count = speed.groupby(ends).mean(), speed.groupby(ends).size()
    minutes = pd.DataFrame({"mean": mean, "peak": np.fmax(gusts.groupby(ends).max(), mean)})
    first, last = times[0].floor("min") + MINUTE, (times[-1] + 1.5 * spacing).floor("min")
    finished = pd.date_range(first, last, freq="min", name=stamps.name, unit="ns")
    return minutes[count > MINUTE / spacing / 2].reindex(finished)


def highest_gust(samples: pd.DataFrame) -> float:
    """The peak of samples whose minute need not be finished."""
    stamps = pd.DatetimeIndex(samples.index).as_unit("ns")
    return float(_speeds(samples, *_spread(stamps))[1].max()) if stamps.nunique() > 1 else np.nan


def _speeds(
    samples: pd.DataFrame, times: pd.DatetimeIndex, spacing: pd.Timedelta
) -> tuple[pd.Series, pd.Series]:
    """The valid samples, and their running means over 3 s."""
    speed = pd.Series(samples["speed"].to_numpy(float), times)
    if "flag" in samples:
        speed = speed.where(samples["flag"].fillna(0).to_numpy() == 0)
    speed = _without_spikes(speed.dropna(), spacing)
    # Half a spacing keeps jitter in the times from adding a sample to the window, or taking one away.
    window = GUST - spacing / 2
    return speed, speed.rolling(window, min_periods=max(round(GUST / spacing * 2 / 3), 1)).mean()


def _minute_ends(speed: pd.Series) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(speed.index).floor("min") + MINUTE


def _spread(stamps: pd.DatetimeIndex) -> tuple[pd.DatetimeIndex, pd.Timedelta]:
    """The samples' times and usual spacing. Many loggers give all the samples of a second the same stamp."""
    ticks, first, counts = np.unique(stamps.asi8, return_index=True, return_counts=True)
    tick = np.median(np.diff(ticks))
    usual = np.median(counts)
    place = (np.arange(len(stamps)) - np.repeat(first, counts)) / np.repeat(np.maximum(counts, usual), counts)
    return (stamps + (place * tick).astype("timedelta64[ns]")).sort_values(), pd.Timedelta(tick / usual)


def _without_spikes(speed: pd.Series, spacing: pd.Timedelta) -> pd.Series:
    """Drop what is too brief to be wind, and further from its neighbours than turbulence takes it.

    A running median follows whatever outlasts `LONGEST_SPIKE`, or one sample, so that a gust stays however
    strong it is. The limit is about five standard deviations of that minute's changes between samples.
    """
    if spacing > GUST / 2:
        return speed
    reach = max(round(LONGEST_SPIKE / spacing), 1)
    neighbours = speed.rolling(2 * reach + 1, center=True, min_periods=1).median()
    change = speed.diff().abs().groupby(_minute_ends(speed)).transform("median")
    return speed[(speed - neighbours).abs() <= np.fmax(7.5 * change, SMALLEST_SPIKE)]
