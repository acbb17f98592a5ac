"""Past storms at the stations: the wind from their tracks alone, and what was measured."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from stormscale.geo.sphere import Field
from stormscale.site.model import REPORTED


@dataclass(frozen=True)
class History:
    """Arrays on (storm, hour, station), with NaN where unknown. `times` has a row for each storm."""

    times: pd.DataFrame
    speed: Field
    direction: Field
    observed: dict[str, Field]

    @classmethod
    def of(cls, storms: pd.Series, speed: Field, direction: Field, observed: dict[str, Field]) -> Self:
        """From arrays on (time, station), and the storm of each time. A zero is a broken sensor."""
        (row, names), time = storms.factorize(), storms.index.to_series()
        hour = ((time - time.groupby(row).transform("min")) // pd.Timedelta(hours=1)).to_numpy()

        def arrange(values: Any) -> Any:
            arranged = np.full((len(names), hour.max(initial=0) + 1, *values.shape[1:]), None, values.dtype)
            arranged[row, hour] = values
            return arranged

        readings = {name: arrange(np.where(values > 0, values, np.nan)) for name, values in observed.items()}
        return cls(
            pd.DataFrame(arrange(time.to_numpy()), names), arrange(speed), arrange(direction), readings
        )

    @classmethod
    def empty(cls, stations: int) -> Self:
        none = np.empty((0, stations))
        return cls.of(pd.Series([], pd.DatetimeIndex([]), str), none, none, dict.fromkeys(REPORTED, none))

    def __getitem__(self, storms: Any) -> Self:
        observed = {name: values[storms] for name, values in self.observed.items()}
        return type(self)(self.times[storms], self.speed[storms], self.direction[storms], observed)
