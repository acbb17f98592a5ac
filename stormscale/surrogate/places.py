"""Wind between cells. As in `extract`, components are bilinear and the speed is theirs."""

import numpy as np
import pandas as pd

from stormscale.geo.interpolation import bilinear
from stormscale.surrogate.model import Field, Wind


def wrf_speed_at(wind: Field, places: pd.DataFrame) -> Field:
    """WRF's speed on (time, place), from its wind on (time, 2, y, x) and the places' `x` and `y`."""
    components = bilinear(wind, places["x"], places["y"])
    return np.hypot(components[:, 0], components[:, 1])


def wind_at(wind: Wind, places: pd.DataFrame) -> Wind:
    """An estimate on (time, place). The interval keeps its reach; without components, speed is bilinear."""
    mean = Wind(*(bilinear(values, places["x"], places["y"]) for values in vars(wind).values()))
    speed = np.where(np.isnan(mean.eastward), mean.speed, np.hypot(mean.eastward, mean.northward))
    lower, upper = (np.maximum(bound + (speed - mean.speed), 0) for bound in (mean.lower, mean.upper))
    return Wind(speed, mean.eastward, mean.northward, lower, upper)
