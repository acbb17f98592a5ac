"""Relative humidity, dew point and vapour pressure are three ways to say one thing."""

import numpy as np
import pandas as pd

MEASURES = ("vapour_pressure", "dew_point_temperature", "relative_humidity")

# Magnus's formula with Bolton's (1980) constants: e = 6.112 exp(17.67 T / (T + 243.5)), in hPa and °C.
HPA, SLOPE, CELSIUS = 6.112, 17.67, 243.5


def saturation_pressure(temperature: pd.Series) -> pd.Series:
    return HPA * np.exp(SLOPE * temperature / (temperature + CELSIUS))


def fill_humidity(reports: pd.DataFrame) -> pd.DataFrame:
    """Each of the three, where it is missing, from the others and the temperature of the same report."""
    given = [reports[name].notna().to_numpy() for name in MEASURES]
    partial = reports[np.any(given, axis=0) & ~np.all(given, axis=0)]
    if partial.empty:
        return reports
    saturated = saturation_pressure(partial["air_temperature"])
    vapour = partial["vapour_pressure"].fillna(saturation_pressure(partial["dew_point_temperature"]))
    vapour = vapour.fillna(partial["relative_humidity"] / 100 * saturated)
    ratio = np.log(vapour / HPA)
    derived = vapour, CELSIUS * ratio / (SLOPE - ratio), (100 * vapour / saturated).clip(upper=100)
    return reports.fillna(dict(zip(MEASURES, derived, strict=True)))
