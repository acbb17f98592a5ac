"""The table of forecast models. Each is imported when it runs, so that only the networks pay for torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from stormscale.forecast.backtest.protocol import Array, Series, Setup, lags, roll


@dataclass(frozen=True)
class Options:
    """`order` is ARIMA's (p, d, q), or None to identify it. No `thresholds` means the warning's own."""

    order: tuple[int, int, int] | None = (6, 1, 2)
    seeds: int = 3
    thresholds: tuple[float, ...] = ()
    device: str = "cpu"


@dataclass(frozen=True)
class Model:
    """`forecast` gives an array [seed, origin, horizon − 1] for each series, with NaN where it has none.

    A `stacked` model gains by getting many series at once, and can use a GPU. Those that `warn` run live.
    """

    forecast: Callable[[Sequence[Series], Options], list[Array]]
    stacked: bool = False
    warns: bool = False


def arima_order(setup: Setup, options: Options) -> tuple[int, int, int]:
    if options.order:
        return options.order
    from stormscale.forecast.backtest.diagnostics import identify

    return identify(setup)


def _arima(series: Series, options: Options) -> Array:
    from stormscale.forecast.models.arima import Arima, Order

    return roll(series, lambda setup: Arima(setup, Order(*arima_order(setup, options))))


def _svr(series: Series, options: Options) -> Array:
    from stormscale.forecast.models.svr import Svr

    return roll(series, Svr)


def _persistence(series: Series, options: Options) -> Array:
    return roll(series, lambda setup: lambda past: past[-1])


def _blend(series: Series, options: Options) -> Array:
    from stormscale.forecast.models.blend import blend

    return blend(series.values, series.horizons, series.other)


def _networks(name: str, batch: Sequence[Series], options: Options) -> list[Array]:
    from stormscale.forecast.models.cells import ARCHITECTURES
    from stormscale.forecast.models.networks import train

    networks = train(ARCHITECTURES[name], [series.setup for series in batch], options.seeds, options.device)
    forecasts = [np.full((options.seeds, *series.observed.shape), np.nan) for series in batch]
    for index, series in enumerate(batch):
        forecasts[index][:, series.origins] = networks.predict(index, lags(series.values)[series.origins])
    return forecasts


def _one_by_one(forecast: Callable[[Series, Options], Array], *, warns: bool = False) -> Model:
    return Model(lambda batch, options: [forecast(series, options)[None] for series in batch], warns=warns)


MODELS = {
    "arima": _one_by_one(_arima),
    "bpnn": Model(partial(_networks, "bpnn"), stacked=True),
    "lstm": Model(partial(_networks, "lstm"), stacked=True),
    "gru": Model(partial(_networks, "gru"), stacked=True),
    "svr": _one_by_one(_svr),
    "persistence": _one_by_one(_persistence),
    "blend": _one_by_one(_blend, warns=True),
}
