"""Mistakes in stations' reports that only a comparison with WRF can show."""

import numpy as np
import pandas as pd

LAGS_H = range(-14, 15)
LEAST_PAIRS = 40

# An hour or two is within the timing error of WRF's own storm.
SMALLEST_OFFSET_H = 3

# Stations read from a third of WRF's wind to about the same; in knots they would read twice that.
USUAL_RATIO = (0.3, 1.3)
HIGHEST_STATION_RATIO = 1.9


def diagnose(pairs: pd.DataFrame) -> list[str]:
    """What looks wrong in the rows of `summaries.station_pairs`."""
    pairs = pairs[["storm", "time", "station", "name", "wind_speed", "wrf_ms"]]
    pairs = pairs[pairs.groupby("station")["wind_speed"].transform("count") >= LEAST_PAIRS]
    return [] if pairs.empty else [*_clock_offsets(pairs), *_wrong_units(pairs)]


def _lagged_correlations(pairs: pd.DataFrame) -> pd.DataFrame:
    """(lag, station): r between WRF's speed and the report that is stamped `lag` hours later."""
    wide = pairs.pivot(index=["storm", "time"], columns="station", values=["wind_speed", "wrf_ms"])
    wrf, observed = wide["wrf_ms"].astype(float), wide["wind_speed"].astype(float)
    storms, times = (wide.index.get_level_values(level) for level in (0, 1))

    def correlations(lag: int) -> pd.Series:
        later = observed.reindex(pd.MultiIndex.from_arrays([storms, times + pd.Timedelta(hours=lag)]))
        with np.errstate(all="ignore"):
            return pd.Series(
                {name: wrf[name].corr(later[name].set_axis(wrf.index), min_periods=20) for name in wrf}
            )

    return pd.DataFrame(map(correlations, LAGS_H), index=LAGS_H)


def _clock_offsets(pairs: pd.DataFrame) -> list[str]:
    """All stations together, or else each alone. The fewer the reports, the clearer the sign must be."""

    def offset(who: str, r: pd.Series, margin: float, count: int) -> list[str]:
        gain = margin + 3 / count**0.5
        if (
            np.isnan(r[0])
            or abs(lag := int(r.idxmax())) < SMALLEST_OFFSET_H
            or r[lag] < max(r[0] + gain, 0.5)
        ):
            return []
        side = "ahead of" if lag > 0 else "behind"
        return [
            f"The clock of {who} seems about {abs(lag)} hours {side} WRF's: the winds "
            f"correlate at {r[lag]:.2f} with that offset and at {r[0]:.2f} without. "
            "Check the times' zone, and timezone under [[observations]]."
        ]

    table, names = _lagged_correlations(pairs), pairs.groupby("station")["name"].first()
    counts = pairs.groupby("station")["wind_speed"].count()
    together = offset("the stations", table.mean(axis=1), 0.05, counts.sum()) if len(names) > 1 else []
    return together or [text for id_, r in table.items() for text in offset(names[id_], r, 0.15, counts[id_])]


def _wrong_units(pairs: pd.DataFrame) -> list[str]:
    means = pairs.dropna().groupby("name")[["wind_speed", "wrf_ms"]].mean()
    ratios = means["wind_speed"] / means["wrf_ms"]
    if len(ratios) > 2 and not USUAL_RATIO[0] <= ratios.median() <= USUAL_RATIO[1]:
        suspects = {"the stations": ratios.median()}
    else:
        suspects = ratios[ratios > HIGHEST_STATION_RATIO].to_dict()
    return [
        f"The wind of {who} is {ratio:.1f} times WRF's, so its unit may be wrong"
        f"{': km/h' if ratio > 2.3 else ': knots or mph' if ratio > 1 else ''}. "
        "Check units under [[observations]]."
        for who, ratio in suspects.items()
    ]
