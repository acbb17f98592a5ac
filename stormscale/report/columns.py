"""How the stored tables' columns are headed and written in the page. CSV keeps their own names."""

from typing import Any, NamedTuple

import pandas as pd

from stormscale.report.colours import label
from stormscale.site.profile import STANDARD_HEIGHT_M

# Heading, unit and number format. Any other column is headed by its own name.
COLUMNS = {
    "n": ("Values", "", ",.0f"),
    "mae": ("MAE", "m/s", ".2f"),
    "rmse": ("RMSE", "m/s", ".2f"),
    "bias": ("Bias", "m/s", "+.2f"),
    "rmae": ("rMAE", "", ".3f"),
    "rrmse": ("rRMSE", "", ".3f"),
    "mrpe": ("MRPE", "%", ".1f"),
    "r": ("r", "", ".3f"),
    "r2": ("R²", "", ".2f"),
    "slope": ("Slope", "", ".2f"),
    "peak_bias_percent": ("Peak bias", "%", "+.1f"),
    "strong_peak_bias_percent": ("Peak bias above 30 m/s", "%", "+.1f"),
    "bias_above_25": ("Bias above 25 m/s", "m/s", "+.2f"),
    "direction_mae_deg": ("Direction MAE", "°", ".1f"),
    "coverage": ("Coverage", "", ".1%"),
    "coverage_land": ("On land", "", ".1%"),
    "coverage_sea": ("At sea", "", ".1%"),
    "coverage_windiest": ("In windiest tenth", "", ".1%"),
    "interval_width": ("Interval width", "m/s", ".2f"),
    "width": ("Width", "m/s", ".2f"),
    "validation_rmse": ("Validation RMSE", "m/s", ".3f"),
    "lat": ("Latitude", "°N", ".3f"),
    "lon": ("Longitude", "°E", ".3f"),
    "elevation_m": ("Elevation", "m", ".0f"),
    "mean_pressure_hpa": ("Mean pressure", "hPa", ".1f"),
    "max_radius_km": ("Largest gale radius", "km", ".0f"),
    "mean_speed_kmh": ("Mean motion", "km/h", ".1f"),
    "max_wind_ms": ("Highest wind", "m/s", ".1f"),
    "hours_wind_estimated": ("Wind estimated", "h", "g"),
    "hours_radius_estimated": ("Radius estimated", "h", "g"),
    "drift_median_km": ("Median drift", "km", ".0f"),
    "drift_max_km": ("Largest drift", "km", ".0f"),
    "veer_deg": ("Veer", "°", "+.0f"),
    "wind_speed": ("Grid-scale wind", "m/s", ".1f"),
    "wind_from_direction": ("Wind from", "°", ".0f"),
    "empirical": ("Counted gust", "m/s", ".1f"),
    "within_km": ("Within", "km", "g"),
    "wind_at_least_ms": ("Wind at least", "m/s", "g"),
    "horizon": ("Horizon", "steps", "g"),
    "skill": ("Skill", "", "+.1%"),
    "mae_over_persistence": ("MAE / Persistence's", "", ".3f"),
    "mae_over_arima": ("MAE / ARIMA's", "", ".3f"),
    "observed": ("Measured", "m/s", ".2f"),
    "forecast": ("Forecast", "m/s", ".2f"),
    "error": ("Error", "m/s", "+.2f"),
    "record_peak": ("Is the record's peak", "", ""),
    "mae_gain_percent": ("MAE", "% better", "+.1f"),
    "mrpe_gain_percent": ("MRPE", "% better", "+.1f"),
    "rmse_gain_percent": ("RMSE", "% better", "+.1f"),
    "r2_gain_percent": ("R²", "% better", "+.1f"),
    "mae_lowest": ("Lowest MAE", "m/s", ".3f"),
    "mae_mean": ("Mean MAE", "m/s", ".3f"),
    "mae_highest": ("Highest MAE", "m/s", ".3f"),
    "threshold": ("Threshold", "m/s", ".1f"),
    "probability": ("Probability", "", ".0%"),
    "share": ("Share", "", ".0%"),
    "return_period": ("Return period", "years", "g"),
    "anemometer_wind_speed": ("Mean wind", "m/s", ".1f"),
    "count": ("Values", "", ",.0f"),
    "anemometer_gust": ("Gust", "m/s", ".1f"),
    "lead_minutes": ("Median lead", "min", ".1f"),
    "brier": ("Brier score", "", ".3f"),
    "brier_persistence": ("Of persistence", "", ".3f"),
    "brier_climatology": ("Of climatology", "", ".3f"),
    "step_minutes": ("Step", "min", "g"),
    "height_m": ("Height", "m", "g"),
    "roughness_m": ("Roughness", "m", "g"),
    "averaging_s": ("Averaging", "s", "g"),
    "peak": ("Highest", "m/s", ".1f"),
    "statistic": ("Statistic", "", ".2f"),
    "critical_value": ("Critical value", "", ".2f"),
    "p_value": ("p-value", "", ".3f"),
    "p": ("p", "", "g"),
    "d": ("d", "", "g"),
    "q": ("q", "", "g"),
    "mean": ("Mean", "m/s", "+.3f"),
    "std": ("Deviation", "m/s", ".3f"),
    "ljung_box_p": ("Ljung–Box", "p-value", ".3f"),
    "jarque_bera_p": ("Jarque–Bera", "p-value", ".3f"),
}

