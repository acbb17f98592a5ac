"""What anemometers at some points would read."""

import numpy as np
import pandas as pd

from stormscale.geo.sphere import Field, distance_km
from stormscale.site.model import SAME_SITE_KM
from stormscale.surrogate.model import Model
from stormscale.surrogate.stations.correction import CorrectedModel
from stormscale.surrogate.stations.readings import Readings


def anemometer_readings(
    model: Model, wind: Readings, points: pd.DataFrame, stations: pd.DataFrame
) -> dict[str, Field]:
    """On (time, point), if the model has learned that.

    A point is a station, with that station's exposure, if it has both its name or id and its place.
    """
    if not isinstance(model, CorrectedModel):
        return {}
    readings, labels = np.array(model.anemometer(wind)), points["point"].str.casefold().to_numpy()
    lat, lon = points["lat"].to_numpy(), points["lon"].to_numpy()
    for number, station in enumerate(stations.itertuples()):
        named = np.isin(labels, [station.station.casefold(), station.name.casefold()])
        for point in np.flatnonzero(named & (distance_km(lat, lon, station.lat, station.lon) < SAME_SITE_KM)):
            readings[..., point] = model.anemometer(wind[:, point], number)
    names = (f"anemometer_wind_speed{end}" for end in ("", "_lower", "_upper"))
    return dict(zip(names, readings, strict=True)) if np.isfinite(readings).any() else {}
