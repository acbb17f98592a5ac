"""How near the tracker comes to a free run's storm from less of the run, and what it does to a nudged one."""

import logging
import time

import numpy as np
import pandas as pd
from harness import options, print_table

import stormscale
from stormscale.geo.sphere import distance_km
from stormscale.readers.tracks.fixes import read_tracks
from stormscale.tracks.hourly import hourly_attributes
from stormscale.tracks.own.storm import own_storm

FIRST_TEST_YEAR = "2016"
NEST = {"y": slice(22, 37), "x": slice(20, 34)}  # Where the nudged archive has its nest, 210 km wide.
CUTS = {
    "Whole run, no pressure": lambda run: run.drop_vars("surface_air_pressure"),
    "Whole run, every sixth hour": lambda run: run.isel(time=slice(None, None, 6)),
    "Window of 210 km": lambda run: run.isel(NEST),
}


def runs(folder, tracks):
    for storm in sorted(path for path in folder.iterdir() if path.name < FIRST_TEST_YEAR):
        yield stormscale.open_wrf(storm, spin_up_hours=3).load(), tracks[tracks["storm"] == storm.name]


def differences(track, reference, run):
    ours, theirs = (hourly_attributes(one).reindex(run.indexes["time"]) for one in (track, reference))
    centre = distance_km(ours["lat"], ours["lon"], theirs["lat"], theirs["lon"])
    return (ours.select_dtypes(float) - theirs.select_dtypes(float)).assign(centre=centre)


def main():
    data = options(__doc__).parse_args().data / "taiwan"
    logging.disable()
    tracks, errors, seconds = read_tracks(str(data / "jma_best_track.txt")), {}, []
    for run, best in runs(data / "free", tracks):
        started = time.process_time()
        whole = own_storm(run, best).track
        seconds.append(time.process_time() - started)
        estimates = {name: own_storm(cut(run), best).track for name, cut in CUTS.items()}
        for name, track in (estimates | {"Best track alone": best}).items():
            errors.setdefault(name, []).append(differences(track, whole, run))
    columns = ["centre", "pressure_hpa", "max_wind_ms", "radius_km"]
    print_table(
        ["Given", "Centre (km)", "Pressure (hPa)", "Wind (m/s)", "Radius (km)"],
        [[name, *pd.concat(parts)[columns].abs().mean()] for name, parts in errors.items()],
    )
    kept = [own_storm(run, best).is_best_track for run, best in runs(data / "wrf", tracks)]
    print(f"\nProcessor time for a free run: {np.mean(seconds):.2f} s.")
    print(f"Nudged runs that keep their best track: {sum(kept)} of {len(kept)}.")


if __name__ == "__main__":
    main()
