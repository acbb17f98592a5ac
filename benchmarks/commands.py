"""Every command's time and peak memory, on the invented example and on ten times as much, on disk and on S3.

Memory is that of the largest single process that the command waits for. Training has a small, fixed budget.
"""

import sys
import tempfile
from pathlib import Path

from harness import command, print_row, print_table
from minio import minio_bucket, upload
from repeated import repeated_study

PREDICT = "predict {study}/workspace --track {study}/tracks.csv --storm 2038-yew"
COMMANDS = {
    "--help": "--help",
    "check": "check {study}/pipeline.toml",
    "run --until features": "run {study}/pipeline.toml --until features",
    "run, the other stages": "run {study}/pipeline.toml",
    "run, nothing new": "run {study}/pipeline.toml",
    "releases": "releases {study}/workspace",
    "prune": "prune {study}/workspace",
    "ingest, one storm": "ingest {study}/wrf/2038-yew --to {study}/yew.zarr",
    "extract": "extract {study}/yew.zarr --points {study}/points.csv -o {study}/yew.csv",
    "predict, grid": PREDICT + " --observations {study}/observations.csv -o {study}/yew.nc",
    "predict, points": PREDICT + " --points {study}/points.csv -o {study}/wind.csv",
    "predict, map": PREDICT + " -o {study}/yew.png",
    "predict, no workspace": PREDICT.replace(" {study}/workspace", "") + " --points {study}/points.csv",
    "track": "track {study}/wrf/2038-yew --near {study}/tracks.csv -o {study}/own.csv",
    "hazard, points": "hazard {study}/workspace --tracks {study}/tracks.csv "
    "--points {study}/points.csv --copies 1 -o {study}/levels",
    "benchmark": "benchmark {study}/anemometers/2032-elm.csv -o {study}/scores",
    "forecast": "forecast {study}/anemometers/2032-elm.csv --threshold 35",
}


def time_commands(study):
    """Yields each command's seconds and megabytes."""
    for name, line in COMMANDS.items():
        seconds, megabytes = command(*(word.format(study=study) for word in line.split()))
        print(f"{study}: {name}: {seconds:.1f} s, {megabytes:.0f} MB", file=sys.stderr)
        yield seconds, megabytes


with tempfile.TemporaryDirectory() as scratch, minio_bucket(f"{scratch}/minio") as bucket:
    columns = {}
    for copies in 1, 10:
        study = repeated_study(Path(scratch, str(copies)), copies).parent
        upload(study, f"{bucket}/{copies}")
        columns[f"Disk, ×{copies} (s)"] = list(time_commands(study))
        columns[f"S3, ×{copies} (s)"] = list(time_commands(f"{bucket}/{copies}"))
    print_table(["Command", *columns, "Most memory (MB)"])
    for name, *runs in zip(COMMANDS, *columns.values(), strict=True):
        seconds, megabytes = zip(*runs, strict=True)
        print_row(f"`{name}`", *(f"{one:.1f}" for one in seconds), round(max(megabytes)))
