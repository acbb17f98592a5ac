import numpy as np
import pandas as pd
import pytest

from stormscale import InputError
from stormscale.tracks.own.storm import own_storm
from tests.cyclones import TIMES, best_track, dataset, errors_km, holland, mesh, path

HOURS = np.arange(len(TIMES))
BEST, CENTRE, GRID = best_track(22, 130), path(22, 130, HOURS, 90, -60), mesh(22, 129)


@pytest.fixture(scope="module")
def run():
    return dataset(*GRID, holland(*GRID, CENTRE))


@pytest.mark.parametrize(("lat", "lon"), [(22, 130), (-18, 60), (15, -179.5), (-20, -179.5)])
def test_finds_the_centre_depth_strength_and_size(lat, lon):
    centre, grid = path(lat, lon, HOURS, 90, -60), mesh(lat, lon - 1)
    own = own_storm(dataset(*grid, holland(*grid, centre)), best_track(lat, lon))
    assert errors_km(own.track, centre).max() < 3
    assert (own.located, own.is_best_track) == (1, False)
    assert own.track["lon"].between(-180, 180).all()
    # The highest wind is 1.18 × 35 m/s, and Holland's profile brings that down to 30 knots at 400 km.
    assert own.track["pressure_hpa"].to_numpy() == pytest.approx(960, abs=3)
    assert own.track["max_wind_ms"].to_numpy() == pytest.approx(41.3, rel=0.05)
    assert own.track["radius_km"].to_numpy() == pytest.approx(400, rel=0.1)
    assert own.track["rmw_km"].to_numpy() == pytest.approx(50, rel=0.2)


def test_the_offset_is_carried_before_and_after_the_run(run):
    track = own_storm(run, BEST).track
    hours = np.arange(-12, 19)
    assert list(track["time"]) == list(TIMES[0] + pd.to_timedelta(hours, "h"))
    assert (
        pytest.approx(np.array(path(22, 130, hours, 90, -60)), abs=0.03) == track[["lat", "lon"]].to_numpy().T
    )


def test_wind_and_radius_follow_the_agency(run):
    jma, jtwc, cwa = (own_storm(run, BEST.assign(agency=name)).track for name in ("JMA", "JTWC", "CWA"))
    assert (jtwc["max_wind_ms"] / jma["max_wind_ms"]).to_numpy() == pytest.approx(1 / 0.93, rel=0.01)
    assert (jtwc["radius_km"] < jma["radius_km"]).all()
    assert cwa["radius_km"].mean() == pytest.approx(300, rel=0.01)
    assert set(jtwc["agency"]) == {"JTWC"}


@pytest.mark.parametrize("other", [(450, 330), (480, -60)])
def test_a_stronger_storm_nearby_is_not_followed(other):
    grid = mesh(22, 131, step=0.2)
    storms = holland(*grid, CENTRE, 25, 25) + holland(*grid, path(22, 130, HOURS, *other), 80, 45)
    assert errors_km(own_storm(dataset(*grid, storms), BEST).track, CENTRE).max() < 25


@pytest.mark.parametrize(
    "absent", [[], ["surface_altitude"], ["surface_altitude", "land_binary_mask"], ["surface_air_pressure"]]
)
def test_a_mountain_and_a_deeper_lee_low_are_not_the_storm(absent):
    height = (3200 * np.exp(-((GRID[0] - 22.6) ** 2 + (GRID[1] - 129) ** 2) / 0.2) - 200).clip(0)
    lee = holland(*GRID, (22.2, 128.3), 25, 15, 12)
    storms = holland(*GRID, CENTRE, 20, 22) + lee * np.exp(-((GRID[0] - 22.2) ** 2 + (GRID[1] - 128.3) ** 2))
    track = own_storm(dataset(*GRID, storms, height).drop_vars(absent), BEST).track
    assert errors_km(track, CENTRE).max() < 15
    assert track["max_wind_ms"].to_numpy() == pytest.approx(1.18 * 22, rel=0.15)


def test_a_jump_between_cycles_is_kept_sharp():
    later = HOURS >= 6
    centre = path(22, 130, HOURS, np.where(later, -60, 120), 40)
    run = dataset(*GRID, holland(*GRID, centre)).assign_coords(cycle=("time", TIMES[6 * later]))
    assert errors_km(own_storm(run, BEST).track, centre).max() < 3


def test_a_nest_that_moves_is_placed_at_each_frame():
    grid = mesh(*CENTRE, cells=41, step=0.1)
    assert errors_km(own_storm(dataset(*grid, holland(*grid, CENTRE)), BEST).track, CENTRE).max() < 3


def test_a_centre_outside_the_nest_is_estimated_and_a_parent_locates_it(run):
    grid = mesh(23.2, 130, cells=41, step=0.05)
    nest = dataset(*grid, holland(*grid, CENTRE))
    alone, helped = own_storm(nest, BEST), own_storm(nest, BEST, [run])
    assert errors_km(alone.track, CENTRE).mean() < 40  # The best track is 108 km off.
    assert errors_km(helped.track, CENTRE).max() < 3
    assert (helped.error_km < alone.error_km).all()


def test_a_nest_far_from_the_storm_leaves_the_best_track():
    grid = mesh(28, 124, cells=21, step=0.1)
    own = own_storm(dataset(*grid, holland(*grid, CENTRE)), BEST)
    assert (own.located, own.is_best_track) == (0, True)
    assert errors_km(own.track, path(22, 130, HOURS)).max() < 0.1
    assert own.track[["pressure_hpa", "max_wind_ms", "radius_km"]].eq([975, 30, 300]).all(axis=None)


@pytest.mark.parametrize("frames", [[6], [0, 6, 12]])
def test_sparse_frames_a_little_off_the_hour_give_every_hour(run, frames):
    sparse = run.isel(time=frames).assign_coords(time=TIMES[frames] + pd.Timedelta(seconds=40))
    assert errors_km(own_storm(sparse.chunk(time=1), BEST).track, CENTRE).max() < 3


def test_a_track_of_another_time_is_refused(run):
    with pytest.raises(InputError, match="no frame on a whole hour of the track of 2016-elm"):
        own_storm(run, BEST.assign(time=BEST["time"] + pd.Timedelta(days=9)))
