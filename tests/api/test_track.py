import logging

import numpy as np
import pandas as pd
import pytest

import stormscale
from stormscale import InputError
from stormscale.cli.track import track as command
from stormscale.geo.sphere import distance_km
from stormscale.readers.tracks.fixes import read_tracks
from stormscale.tracks.own.storm import own_storm
from tests.cyclones import TIMES, best_track, errors_km, holland, path
from tests.wrfout import MAPS, cells, positions, truncate, write_wrfout

HOURS = np.arange(len(TIMES))
BEST, CENTRE = best_track(-18, -179), path(-18, -179, HOURS, 70, -90)
NEST = "wrfout_d02_2016-09-26_00_00_00"


@pytest.fixture
def folder(tmp_path):
    """A parent that holds the storm, and a nest that does not. Mercator's grid follows the compass."""
    for domain, metres, shape in (1, 18_000.0, (51, 51)), (2, 6000.0, (21, 21)):
        where = MAPS["mercator over the date line"] | {"DX": metres, "DY": metres, "GRID_ID": domain}
        fall, u, v = holland(*positions(where, *cells(shape)), CENTRE)
        fields = {"U10": u, "V10": v, "PSFC": 100 * (1010 - fall), "HGT": 0}
        write_wrfout(tmp_path / NEST.replace("d02", f"d0{domain}"), HOURS, where=where, shape=shape, **fields)
    return tmp_path


@pytest.mark.parametrize("source", [NEST, "."])
def test_the_command_writes_a_track_with_the_help_of_the_parent(folder, source):
    BEST.to_csv(folder / "best.csv", index=False)
    command([str(folder / source)], str(folder / "best.csv"), str(folder / "own.csv"))
    track = read_tracks(str(folder / "own.csv"))
    assert errors_km(track, CENTRE).max() < 3
    assert set(zip(track["storm"], track["agency"], strict=True)) == {("2016-elm", "JMA")}


def test_a_damaged_parent_is_left_out_with_a_notice(folder, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("stormscale"), "propagate", True)
    parent = truncate(folder / NEST.replace("d02", "d01"))
    track = stormscale.track(folder / NEST, BEST)
    assert "An outer domain is left out" in caplog.text
    parent.unlink()
    assert track.equals(stormscale.track(folder / NEST, BEST))


def test_the_storm_must_be_named_only_if_several_fit(folder):
    far, twin = best_track(20, 130, "2016-oak"), best_track(-16, -179, "2016-yew")
    assert set(stormscale.track(folder, pd.concat([BEST, far]))["storm"]) == {"2016-elm"}
    assert set(stormscale.track(folder, pd.concat([BEST, twin]), storm="elm")["storm"]) == {"2016-elm"}
    with pytest.raises(InputError, match=r"2016-elm, 2016-yew\. Choose one with --storm"):
        stormscale.track(folder, pd.concat([BEST, twin]))
    with pytest.raises(InputError, match="2016-oak does not come near the run"):
        stormscale.track(folder, pd.concat([BEST, far]), storm="oak")
    with pytest.raises(InputError, match="is an ensemble"):
        stormscale.track(folder, pd.concat([BEST.assign(member=member) for member in "ab"]))


@pytest.mark.parametrize("output", ["best.csv", "link.csv", NEST])
def test_an_input_is_never_written_over(folder, output):
    BEST.to_csv(folder / "best.csv", index=False)
    (folder / "link.csv").symlink_to(folder / "best.csv")
    before = (folder / output).read_bytes()
    with pytest.raises(InputError, match=r"one of the inputs|must end in .csv"):
        command([str(folder / NEST)], str(folder / "link.csv"), str(folder / output))
    assert (folder / output).read_bytes() == before


@pytest.fixture(scope="module")
def jma(data):
    return read_tracks(str(data / "taiwan/jma_best_track.txt")).groupby("storm")


@pytest.mark.parametrize("storm", ["2001-nari", "2007-krosa"])
def test_a_free_run_is_followed_and_a_window_of_it_halves_the_error(data, jma, storm):
    run, fixes = (
        stormscale.open_wrf(data / "taiwan/free" / storm, spin_up_hours=3).load(),
        jma.get_group(storm),
    )
    sea = run["surface_air_pressure"].where(run["surface_altitude"] < 10)
    lowest = sea.isel(sea.argmin(["y", "x"]))

    def mean_error(track):
        rows = track.set_index("time")[["lat", "lon"]].resample("h").interpolate().loc[run.indexes["time"]]
        return distance_km(*rows.to_numpy().T, lowest["lat"].values, lowest["lon"].values).mean()

    assert mean_error(own_storm(run, fixes).track) < 15
    window = run.isel(y=slice(22, 37), x=slice(20, 34))
    assert mean_error(own_storm(window, fixes).track) < mean_error(fixes) / 2


def test_a_nest_that_follows_its_best_track_keeps_it(data, jma):
    run = stormscale.open_wrf(data / "taiwan/wrf/2005-haitang", spin_up_hours=3)
    assert own_storm(run, jma.get_group("2005-haitang")).is_best_track
