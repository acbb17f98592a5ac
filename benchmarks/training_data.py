"""The training and validation storms of a workspace. As a command, it saves them in one file for `gpu.py`."""

import argparse
import pickle
from dataclasses import replace
from pathlib import Path

from stormscale.settings.surrogate import Surrogate
from stormscale.stages.train.corpus import Corpus
from stormscale.workspace.results import Key, Results
from stormscale.workspace.runs import read_runs


def training_data(workspace, *, own_storm):
    keys = [Key(**key) for key in read_runs(workspace)[-1].results if key["stage"] == "features"]
    found = {result.key.name: result for result in Results(f"{workspace}/results").find_all(keys)}
    splits = dict(found["tables"].read_table("storms.parquet")[["storm", "split"]].to_numpy())
    return Corpus.of(found["domain"], found, splits, Surrogate()).load(own_storm=own_storm)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("file", type=Path)
    chosen = parser.parse_args()
    data = training_data(chosen.workspace, own_storm=True)
    splits = [
        [replace(case, wind=case.wind[:]) for case in cases] for cases in (data.training, data.validation)
    ]
    chosen.file.write_bytes(pickle.dumps((data.domain, *splits)))
