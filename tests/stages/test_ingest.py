import json
import re
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stormscale import InputError, storage
from stormscale.readers.wrf import classic, opening
from stormscale.readers.wrf.scan import Request, scan_files
from stormscale.settings.pipeline import Pipeline, load_pipeline, parse
from stormscale.stages.check import check_study
from stormscale.stages.ingest import arrival
from stormscale.stages.ingest import stage as ingest
from stormscale.stages.ingest.sorting import sort_files
from stormscale.stages.inputs import stage as study
from stormscale.workspace.stores import open_store
from tests.wrfout import TAIWAN, age, truncate, write_hours, write_wrfout

STARTS = {
    "2016-ash": datetime(2016, 7, 1),
    "2016-bay": datetime(2016, 8, 1),
    "2016-fig": datetime(2016, 9, 1),
}
STARTS |= {"2016-oak": datetime(2016, 10, 1), "2016-yew": datetime(2016, 10, 1)}
HOURS = range(13)


class Site:
    """An archive and its workspace. Storms pass the domain 5 hours into their run, oak and yew together."""

    def __init__(self, folder, job_for, monkeypatch):
        self.folder, self.wrf, self.job_for, self.read = folder, folder / "wrf", job_for, []
        self.workspace = str(folder / "workspace")
        rows = [
            (
                storm[5:],
                f"{start + timedelta(hours=hour):%Y-%m-%dT%H:%MZ}",
                25,
                122 + (5 - hour) / 5,
                960,
                40,
                250,
            )
            for storm, start in STARTS.items()
            for hour in range(-7, 36, 6)
        ]
        columns = ["name", "time", "lat", "lon", "pressure_hpa", "max_wind_ms", "radius_km"]
        pd.DataFrame(rows, columns=columns).to_csv(folder / "tracks.csv", index=False)
        reader = opening.byte_reader
        monkeypatch.setattr(opening, "byte_reader", lambda file: self.read.append(file.url) or reader(file))
        monkeypatch.setattr(arrival, "WATCH_SECONDS", 0)

    def add(self, storm, leads=HOURS, folder=None, **options):
        return write_hours(
            self.wrf / (storm if folder is None else folder), leads, **{"start": STARTS[storm]} | options
        )

    def job(self, **wrf):
        values = {
            "workspace": self.workspace,
            "storms": {"tracks": "tracks.csv"},
            "wrf": {"files": "wrf/**/wrfout*"} | wrf,
        }
        return self.job_for(parse(Pipeline, values, place="test", folder=str(self.folder)))

    def night(self, **wrf):
        self.read.clear()
        self.last = self.job(**wrf)
        return ingest.run(self.last, study.run(self.last))

    def folders_read(self):
        return {url.split("/")[-2] for url in self.read}


@pytest.fixture
def site(tmp_path, job_for, monkeypatch):
    site = Site(tmp_path, job_for, monkeypatch)
    site.add("2016-ash")
    site.add("2016-bay")
    return site


def frames(archive):
    return {storm[5:]: store.summary["frames"] for storm, store in archive.stores.items()}


def test_only_what_is_new_or_replaced_is_read(site):
    first = site.night()
    assert frames(first) == {"ash": 13, "bay": 13}
    assert site.night() == first
    assert site.read == site.last.made == []
    site.add("2016-fig", minutes_old=1)
    assert frames(site.night()) == {"ash": 13, "bay": 13, "fig": 13}
    assert site.folders_read() == {"2016-fig"}
    site.add("2016-ash", [4], V10=33)
    replaced = open_store(site.night().stores["2016-ash"] / "wind.zarr")
    assert site.folders_read() == {"2016-ash"}
    assert replaced.wind_speed[3:6, 0, 0].to_numpy() == pytest.approx([13, 33, 15])


def test_a_changed_setting_or_version_is_noticed(site, monkeypatch):
    site.night()
    assert frames(shorter := site.night(spin_up_hours=3)) == {"ash": 10, "bay": 10}
    monkeypatch.setattr(ingest, "VERSION", ingest.VERSION + 1)
    assert site.night(spin_up_hours=3).stores["2016-ash"].key != shorter.stores["2016-ash"].key


@pytest.mark.parametrize(
    ("leads", "cause"),
    [
        (range(11), "after 10 hours where 12 are usual"),
        ([0, 1, 2, 9, 10, 11, 12], "missing between"),
        ([0, 1], "spin-up"),
    ],
)
def test_a_half_uploaded_storm_waits_until_it_is_whole(leads, cause, site):
    site.night(spin_up_hours=2)
    site.add("2016-fig", leads, minutes_old=1)
    archive = site.night(spin_up_hours=2)
    assert cause in archive.waiting["2016-fig"]
    assert frames(archive) == {"ash": 11, "bay": 11}
    site.add("2016-fig", sorted(set(HOURS) - set(leads)), minutes_old=1)
    archive = site.night(spin_up_hours=2)
    assert (frames(archive)["fig"], archive.waiting) == (11, {})


