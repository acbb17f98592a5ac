"""The surrogate paper's study as one command: its time, and the accuracy tables of its workspace.

The WRF runs are idealised reruns of the paper's storms. The station reports are simulated in `simulated`, and
real in `measured`, where the paper's last experiment is redone too.
"""

import tempfile
from contextlib import ExitStack

import pandas as pd
from harness import command, options, print_table
from minio import minio_bucket, upload

from stormscale.scores import score
from stormscale.surrogate.evaluation.named_points import side_by_side
from stormscale.workspace.results import Key, Results
from stormscale.workspace.runs import read_runs

GRID = (
    "rmse rmse_lower rmse_upper peak_bias_percent strong_peak_bias_percent bias_above_25 direction_mae_deg "
    "coverage coverage_land coverage_sea"
)
POINTS = {466920: "Taipei", 466940: "Keelung"}


def show(table, columns):
    print_table(columns.split(), table[columns.split()].itertuples(index=False))


def last_experiment(series, data):
    """Each model against the paper's own hourly wind, in the hours of the test storms' runs."""
    published = pd.read_csv(data / "taiwan/observations/published_megi_nesat.csv", parse_dates=["time_lst"])
    published = published.assign(
        point=published["stno"].map(POINTS), time=published["time_lst"] - pd.Timedelta("8h")
    )
    hours = side_by_side(series).merge(published[["point", "time", "WS"]])
    return pd.DataFrame(
        {"storm": storm, "point": point, "model": model} | score(rows["WS"], rows[model])
        for (storm, point), rows in [*hours.groupby(["storm", "point"]), (("both", "both"), hours)]
        for model in ("wrf", "point-dnn", "field")
    )


def accuracy(workspace, study, data):
    keys = {key["stage"]: Key(**key) for key in read_runs(workspace)[-1].results if key["name"] == "tables"}
    features, train = Results(f"{workspace}/results").find_all([keys["features"], keys["train"]])
    show(features.read_table("verification.parquet"), "name n r slope mae rmae rmse rrmse")
    show(
        train.read_table("scores.parquet").query("split != 'training'"), f"split model track stations {GRID}"
    )
    points = train.read_table("point_scores.parquet").query("storm == 'all' and against == 'wrf'")
    show(points, "point split model r slope rmse")
    show(
        train.read_table("sweeps.parquet").query("chosen and parameter == 'depth'"),
        "point learning_rate momentum depth",
    )
    if study != "simulated":
        withheld = train.read_table("withheld_scores.parquet")
        show(withheld, "split gain model stations r rmse rmse_lower rmse_upper interval coverage")
        show(last_experiment(train.read_table("point_series.parquet"), data), "storm point model n mae rmse")


def main():
    parser = options(__doc__)
    parser.add_argument("study", choices=["simulated", "measured", "free"])
    parser.add_argument("--workspace", help="where to keep the results, on the disk")
    parser.add_argument("--minio", action="store_true", help="put inputs and workspace on a MinIO server")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        place, workspace = chosen.data, chosen.workspace or f"{scratch}/workspace"
        if chosen.minio:
            place = stack.enter_context(minio_bucket(f"{scratch}/minio"))
            workspace = f"{place}/workspace"
            for folder in "taiwan", "anemometers":
                upload(chosen.data / folder, f"{place}/{folder}")
        run = "run", f"{place}/taiwan/{chosen.study}.toml", "--workspace", workspace
        seconds = command(*run)[0]
        stages = {name: stage["seconds"] for name, stage in read_runs(workspace)[-1].stages.items()}
        times = {"whole": seconds, **stages, "again": command(*run)[0]}
        print_table(times, [[f"{seconds:.1f} s" for seconds in times.values()]])
        accuracy(workspace, chosen.study, chosen.data)


if __name__ == "__main__":
    main()