LABELLED = ("model", "track", "split", "interval", "variable", "method")
SITE = ("height_m", "terrain", "roughness_m")
BOUNDS = ("_lower", "_upper")
MISSING = "–"


class Cell(NamedTuple):
    text: str
    interval: str
    lowest: bool


Name = str | tuple[str, str]


def heading(name: Name) -> tuple[str, str]:
    """A column's heading and unit. A pair (measure, label) holds that measure, and is headed by the label."""
    if isinstance(name, tuple):
        return name[1], heading(name[0])[1]
    return COLUMNS.get(name, (name.replace("_", " ").capitalize(), "", ""))[:2]


def cells(table: pd.DataFrame) -> dict[Name, list[Cell]]:
    """The text of each column. `X_lower` and `X_upper` are set under `X`, as its interval.

    Of MAEs that stand side by side, the lowest is marked.
    """
    columns, rivals = {}, [name for name in table.columns if name[0] == "mae"]
    for name in table.columns:
        if str(name).endswith(BOUNDS):
            continue
        form = COLUMNS.get(name[0] if isinstance(name, tuple) else name, ("", "", ""))[2]
        texts = [_write(label(value) if name in LABELLED else value, form) for value in table[name]]
        intervals = [""] * len(table)
        if f"{name}{BOUNDS[0]}" in table:
            pairs = zip(*(table[f"{name}{bound}"] for bound in BOUNDS), strict=True)
            intervals = [
                f"{_write(low, form)} to {_write(up, form)}" if low < up else "" for low, up in pairs
            ]
        lowest = table[name] == table[rivals].min(axis=1) if name in rivals else [False] * len(table)
        columns[name] = list(map(Cell, texts, intervals, lowest, strict=False))
    return columns


def _write(value: Any, form: str) -> str:
    if pd.isna(value):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, int | float):
        return format(value, form or (",d" if isinstance(value, int) else ".3g")).replace("-", "−")
    return str(value)


def across(table: pd.DataFrame, rows: list[str], column: str, measure: str) -> pd.DataFrame:
    """One measure, with a column for each value of `column`. Rows and columns keep their order."""
    wide = table.pivot_table(measure, rows, column, sort=False, observed=True)
    headings = map(label if column in LABELLED else str, wide.columns)
    wide.columns = pd.Index([(measure, text) for text in headings], tupleize_cols=False)
    return wide.reset_index()


def site(point: pd.Series) -> str:
    """The height and the ground that a point's wind is for."""
    height, terrain, roughness = point.reindex(SITE)
    ground = f", {terrain} terrain" if pd.notna(terrain) and terrain else ""
    ground = f", roughness {roughness:g} m" if pd.notna(roughness) else ground
    return f"at {height if pd.notna(height) else STANDARD_HEIGHT_M:g} m{ground}"


def as_wind(table: pd.DataFrame, name: str, columns: str) -> pd.DataFrame:
    """Three columns, of a value and its bounds, under the name of the wind that they hold."""
    return table[columns.split()].set_axis([name + end for end in ("", *BOUNDS)], axis=1)


def with_bounds(table: pd.DataFrame, labels: str, measures: str) -> pd.DataFrame:
    """Some columns, whose names are parted by spaces, with the intervals of the measures."""
    return table[[*labels.split(), *(f"{name}{end}" for name in measures.split() for end in ("", *BOUNDS))]]
