"""The forecasting paper's figures, for one series at a time."""

from typing import Any

import numpy as np
import pandas as pd

from stormscale.report.blocks import Block, Choice, Figure, Section, Tables, count
from stormscale.report.charts import Chart, band, bars, guide, histogram, line, over_time
from stormscale.report.colours import label

# Of each series, and of all series together, so that the page stays small.
MOST_STEPS, MOST_SERIES, STEPS_IN_ALL = 1500, 40, 20_000

MOST_ERRORS = 5000

USED = (
    "drawn_series",
    "drawn_forecasts",
    "scores",
    "stationarity",
    "correlations",
    "residuals",
    "residual_checks",
)
MEASURES = {"mae": "MAE (m/s)", "mrpe": "MRPE (%)", "rmse": "RMSE (m/s)", "r2": "R²"}


def section(tables: Tables, best: str) -> Section:
    described = tables["records"]
    drawn = described.loc[described.peak.nlargest(MOST_SERIES).index.sort_values()]
    steps = min(MOST_STEPS, STEPS_IN_ALL // len(drawn))
    rows = {name: tables[name].groupby(["record", "quantity"]).indices for name in USED}
    options = {}
    for about in drawn.itertuples():
        own = {name: tables[name].iloc[rows[name].get((about.record, about.quantity), [])] for name in USED}
        options[f"{about.record}, {about.quantity} wind"] = _blocks(about, own, best, steps)
    note = f"The {len(drawn)} windiest of {len(described)} series." if len(drawn) < len(described) else ""
    return Section("records", [Choice("Series", options, note)])


def drawn_series(series: pd.DataFrame) -> pd.DataFrame:
    """As much of one record's winds as the page can draw."""
    quantities = series.groupby("quantity", sort=False)
    return pd.concat(rows.iloc[_extremes(rows.observed, 2 * MOST_STEPS)] for _, rows in quantities)


def drawn_forecasts(forecasts: pd.DataFrame) -> pd.DataFrame:
    """Of one record's forecasts, those `near_peak`, and those whose errors are evenly spaced quantiles."""
    forecasts = forecasts[forecasts.horizon.isin(telling_horizons(forecasts))]
    observed, errors = forecasts.observed.to_numpy(), (forecasts.forecast - forecasts.observed).to_numpy()
    near, sampled = np.zeros((2, len(forecasts)), bool)
    for rows in forecasts.groupby(["quantity", "model", "horizon"]).indices.values():
        peak, middles = observed[rows].argmax(), (np.arange(MOST_ERRORS) + 0.5) / MOST_ERRORS
        near[rows[max(peak - MOST_STEPS, 0) : peak + MOST_STEPS]] = True
        sampled[rows[errors[rows].argsort()[(middles * len(rows)).astype(int)]]] = True
    return forecasts.assign(near_peak=near, error_quantile=sampled)[near | sampled]


def telling_horizons(scores: pd.DataFrame) -> list[int]:
    """The first, the middle and the last, as the paper's 1, 3 and 6."""
    last = int(scores.horizon.max())
    return sorted({1, (last + 1) // 2, last})


def _blocks(about: Any, own: Tables, best: str, steps: int) -> list[Block]:
    clock = "UTC" if about.clock == "UTC" else "the record's own clock"
    ahead = {
        f"{count(horizon, 'step')}, {horizon * about.step_minutes:g} min": [
            _against_measurement(rows[rows.near_peak], about, best, clock, steps),
            _error_distributions(rows[rows.error_quantile]),
        ]
        for horizon, rows in own["drawn_forecasts"].groupby("horizon")
    }
    return [
        _whole_record(own["drawn_series"], about, clock, 2 * steps),
        Choice("Horizon", ahead),
        _by_horizon(own["scores"], about.step_minutes),
        _structure(own),
        _residuals(own, clock, steps),
    ]


def _extremes(values: pd.Series, most: int) -> Any:
    """The positions of the lowest and highest value of each stretch, so that thinning loses no peak."""
    if len(values) <= most:
        return np.arange(len(values))
    array = values.to_numpy()
    high, low = np.nan_to_num(array, nan=-np.inf), np.nan_to_num(array, nan=np.inf)
    stretches = np.array_split(np.arange(len(array)), most // 2)
    return np.unique([(at[high[at].argmax()], at[low[at].argmin()]) for at in stretches])


def _whole_record(series: pd.DataFrame, about: Any, clock: str, steps: int) -> Figure:
    kept = series.iloc[_extremes(series.observed, steps)]
    traces = [
        line(span, rows.time, rows.observed, width=1.2) for span, rows in kept.groupby("span", sort=False)
    ]
    notes = [
        f"The strongest wind is {about.peak:.1f} m/s"
        + ("." if about.peak_in_test else ", and the test span misses it."),
        f"Measured at {about.height_m:g} m." if pd.notna(about.height_m) else "The height is not stated.",
        f"Averaged over {about.averaging_s:g} s." if pd.notna(about.averaging_s) else "",
        "Only the extremes of each short stretch are drawn." if len(kept) < about.measured else "",
    ]
    return Figure(
        "The record and its spans", [over_time("", traces, clock)], " ".join(filter(None, notes)), "wide"
    )


def _against_measurement(forecasts: pd.DataFrame, about: Any, best: str, clock: str, steps: int) -> Figure:
    """A long test span is drawn around its strongest wind. Gaps stay gaps."""
    step = np.timedelta64(round(about.step_minutes * 60_000), "ms")
    times = forecasts.time.to_numpy()
    position = ((times - times.min()) / step).round().astype(int)
    length = position.max() + 1
    first = max(0, min(position[forecasts.observed.argmax()] - steps // 2, length - steps))
    axis = times.min() + step * np.arange(first, min(first + steps, length))
    near = (position >= first) & (position < first + steps)
    models, names = pd.factorize(forecasts.model)
    values = np.full((4, len(names), len(axis)), np.nan)
    values[:, models[near], position[near] - first] = (
        forecasts[["observed", "forecast", "lower", "upper"]].to_numpy()[near].T
    )
    observed, forecast, lower, upper = values
    regular = {"x": None, "x0": str(axis[0]), "dx": step.astype(int)}
    traces = []
    for index, model in enumerate(names):
        traces += band(model, axis, lower[index], upper[index]) if model == best else []
        visible = model in (best, "arima")
        traces.append(line(model, [], forecast[index], width=1.5, visible=visible, **regular))
    traces.append(line("measured", [], np.fmax.reduce(observed), width=1.5, **regular))
    note = f"The band is the 90% interval of {label(best)}. Click the legend to show or hide a model."
    if len(axis) < length:
        tested = round((about.end - about.test_start) / step) + 1
        note += f" These are {len(axis):,} of the test span's {tested:,} steps, around its strongest wind."
    return Figure("Forecast against measurement", [over_time("", traces, clock)], note, "wide")


def _error_distributions(forecasts: pd.DataFrame) -> Figure:
    errors, models = (forecasts.forecast - forecasts.observed).to_numpy(), forecasts.model.to_numpy()
    reach = _reach(errors)
    charts = [
        histogram(label(model), model, "Forecast − measured", errors[models == model], reach)
        for model in pd.unique(models)
    ]
    note = "With mean, standard deviation and fitted normal curve."
    if len(errors) == MOST_ERRORS * len(charts):
        note += f" All are taken from {MOST_ERRORS:,} evenly spaced quantiles of the errors."
    return Figure("Error distributions", charts, note)


def _reach(errors: Any) -> float:
    return float(1.1 * np.nanquantile(np.abs(errors), 0.995)) or 1.0


def _by_horizon(scores: pd.DataFrame, step_minutes: float) -> Figure:
    minutes, models = scores.horizon.to_numpy() * step_minutes, scores.model.to_numpy()
    charts = []
    for measure, axis in MEASURES.items():
        values = scores[measure].to_numpy()
        traces = [
            line(model, minutes[models == model], values[models == model], mode="lines+markers")
            for model in pd.unique(models)
        ]
        charts.append(Chart("", "Horizon (min)", axis, traces))
    return Figure("Error by horizon", charts)


def _correlogram(title: str, rows: pd.DataFrame, column: str) -> Chart:
    lags, limit = rows.lag.to_numpy(), float(rows.band.iloc[0])
    ends = [0, lags.max() + 1]
    traces = [bars("correlation", lags, rows[column]), guide(ends, [limit] * 2), guide(ends, [-limit] * 2)]
    return Chart(title, "Lag (steps)", "Correlation", traces, layout={"bargap": 0.5})


def _structure(own: Tables) -> Figure:
    rows = own["correlations"].query("of == 'differences' and lag > 0")
    charts = [
        _correlogram(f"{column.upper()} of the differences", rows, column)
        for column in ("acf", "pacf")
        if len(rows)
    ]
    tests = [
        f"{'the differences are' if test.differences else 'the series is'} "
        f"{'stationary' if test.stationary else 'not stationary'} (p = {test.p_value:.2g})"
        for test in own["stationarity"].dropna().itertuples()
    ]
    note = f"By the Dickey–Fuller test, {', and '.join(tests)}. " if tests else ""
    note += "95% of the correlations of noise lie between the dashed lines."
    return Figure("Stationarity, ACF and PACF", charts, note)


def _residuals(own: Tables, clock: str, steps: int) -> Figure:
    residuals, rows = own["residuals"], own["correlations"].query("of == 'residuals' and lag > 0")
    if residuals.empty or rows.empty:
        return Figure("", [])
    kept = residuals.iloc[_extremes(residuals.residual, steps)]
    charts = [
        over_time(
            "Series",
            [line("arima", kept.time, kept.residual, width=1, legendgroup=None)],
            clock,
            "Residual (m/s)",
        ),
        histogram("Distribution", "arima", "Residual", residuals.residual, _reach(residuals.residual)),
        _correlogram("ACF", rows, "acf"),
    ]
    check = next(own["residual_checks"].itertuples())
    note = (
        f"On the training span. The p-values are {check.ljung_box_p:.2g} for no correlation (Ljung–Box) "
        f"and {check.jarque_bera_p:.2g} for normality (Jarque–Bera)."
    )
    return Figure(f"Residuals of ARIMA({check.p:g}, {check.d:g}, {check.q:g})", charts, note)