def test_a_short_storm_is_taken_once_it_has_settled(site):
    site.add("2016-fig", range(5), minutes_old=30)
    assert list(site.night().waiting) == ["2016-fig"]
    assert frames(site.night(settle_minutes=20))["fig"] == 5


def test_a_fresh_copy_of_a_whole_archive_does_not_wait(site):
    for storm, hours in {"2016-ash": 13, "2016-bay": 30, "2016-fig": 30}.items():
        site.add(storm, range(hours), minutes_old=0)
    site.add("2016-oak", range(4), minutes_old=0)
    archive = site.night()
    assert (frames(archive), list(archive.waiting)) == ({"ash": 13, "bay": 30, "fig": 30}, ["2016-oak"])


def test_a_storm_waits_while_its_files_keep_coming(site, monkeypatch):
    site.add("2016-fig", minutes_old=0)
    monkeypatch.setattr(arrival.time, "sleep", lambda _: site.add("2016-fig", [13], minutes_old=0))
    assert "still arriving" in site.night().waiting["2016-fig"]


def test_a_storm_waits_while_wrf_writes_its_next_frame(site):
    path = write_wrfout(site.wrf / "wrfout", HOURS, start=STARTS["2016-fig"])
    path.write_bytes(path.read_bytes() + bytes(5000))
    assert "still arriving" in site.night().waiting["2016-fig"]


@pytest.mark.parametrize("folder", ["2016-fig", "2016-ash", "unnamed"])
def test_a_truncated_file_waits_while_recent_and_then_sets_its_storm_aside(folder, site):
    bad = truncate(site.add("2016-fig", folder=folder)[-1])
    archive = site.night()
    assert f"{bad} is truncated" in archive.waiting["2016-fig"]
    age(bad)
    archive = site.night()
    assert f"{bad} is truncated" in archive.set_aside["2016-fig"]
    assert (frames(archive), archive.waiting) == ({"ash": 13, "bay": 13}, {})


@pytest.mark.parametrize("fault", [{"U10": np.nan}, {"U10": None}, {"attributes": {"BL_PBL_PHYSICS": 5}}])
def test_a_storm_with_a_bad_file_is_set_aside_and_not_read_again(fault, site, caplog):
    site.add("2016-fig")
    (bad,) = site.add("2016-fig", [6], **fault)
    site.night()
    caplog.clear()
    archive = site.night()
    assert (frames(archive), site.read) == ({"ash": 13, "bay": 13}, [])
    assert str(bad) in archive.set_aside["2016-fig"]
    assert "SET ASIDE 2016-fig" in caplog.text
    site.add("2016-fig", [6])
    assert frames(site.night())["fig"] == 13


def test_the_finding_of_bad_values_outlives_pruning(site):
    site.add("2016-fig", U10=np.nan)
    site.night()
    (finding,) = (key for key in site.last.made if key.name == "2016-fig")
    site.night()
    assert finding in site.last.reused


def refuse(*_):
    raise PermissionError(13, "Permission denied")


def test_a_file_that_cannot_be_read_tonight_is_tried_again(site, monkeypatch):
    site.night()
    site.add("2016-fig")
    with monkeypatch.context() as patch:
        patch.setattr(classic.Classic, "stored", refuse)
        assert "may not be read" in site.night().set_aside["2016-fig"]
    assert frames(site.night())["fig"] == 13


def test_a_storm_whose_file_goes_bad_keeps_its_earlier_store(site):
    earlier = site.night().stores
    age(truncate(site.add("2016-ash", [5])[0]))
    archive = site.night()
    assert archive.stores == earlier
    assert "earlier store is still used" in archive.set_aside["2016-ash"]


@pytest.mark.parametrize("pattern", ["2016-ash/*_0?:*", "2016-ash/*_05:*", "2016-ash/*", "*/*"])
def test_an_ingested_storm_stays_whole_when_its_files_go(pattern, site):
    earlier = site.night().stores
    for path in site.wrf.glob(pattern):
        path.unlink()
    archive = site.night()
    assert (archive.stores, archive.set_aside, archive.waiting, site.read) == (earlier, {}, {}, [])
    assert {store.key for store in earlier.values()} <= set(site.last.reused)


