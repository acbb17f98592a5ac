"""The forecast benchmark beside its peers: speed, and agreement with statsmodels and scikit-learn.

The peer is a script under the same protocol: statsforecast's ARIMA and scikit-learn's SVR refitted at every
scored origin, and one torch.nn model at a time. It is timed on a sample, with all cores busy, and credited
with perfect use of them. It is charged for no start-up, warm-up, blend, intervals, diagnostics or report.
"""

import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context

import numpy as np
import pandas as pd
from harness import command, options, print_table, timed

from stormscale.forecast.backtest.protocol import LAGS, WINDOW, Series, lags, leads, rolling_forecasts
from stormscale.forecast.models.registry import Options
from stormscale.settings.forecast_models import DEFAULT_MODELS, MODELS

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
NETWORKS = [name for name, model in MODELS.items() if model.stacked]


def scored_origins(series):
    return np.flatnonzero(series.scored.any(axis=1))


def sample(series, count):
    """The middles of `count` equal parts of the scored origins."""
    return [part[len(part) // 2] for part in np.array_split(scored_origins(series), count)]


def compare_arima(series, count):
    from statsforecast.models import ARIMA as PeerArima
    from statsmodels.tsa.arima.model import ARIMA

    from stormscale.forecast.models.arima.fitting import Arima

    def backtest():
        arima, likelihoods = Arima(series.setup), {}
        for origin in series.origins:
            arima(series.past(origin))
            likelihoods[origin] = -arima.optima[0].loss
        return likelihoods

    def peer(past):
        try:
            PeerArima(order=(6, 1, 2)).forecast(past, series.horizons)
        except ValueError:  # Its first, conditional fit may end outside the stationary region.
            PeerArima(order=(6, 1, 2), method="ML").forecast(past, series.horizons)

    Arima(series.setup)(series.values[:50])
    seconds, ours = timed(backtest)
    pasts = {origin: series.past(origin)[-WINDOW:] for origin in sample(series, count)}
    refit = np.mean([timed(peer, past)[0] for past in pasts.values()])
    margins = []
    for origin, past in pasts.items():
        with suppress(
            np.linalg.LinAlgError
        ):  # statsmodels now and then fails, and leaves nothing to compare.
            oracle = timed(ARIMA(past, order=(6, 1, 2)).fit, cov_type="none", low_memory=True)[1]
            margins.append(ours[origin] - oracle.llf)
    return {"ours": seconds, "peer": refit * len(scored_origins(series)), "agreement": margins}


def compare_svr(series, count):
    from sklearn.svm import SVR

    from stormscale.forecast.models.svr.fitting import COST, GAMMA, Svr, tube_width

    def peer(origin, horizon, **settings):
        past = setup.standardise(series.past(origin))
        rows = np.c_[lags(past), leads(past, horizon)[:, -1]][-WINDOW:]
        examples = rows[np.isfinite(rows).all(axis=1)]
        machine = SVR(C=COST, gamma=GAMMA, epsilon=tube_width(setup), **settings)
        return setup.restore(machine.fit(examples[:, :LAGS], examples[:, LAGS]).predict(rows[-1:, :LAGS])[0])

    setup = series.setup
    Svr(setup)(series.values[:50])
    seconds, ours = timed(rolling_forecasts, series, Svr)
    fits = [(origin, 1 + index % series.horizons) for index, origin in enumerate(sample(series, count))]
    refit = np.mean([timed(peer, *fit)[0] for fit in fits])
    gaps = [abs(peer(origin, horizon, tol=1e-6) - ours[origin, horizon - 1]) for origin, horizon in fits]
    return {"ours": seconds, "peer": refit * series.scored.sum(), "agreement": gaps}


def time_peer_network(name, series):
    """Seconds to train one torch.nn model with the batches, schedule and stopping rule of ours."""
    import torch
    from torch import nn

    from stormscale.forecast.models.networks import architectures
    from stormscale.forecast.models.networks import training as networks

    recurrent = {"lstm": nn.LSTM, "gru": nn.GRU}.get(name)
    torch.manual_seed(0)
    hidden = (
        recurrent(1, architectures.HIDDEN, batch_first=True)
        if recurrent
        else nn.Linear(LAGS, architectures.HIDDEN)
    )
    output, steps = (
        nn.Linear(architectures.HIDDEN, series.horizons),
        architectures.ARCHITECTURES[name].most_steps,
    )
    adam = torch.optim.Adam([*hidden.parameters(), *output.parameters()], networks.FIRST_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(adam, 1, 0, steps)
    training, validation = (
        torch.tensor(series.setup.standardise(rows)).float() for rows in series.setup.examples()
    )

    def loss(rows):
        state = hidden(rows[:, :LAGS, None])[0][:, -1] if recurrent else hidden(rows[:, :LAGS]).relu()
        return (output(state) - rows[:, LAGS:]).nan_to_num().square().mean()

    def train():
        history = []
        for batches in torch.randint(len(training), (steps, networks.BATCH)).chunk(networks.CHECKS):
            for batch in batches:
                adam.zero_grad()
                loss(training[batch]).backward()
                adam.step()
                schedule.step()
            history.append(loss(validation).item())
            if len(history) - np.argmin(history) > networks.PATIENCE:
                break

    return timed(train)[0]


def time_models(batch, names):
    """Seconds for our models on one core."""
    import stormscale.forecast.models.networks.training  # noqa: F401 (the import is not to be timed)

    return sum(timed(lambda name: list(MODELS[name].forecast(batch, Options())), name)[0] for name in names)


def time_command(*records):
    with tempfile.TemporaryDirectory() as output:
        return command("benchmark", *records, "-o", output)[0]


def read(files):
    columns = (pd.read_csv(file)[quantity] for file in files for quantity in ("mean", "peak"))
    return [Series.split(column.to_numpy(copy=True)) for column in columns if column.notna().any()]


def main():
    parser = options(__doc__)
    parser.add_argument("--origins", type=int, default=4, help="sampled from each series")
    chosen = parser.parse_args()
    files = sorted((chosen.data / "anemometers").glob("*.csv"))
    every = read(files)
    time_command(files[-1])  # Fills numba's cache.
    whole = time_command(*files)

    longest = [series.values for series in every if len(series.values) == len(every[0].values)][:10]
    tenfold, counts = Series.split(np.concatenate(longest)), [chosen.origins] * len(every)
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        arima = pd.DataFrame(pool.map(compare_arima, every, counts))
        svr = pd.DataFrame(pool.map(compare_svr, every, counts))
        singles = [pool.submit(time_peer_network, name, series) for series in every[::8] for name in NETWORKS]
        stacked = pool.submit(time_models, every, NETWORKS)
        short, long = pool.map(time_models, [every[:1], [tenfold]], [DEFAULT_MODELS] * 2)
    one_seed = np.mean([single.result() for single in singles]) * len(NETWORKS) * len(every)
    refits, seeds = arima.peer.sum() + svr.peer.sum(), Options().seeds

    print(f"{len(files)} records, {len(every)} series, {CORES} cores. The peers are timed and compared at")
    print(f"{chosen.origins} origins of each series, and on {len(singles)} of the networks.\n")
    races = {
        "Whole command, all cores": (whole, (refits + seeds * one_seed) / CORES),
        "The same, if the peer trains one seed only": (whole, (refits + one_seed) / CORES),
        "ARIMA against statsforecast, one core": (arima.ours.sum(), arima.peer.sum()),
        "SVR against scikit-learn, one core": (svr.ours.sum(), svr.peer.sum()),
        f"Networks of {seeds} seeds against torch.nn, one core": (stacked.result(), seeds * one_seed),
    }
    rows = (
        [work, f"{ours:.1f} s", f"{peer:.0f} s", f"{peer / ours:.0f}×"]
        for work, (ours, peer) in races.items()
    )
    print_table(["Work", "stormscale", "Peer", "Ratio"], rows)
    margins, gaps = np.concatenate(arima.agreement), np.concatenate(svr.agreement)
    checks = {
        f"Share of {len(margins)} ARIMA fits at most 0.1 below statsmodels' log-likelihood": np.mean(
            margins > -0.1
        ),
        "The lowest margin over statsmodels": margins.min(),
        "The median margin": np.median(margins),
        f"SVR's largest distance from scikit-learn at tol 1e-6 in {len(gaps)} fits, m/s": f"{gaps.max():.4f}",
        f"Time of all models on {len(longest)} records joined, over that on one": long / short,
    }
    print_table(["Check", "Result"], checks.items())


if __name__ == "__main__":
    main()
