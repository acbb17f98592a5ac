"""stormscale benchmark"""

from typing import Annotated

from typer import Argument, Option

from stormscale.cli.record_options import DateFormat, Encoding, Mean, Peak, Time, Timezone, Units, columns
from stormscale.cli.run import RayAddress
from stormscale.settings.forecast_models import DEFAULT_MODELS, MODELS


def benchmark(
    records: Annotated[list[str], Argument(metavar="RECORD", help="Files, folders or globs.")],
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="Gets the tables and report.html.")],
    horizons: Annotated[int, Option(help="How many steps ahead to forecast.")] = 6,
    models: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help=f"Of {', '.join(MODELS)}, or a scikit-learn regressor such as sklearn.linear_model:Ridge.",
            show_default=", ".join(DEFAULT_MODELS),
        ),
    ] = None,
    split: Annotated[str, Option(metavar="A:B:C", help="Shares of training, validation and test.")] = "3:1:1",
    arima_order: Annotated[str, Option(metavar="P,D,Q", help="Or auto, to identify it.")] = "6,1,2",
    seeds: Annotated[int, Option(help="How often to train each network, for the spread.")] = 3,
    threshold: Annotated[
        list[float] | None, Option(metavar="M/S", help="Score warnings of this wind. Repeatable.")
    ] = None,
    time: Time = None,
    mean: Mean = None,
    peak: Peak = None,
    units: Units = None,
    timezone: Timezone = None,
    date_format: DateFormat = None,
    encoding: Encoding = None,
    ray: RayAddress = None,
) -> None:
    """Backtest forecast models on anemometer records."""
    from stormscale.api.benchmark import benchmark as backtest

    tables = backtest(
        records,
        output,
        horizons=horizons,
        models=models,
        split=split,
        arima_order=arima_order,
        seeds=seeds,
        thresholds=threshold,
        columns=columns(time=time, mean=mean, peak=peak),
        units=units,
        timezone=timezone,
        date_format=date_format,
        encoding=encoding,
        ray=ray,
        tables=["ranking", "records"],
    )
    ratios = tables["ranking"].pivot(index="model", columns="horizon", values="mae_over_persistence")
    ratios = ratios.rename_axis(index=None, columns="steps ahead")
    ranked = ratios.loc[ratios.mean(axis=1).sort_values().index]
    print(f"MAE over that of persistence, geometric mean of {len(tables['records'])} series; lower is better")
    print(ranked.to_string(float_format="{:.3f}".format, na_rep="-"))
    print(f"Tables and report.html are in {output}")
