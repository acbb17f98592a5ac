"""Relative humidity, dew point and vapour pressure are three ways to say one thing."""

import numpy as np
import pandas as pd

# Magnus's formula with Bolton's (1980) constants: e = 6.112 exp(17.67 T / (T + 243.5)), in hPa and °C.
HPA, SLOPE, CELSIUS = 6.112, 17.67, 243.5


def saturation_pressure(temperature: pd.Series) -> pd.Series:
    return HPA * np.exp(SLOPE * temperature / (temperature + CELSIUS))


def fill_humidity(reports: pd.DataFrame) -> pd.DataFrame:
    """Each of the three, where it is missing, from the others and the temperature of the same report."""
    saturated = saturation_pressure(reports["air_temperature"])
    vapour = reports["vapour_pressure"].fillna(saturation_pressure(reports["dew_point_temperature"]))
    vapour = vapour.fillna(reports["relative_humidity"] / 100 * saturated)
    ratio = np.log(vapour / HPA)
    return reports.assign(
        vapour_pressure=vapour,
        dew_point_temperature=reports["dew_point_temperature"].fillna(CELSIUS * ratio / (SLOPE - ratio)),
        relative_humidity=reports["relative_humidity"].fillna(100 * vapour / saturated).clip(upper=100),
    )