def test_a_storm_in_cold_storage_outlasts_new_settings_and_late_files(site, caplog):
    earlier = site.night().stores["2016-ash"]
    shutil.rmtree(site.wrf / "2016-ash")
    assert frames(site.night(spin_up_hours=3)) == {"ash": 13, "bay": 10}
    assert "earlier settings, for want of files: 2016-ash" in caplog.text
    site.add("2016-ash", [13, 14])
    archive = site.night()
    assert archive.stores["2016-ash"] == earlier
    assert "would lack hours" in archive.set_aside["2016-ash"]


def test_a_store_that_is_lost_after_its_files_have_gone_is_missed(site):
    lost = site.night().stores["2016-ash"]
    shutil.rmtree(site.wrf / "2016-ash")
    site.last.results.forget(lost.key)
    assert "damaged or lost" in site.night().set_aside["2016-ash"]


def test_a_run_that_proves_to_be_of_another_storm_leaves_the_store_it_was_in(site):
    site.add("2016-oak")
    site.add("2016-oak", folder="2016-oak/later", start=STARTS["2016-oak"] + timedelta(hours=13))
    assert frames(site.night())["oak"] == 26
    (site.wrf / "2016-oak/later").rename(site.wrf / "2016-yew")
    assert frames(site.night()) == {"ash": 13, "bay": 13, "oak": 13, "yew": 13}


def test_a_gap_that_only_the_spin_up_makes_is_not_waited_for(site):
    for hour in 0, 13:
        site.add("2016-fig", start=STARTS["2016-fig"] + timedelta(hours=hour), minutes_old=1)
    assert frames(site.night(spin_up_hours=3))["fig"] == 20


def test_a_moved_archive_is_not_converted_again(site):
    earlier = site.night().stores
    site.wrf.rename(site.folder / "elsewhere")
    assert site.night(files="elsewhere").stores == earlier


def test_cycles_in_folders_of_their_own_make_one_storm(site):
    for hour in 0, 6, 12:
        site.add("2016-fig", folder=f"20160901{hour:02}", start=STARTS["2016-fig"] + timedelta(hours=hour))
    summary = site.night().stores["2016-fig"].summary
    assert (summary["start"], summary["end"], summary["cycles"]) == (
        "2016-09-01T06:00:00Z",
        "2016-09-02T00:00:00Z",
        3,
    )


def test_storms_that_share_their_hours_need_named_folders(site):
    first = site.add("2016-oak", folder="run")[0]
    assert "could be of 2016-oak or 2016-yew" in site.night().set_aside[str(first)]
    (site.wrf / "run").rename(site.wrf / "Oak")
    site.add("2016-yew", V10=3)
    archive = site.night()
    assert (list(frames(archive)), archive.set_aside) == (["ash", "bay", "oak", "yew"], {})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": TAIWAN | {"CEN_LAT": 24.0}}, "different grid"),
        ({"attributes": {"BL_PBL_PHYSICS": 5}}, "different physics"),
        ({"moves": [(hour, 0) for hour in HOURS]}, "nest moves"),
    ],
)
def test_a_storm_unlike_the_others_is_set_aside(options, cause, site):
    write_wrfout(site.wrf / "wrfout", HOURS, start=STARTS["2016-fig"], **options)
    archive = site.night()
    assert cause in archive.set_aside["2016-fig"]
    assert list(frames(archive)) == ["ash", "bay"]
    assert ("2016-fig" in site.night(mix_physics=True).stores) == ("physics" in cause)


def test_an_archive_with_no_usable_storm_says_why(site):
    with pytest.raises(InputError, match="no file matches"):
        site.night(files="nowhere/*")
    write_wrfout(site.folder / "winter/wrfout", start=datetime(2016, 1, 1))
    with pytest.raises(InputError, match="no storm of the study is near"):
        site.night(files="winter")


def test_an_archive_and_a_workspace_on_s3(site, bucket):
    for path in site.wrf.glob("*/*_0[012]:*"):
        storage.write_bytes(f"{bucket}/{path.relative_to(site.folder)}", path.read_bytes())
    site.workspace = f"{bucket}/workspace"
    first = site.night(files=f"{bucket}/wrf/**/wrfout*")
    assert open_store(first.stores["2016-bay"] / "wind.zarr").wind_speed[:, 0, 0].to_numpy() == pytest.approx(
        [10, 11, 12]
    )
    storage.remove(f"{bucket}/wrf/2016-ash")
    assert (site.night(files=f"{bucket}/wrf/**/wrfout*").stores, site.read) == (first.stores, [])


def test_check_names_every_bad_file(site):
    bad = [age(truncate(path)) for path in site.add("2016-fig")[:2]]
    findings = check_study(site.job().pipeline)
    assert list(findings.storms["storm"]) == ["2016-ash", "2016-bay"]
    assert all(str(path) in problem for path, problem in zip(bad, findings.problems, strict=True))


