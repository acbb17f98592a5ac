"""Small studies cut from the example, for tests of whole runs."""

import shutil
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "stormscale" / "example"
STORMS = sorted(folder.name for folder in (EXAMPLE / "wrf").iterdir())
COMMAND = [sys.executable, "-m", "stormscale"]

PIPELINE = """
[storms]
tracks = "tracks.csv"
{storms}

[wrf]
files = "{wrf}"
spin_up_hours = 3

[stations]
file = "stations.csv"

[[observations]]
files = "observations.csv"

[surrogate]
points = ["Taipei"]
epochs = 2
sweep_values = 1
trials = 1
members = 1
steps = {steps}

{more}
"""
BENCHMARK = '[benchmark]\nrecords = "record.csv"\nhorizons = 2\nseeds = 1\nmodels = ["persistence", "gru"]'


class Study:
    def __init__(self, folder, storms, /, **settings):
        self.folder, self.pipeline, self.workspace = folder, folder / "pipeline.toml", folder / "workspace"
        self.settings = {"storms": "", "wrf": "wrf", "steps": 20, "more": ""}
        folder.mkdir(exist_ok=True)
        for name in "tracks.csv", "stations.csv", "observations.csv":
            shutil.copy2(EXAMPLE / name, folder)
        shutil.copy2(EXAMPLE / "anemometers/2032-elm.csv", folder / "record.csv")
        self.add(*storms)
        self.set(**settings)

    def add(self, *storms):
        for storm in storms:
            shutil.copytree(EXAMPLE / "wrf" / storm, self.folder / "wrf" / storm)

    def set(self, **settings):
        self.settings |= settings
        self.pipeline.write_text(PIPELINE.format(**self.settings))

    def copy(self, folder):
        """The same study with its workspace as it stands."""
        copy = Study(folder, [], **self.settings)
        shutil.copytree(self.folder, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("runs"))
        return copy
