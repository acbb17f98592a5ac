"""What `predict` is asked, beside its files."""

from datetime import datetime
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, NonNegativeFloat

from stormscale.settings.section import Section

# Beaufort 8 begins here.
GALE_MS = 17.2
MOST_MEMBERS = 10_000


def _to_utc(moment: Any) -> datetime | None:
    if moment is None:
        return None
    try:
        time = pd.Timestamp(
            datetime.fromisoformat(moment.strip().upper()) if isinstance(moment, str) else moment
        )
    except ValueError:
        raise ValueError(
            f"{moment} is not a time. Write it as 2016-09-27T06:00, which is UTC, or add a zone"
        ) from None
    return time.tz_convert(None) if time.tz else time


def _thresholds(given: Any) -> list[float]:
    speeds = np.ravel(given).astype(float)
    if not (len(speeds) and np.all(np.isfinite(speeds) & (speeds > 0))):
        raise ValueError("give a wind speed above zero, in m/s")
    return list(dict.fromkeys(speeds.tolist()))


type Moment = Annotated[Any, BeforeValidator(_to_utc)]
type ByDay = Annotated[
    tuple[NonNegativeFloat, ...],
    BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else np.ravel(given).tolist()),
    Field(min_length=1),
]


class ForecastErrors(Section):
    """The mean errors of a forecast after one day, two days and so on.

    Those of position, in km, are JMA's in 2022, with the fourth day interpolated. The others are assumed:
    of the wind in m/s, and of the gale radius in percent.
    """

    position_error: ByDay = (72, 124, 172, 220, 267)
    intensity_error: ByDay = (5, 7, 8)
    size_error: ByDay = (20,)


class Question(ForecastErrors):
    """Times are UTC unless they name a zone. `on` is the wind whose odds of passing `threshold` are given."""

    start: Moment = None
    end: Moment = None
    threshold: Annotated[tuple[float, ...], BeforeValidator(_thresholds)] = (GALE_MS,)
    on: Literal["wind", "mean", "gust"] | None = None
    issued: Moment = None
    members: int | None = Field(None, ge=1, le=MOST_MEMBERS)
    seed: int = Field(0, ge=0)
