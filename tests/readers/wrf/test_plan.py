from datetime import timedelta

import numpy as np
import pytest

from stormscale import InputError
from tests.wrfout import START, TAIWAN, per_frame, stamp, write_hours, write_wrfout


def write_cycles(folder, hours, every=6, count=4):
    for cycle in range(count):
        write_wrfout(
            folder / str(cycle) / "wrfout", range(hours + 1), start=START + timedelta(hours=every * cycle)
        )
    return folder


def hours(times):
    return list((times.to_numpy() - np.datetime64(START)) / np.timedelta64(1, "h"))


def speeds(store):
    return list(store.wind_speed[:, 0, 0].round(3).to_numpy())


def test_four_runs_a_day_default_to_their_spun_up_hours(ingest, tmp_path, caplog):
    store = ingest(write_cycles(tmp_path, hours=12))
    leads = [*range(6, 12)] * 4 + [12]
    assert hours(store.time) == list(range(6, 31))
    assert list(store.lead) == leads
    assert hours(store.cycle) == [0] * 6 + [6] * 6 + [12] * 6 + [18] * 7
    assert speeds(store) == [10 + lead for lead in leads]
    assert "24 frames of spin-up" in caplog.text
    assert "3 frames for which a later cycle" in caplog.text


def test_each_time_has_the_shortest_lead_past_the_stated_spin_up(ingest, tmp_path):
    store = ingest(write_cycles(tmp_path, hours=12, count=2), spin_up_hours=2)
    assert list(store.lead) == [*range(2, 8), *range(2, 13)]


def test_the_default_spin_up_leaves_no_gap_between_short_cycles(ingest, tmp_path):
    store = ingest(write_cycles(tmp_path, hours=8, count=2))
    assert hours(store.time) == list(range(3, 15))


def test_a_single_run_keeps_every_frame_that_has_wind(ingest, tmp_path, caplog):
    assert hours(ingest(write_wrfout(tmp_path / "a", range(3))).time) == [0, 1, 2]
    assert hours(ingest(write_wrfout(tmp_path / "b", range(3), V10=per_frame([0, 5, 6]))).time) == [1, 2]
    assert "before WRF had worked out any wind" in caplog.text


def test_a_restart_takes_over_after_its_first_frame(ingest, tmp_path, caplog):
    write_wrfout(tmp_path / "crashed", range(5), V10=1)
    restarted = {"START_DATE": stamp(START + timedelta(hours=2))}
    write_wrfout(tmp_path / "restarted", range(2, 7), V10=2, attributes=restarted)
    store = ingest(tmp_path)
    assert speeds(store) == [1, 1, 1, 2, 2, 2, 2]
    assert list(store.lead) == list(range(7))
    assert "3 frames that a restart or a copy repeats" in caplog.text


def test_a_copy_counts_once_and_a_gap_is_reported(ingest, tmp_path, caplog):
    for folder in "first", "copy":
        write_hours(tmp_path / folder, [0, 1, 2, 5])
    assert hours(ingest(tmp_path).time) == [0, 1, 2, 5]
    assert "missing between 2016-09-26T02:00:00Z and 2016-09-26T05:00:00Z" in caplog.text


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"U10": 0.5}, "ensemble's members"),
        ({"attributes": {"BL_PBL_PHYSICS": 2}}, r"different physics \(BL_PBL_PHYSICS 1 and 2\)"),
        ({"attributes": {"GRID_ID": 1}}, r"several domains \(d01, d02\)"),
        ({"shape": (8, 8)}, "different grids"),
        ({"where": TAIWAN | {"CEN_LON": 123.0}, "start": START + timedelta(hours=6)}, "different grids"),
        ({"start": START + timedelta(days=9)}, "several simulations"),
    ],
)
def test_different_simulations_are_not_mixed(other, cause, ingest, tmp_path):
    write_wrfout(tmp_path / "a", range(3))
    write_wrfout(tmp_path / "b", range(3), **other)
    with pytest.raises(InputError, match=cause):
        ingest(tmp_path)


def test_a_run_that_is_all_spin_up_is_refused(ingest, tmp_path):
    with pytest.raises(InputError, match="longest lead is 2 hours"):
        ingest(write_wrfout(tmp_path / "wrfout", range(3)), spin_up_hours=3)


def test_a_run_folder_gives_the_chosen_domain_and_nothing_else(data, ingest, tmp_path):
    write_wrfout(tmp_path / "wrfinput_d01", attributes={"TITLE": "OUTPUT FROM REAL_EM V4.5", "GRID_ID": 1})
    for name, content in {
        "wrfout_d02_cut": b"CDF\x01",
        "wrfout.md5": b"0" * 32,
        "done": b"",
        "wrfrst_d01": b"",
    }.items():
        (tmp_path / name).write_bytes(content)
    store = ingest(data / "taiwan/native", tmp_path, domain="d01")
    assert store.wind_speed.shape == (1, 59, 54)
    assert list(store.lead) == [30]