def used(site, **wrf):
    """The storms of a run, on which `check` must agree."""
    checked = list(check_study(site.job(**wrf).pipeline).storms["storm"])
    assert checked == list(site.night(**wrf).stores)
    return [storm[5:] for storm in checked]


@pytest.mark.parametrize("gone", [[], ["wrf/2016-ash"], ["wrf/2016-ash", "workspace/wrf-files.json"]])
def test_a_storm_counts_only_while_the_pipeline_would_cover_its_files(gone, site):
    site.night()
    for name in gone:
        storage.remove(str(site.folder / name))
    assert used(site, files="wrf/*-bay/*") == ["bay"]
    assert used(site, files="wrf/*-ash") == ["ash"]
    assert used(site) == ["ash", "bay"]


def test_a_pipeline_that_names_fewer_of_a_storms_files_gets_fewer_hours(site):
    site.night()
    assert frames(site.night(files="wrf/*/*_0?:*")) == {"ash": 10, "bay": 10}


@pytest.mark.parametrize("other", [{"files": "other"}, {"domain": "d01"}])
def test_a_pipeline_on_another_grid_gets_none_of_the_first_ones_storms(other, site):
    first = site.night(domain="d02").stores
    folder = site.folder / other.get("files", "wrf")
    for storm in "2016-bay", "2016-fig":
        path = folder / storm / "wrfout_d01"
        write_wrfout(path, HOURS, start=STARTS[storm], shape=(6, 7), attributes={"GRID_ID": 1})
    assert used(site, **other) == ["bay", "fig"]
    assert site.night(domain="d02").stores == first


def test_storms_in_cold_storage_follow_a_study_that_is_moved(site, tmp_path_factory):
    site.night()
    site.folder = site.folder.rename(tmp_path_factory.mktemp("new") / "study")
    site.workspace = str(site.folder / "workspace")
    shutil.rmtree(site.folder / "wrf/2016-ash")
    assert used(site) == ["ash", "bay"]
    assert used(site, files="wrf/2016-bay") == ["bay"]


def test_the_unstamped_record_of_files_still_says_where_they_were(site):
    site.night()
    for marker in Path(site.workspace).glob("results/ingest/*/*.json"):
        marker.write_text(re.sub('"(folders|times|domain)"', r'"new \1"', marker.read_text()))
    sound = {file.url: [file.size, file.stamp] for file in storage.list_files([site.wrf])}
    Path(site.workspace, "wrf-files.json").write_text(json.dumps({"key": "0", "sound": sound}))
    shutil.rmtree(site.wrf / "2016-ash")
    assert used(site, files="wrf/2016-bay") == ["bay"]
    assert used(site) == ["ash", "bay"]


def test_a_users_file_with_the_records_name_is_left_alone(site):
    storage.write_bytes(url := f"{site.workspace}/wrf-files.json", b'["mine"]')
    assert (list(site.night().stores), storage.read_bytes(url)) == (["2016-ash", "2016-bay"], b'["mine"]')


@pytest.mark.parametrize("has_files", [True, False])
def test_a_storm_returns_with_a_chunk_that_was_missing(has_files, site):
    chunk = Path(site.night().stores["2016-ash"] / "wind.zarr/wind_speed/c.0.0.0")
    if not has_files:
        shutil.rmtree(site.wrf / "2016-ash")

    def read_all():
        job = site.job()

        def work():
            archive = ingest.run(job, study.run(job))
            return [
                storm for storm, store in archive.stores.items() if open_store(store / "wind.zarr").load()
            ]

        return job.results.repairing(work)

    away = chunk.rename(site.folder / "chunk")
    assert read_all() == ["2016-ash"] * has_files + ["2016-bay"]
    away.rename(chunk)
    assert read_all() == ["2016-ash", "2016-bay"]


def test_the_47_runs_find_their_storms_with_no_name_to_help(data, job_for, tmp_path):
    expected = {}
    for path in data.glob("taiwan/wrf/*/wrfout*"):
        (tmp_path / path.name).symlink_to(path)
        expected[path.parent.name] = str(tmp_path / path.name)
    pipeline = load_pipeline(data / "taiwan/simulated.toml").model_copy(
        update={"workspace": str(tmp_path / "w")}
    )
    scans = scan_files(storage.list_files([tmp_path / "wrfout*"]), Request())
    sorting = sort_files(scans, study.candidates(study.run(job_for(pipeline))))
    assert {storm: scan.file.url for storm, (scan,) in sorting.scans.items()} == expected
    assert len(expected) == 47
