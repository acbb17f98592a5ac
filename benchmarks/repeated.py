"""The invented example study, repeated in later years to any size, with a small training budget."""

import re
import shutil

import netCDF4
import numpy as np
import pandas as pd

from tests.studies import EXAMPLE

YEARS = 8
BUDGET = "epochs = 3\nsweep_values = 2\ntrials = 2\nmembers = 2\nsteps = 100"


def later(text, copy):
    return re.sub(r"203\d(?=-)", lambda year: str(int(year[0]) + YEARS * copy), text)


def repeated_study(folder, copies):
    """Writes the study, with a record and points that grow alike, and returns its pipeline file."""
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("wrf", "2036*.csv", "2037*.csv"))
    for name in "tracks.csv", "observations.csv":
        header, _, rows = (EXAMPLE / name).read_text().partition("\n")
        (folder / name).write_text(f"{header}\n" + "".join(later(rows, copy) for copy in range(copies)))
    for source in EXAMPLE.glob("wrf/*/*"):
        for copy in range(copies):
            path = folder / later(str(source.relative_to(EXAMPLE)), copy)
            path.parent.mkdir(parents=True)
            with netCDF4.Dataset(shutil.copyfile(source, path), "a") as run:
                for name in "START_DATE", "SIMULATION_START_DATE":
                    run.setncattr(name, later(run.getncattr(name), copy))
                times = run["Times"][:]
                times[:, :4] = np.frombuffer(run.START_DATE[:4].encode(), "S1")
                run["Times"][:] = times
            shutil.copystat(source, path)
    record = pd.concat([pd.read_csv(folder / "anemometers/2032-elm.csv")] * copies)
    record["time"] = pd.date_range("2020-08-01", periods=len(record), freq="min", tz="UTC")
    record.to_csv(folder / "anemometers/2032-elm.csv", index=False)
    lat, lon = np.random.default_rng(0).uniform((24.5, 121.3), (25.5, 122.5), (100 * copies, 2)).T
    pd.DataFrame({"lat": lat, "lon": lon}).to_csv(folder / "points.csv", index_label="point")
    pipeline = folder / "pipeline.toml"
    pipeline.write_text(re.sub(r"(?s)epochs = .*members = \d+", BUDGET, pipeline.read_text()))
    return pipeline
