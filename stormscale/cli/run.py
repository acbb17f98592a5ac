"""`run` and `demo`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import stormscale

if TYPE_CHECKING:
    from stormscale.workspace.runs import RunRecord

Dashboard = Annotated[bool, Option("--dashboard", help="Show the embedded Ray's dashboard, on loopback.")]
RayAddress = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster.")]
DaskAddress = Annotated[str | None, Option(metavar="ADDRESS", help="Send Dask's graphs to this scheduler.")]
Workers = Annotated[
    int | None,
    Option(metavar="N", min=1, help="Tasks at a time on this machine. Default: one for each core."),
]


def run(
    pipeline: Annotated[str, Argument(help="A pipeline file.")],
    workspace: Annotated[str | None, Option(metavar="URL", help="Overrules the file's workspace.")] = None,
    until: Annotated[
        str | None,
        Option(metavar="STAGE", help="Stop after ingest, features, train, benchmark, publish or hazard."),
    ] = None,
    ray: RayAddress = None,
    dask: DaskAddress = None,
    workers: Workers = None,
    dashboard: Dashboard = False,
    pushgateway: Annotated[
        str | None, Option(metavar="URL", help="Send the outcome to this Prometheus Pushgateway.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the run's record.")] = False,
) -> None:
    """Run a pipeline file, skipping what is up to date."""
    record = stormscale.run(
        pipeline,
        workspace=workspace,
        until=until,
        ray=ray,
        dask=dask,
        workers=workers,
        dashboard=dashboard,
        pushgateway=pushgateway,
        on_end=(lambda record: print(record.to_json())) if as_json else _summarise,
    )
    raise Exit(3 if record.outcome == "rejected" else 0)


def demo(
    folder: Annotated[str, Argument(metavar="DIR", help="Where to put the study.")] = "stormscale-demo",
    dashboard: Dashboard = False,
) -> None:
    """Copy the invented example study to DIR and run it."""
    _summarise(stormscale.demo(folder, dashboard=dashboard))


def _summarise(record: RunRecord) -> None:
    if record.outcome == "failed":
        return
    for stage, work in record.stages.items():
        done = f"{len(work['made'])} made, {work['reused']} reused" if work["made"] else "up to date"
        print(f"{stage:<10}{work['seconds']:6.1f} s  {done}")
    for heading, reasons in ("SET ASIDE", record.set_aside), ("Waiting", record.waiting):
        for name, reason in reasons.items():
            print(f"{heading}: {name}: {reason}")
    if record.reason:
        print(f"{record.outcome.capitalize()}: {record.reason}")
    if record.report:
        print(f"Report: {record.report}")
