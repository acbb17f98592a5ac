"""A model in a folder: arrays, JSON and tables, so that loading one runs no code from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from stormscale.workspace.folders import Folder

type State = tuple[dict[str, NDArray[Any]], dict[str, Any]]


@dataclass(frozen=True)
class StoredState:
    folder: Folder

    def save(self, state: State) -> None:
        self.folder.write_arrays("weights.safetensors", state[0])
        self.folder.write_json("settings.json", state[1])

    def load(self) -> State:
        return self.folder.read_arrays("weights.safetensors"), self.folder.read_json("settings.json")


class StoredModel(StoredState):
    """A finished model, with the range of the storms that it was trained on and its tables for the report."""

    def describe(self, envelope: Any, tables: Mapping[str, pd.DataFrame], *, own_storm: bool) -> None:
        self.folder.write_json("envelope.json", envelope)
        self.folder.write_json("training.json", {"own_storm": own_storm})
        for name, table in tables.items():
            self.folder.write_table(f"{name}.parquet", table)

    def envelope(self) -> dict[str, Any]:
        return dict(self.folder.read_json("envelope.json"))

    def learned_own_storms(self) -> bool:
        """Models in releases of format 1 all learned from best tracks."""
        return "training.json" in self.folder and bool(self.folder.read_json("training.json")["own_storm"])

    def tables(self) -> dict[str, pd.DataFrame]:
        files = (name for name in self.folder.digests if name.endswith(".parquet"))
        return {name.removesuffix(".parquet"): self.folder.read_table(name) for name in files}
