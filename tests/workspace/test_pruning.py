"""Pruning deletes what is outdated, and never a file that stormscale did not write."""

import json
import logging
import shutil
import uuid
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

import pytest
import zarr
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import stormscale
from stormscale import storage
from stormscale.errors import BusyError, InputError
from stormscale.workspace import pruning
from stormscale.workspace.folders import Folder, to_json
from stormscale.workspace.history import Pointer
from stormscale.workspace.ownership import report_url
from stormscale.workspace.releases import Releases
from stormscale.workspace.results import Key, Results
from stormscale.workspace.runs import RunRecord, read_runs
from stormscale.workspace.versions import stamp

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")

VERSION_1 = Path(__file__).with_name("version_1")
OLD, NEW = "0" * 16, "1" * 16
GRID = json.loads(next(VERSION_1.glob("releases/*/domain/grid.json")).read_text())
SIMULATION = {"grid": GRID, "physics": {"MP_PHYSICS": 3}}
TUNES_FILES = [
    "tuner.pkl",
    ".validate_storage_marker",
    "experiment_state-2031-01-02_03-04-05.json",
    "trial/params.pkl",
    "trial/events.out.tfevents.1925000000.host-1",
    "trial/checkpoint_000001/training.pt",
]


def contents(url):
    """Every file below a folder by its relative name, listed without the code under test."""
    files = storage.filesystem(url).find(url)
    urls = [f"s3://{file}" if storage.is_remote(url) else file for file in files]
    return {
        name.removeprefix(f"{url}/"): data for name, data in zip(urls, storage.read_all(urls), strict=True)
    }


def fill(folder, keeps):
    if "/ingest/" not in folder.url:
        folder.write_bytes("tables/x.parquet", b"ours")
        return {"keeps": keeps}
    store = zarr.create_group(folder / "wind.zarr", attributes=stamp("store"))
    store.create_array("u", shape=(3, 2), chunks=(2, 2), dtype="f4")[:] = 1
    zarr.consolidate_metadata(folder / "wind.zarr")
    return SIMULATION


def publish(workspace, release):
    releases, source = Releases(workspace), Folder(f"{workspace}/../{uuid.uuid4().hex}")
    source.write_bytes("weights", release.encode())
    releases.write(release, {"field": source}, {})
    pointer = {"release": release, "current": release, "anchor": release, "written": "2020-01-01T00:00:00Z"}
    releases.history().append(Pointer(action="published", reason="", **pointer))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The files of a workspace. Release `old` and all that is named OLD are outdated."""
    workspace = str(tmp_path_factory.mktemp("original") / "workspace")
    results, trial = Results(f"{workspace}/results"), Key("train", "trial", NEW)
    used = [Key("train", "field", NEW), Key("ingest", "megi", NEW)]
    unused = [Key("train", "field", OLD), Key("ingest", "megi", OLD), Key("ingest", "cold", NEW)]
    for key in trial, *used, *unused:
        results.make(key, fill, [trial] if key in used else [])
    for key in used[0], unused[0]:
        search = f"{workspace}/tune/field-{key.fingerprint}"
        storage.write_bytes(f"{search}/search.json", to_json(stamp("search") | {"key": key}))
        for name in TUNES_FILES:
            storage.write_bytes(f"{search}/{name}", b"Tune's")
    for release in "old", "new":
        publish(workspace, release)
    for keys in unused, used:
        RunRecord(pipeline="p", workspace=workspace, outcome="published", results=[*map(asdict, keys)]).save()
    return contents(workspace)


def lay_out(files, url):
    storage.for_each(
        lambda file: storage.write_bytes(file, files[file.removeprefix(f"{url}/")]),
        [f"{url}/{name}" for name in files],
    )
    return url


def needed(files):
    return {name: data for name, data in files.items() if OLD not in name and "releases/old" not in name}


@pytest.fixture
def workspace(original, tmp_path):
    return lay_out(original, f"{tmp_path}/workspace")


def test_outdated_things_go_whole_and_pruning_says_how_much(original, workspace, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("stormscale"), "propagate", True)
    gone = [data for name, data in original.items() if name not in needed(original)]
    planned = stormscale.prune(workspace, keep=1, dry_run=True)
    assert contents(workspace) == original
    with caplog.at_level(logging.INFO, "stormscale"):
        assert list(stormscale.prune(workspace, keep=1)) == list(planned)
    assert contents(workspace) == needed(original)
    assert (len(planned), [url for url in planned if Path(url).exists()]) == (4, [])
    assert caplog.messages == [f"Deleted {len(gone)} files (0.0 MB)."]


NAMES = [
    *("wrfout_d02_2016-09-25_00:00:00", "figure.png", "notes.json", "2016.json", ".hidden", "zarr.json"),
    *("c.0.0", "7", "result.json", "release.json", "weights.safetensors", "a[1]*", "風.csv"),
    *(f"{'a' * 16}.json", f"{'a' * 16}-abcdef", "x.parquet"),
]
TRAPS = [
    "scratch/wrf/wrfout_d02",
    "scratch/tune-0123456789ab/notes.txt",
    "results/paper/figures/map.png",
    "runs/experiment.json",
    "current/2016.json",
    "releases/mine/release.json",
    f"results/train/field/{'a' * 16}-abcdef/tables/x.parquet",
    f"tune/field-{OLD}/mine/result.json",
]


@pytest.mark.parametrize(("where", "examples"), [("disk", 30), ("s3", 1)])
def test_no_foreign_file_is_lost_wherever_it_lies(original, request, tmp_path, where, examples):
    root = request.getfixturevalue("bucket") if where == "s3" else tmp_path
    folders = sorted({folder.as_posix() for name in original for folder in Path(name).parents})
    below = st.sampled_from(["", "", "mine/", "wind.zarr/", "wind.zarr/mine/"])
    paths = st.builds("{}/{}{}".format, st.sampled_from(folders), below, st.sampled_from(NAMES))

    @settings(max_examples=examples, deadline=None, derandomize=True, suppress_health_check=[*HealthCheck])
    @given(st.lists(paths, min_size=5, max_size=25), st.sampled_from([b"", b"mine", b"{}", b"[1]"]))
    @example([*TRAPS, *(f"{folder}/notes.json" for folder in folders)], b"{}")
    def scatter(paths, content):
        paths = {Path(path).as_posix() for path in paths} - {*original, *folders}
        foreign = {path: content for path in paths if not path.endswith(f"{OLD}/trial/result.json")}
        workspace = lay_out(original | foreign, f"{root}/{uuid.uuid4().hex}")
        stormscale.prune(workspace, keep=1)
        assert contents(workspace) == needed(original) | foreign
        assert list(stormscale.releases(workspace)["release"]) == ["new"]

    scatter()


def test_nothing_is_deleted_through_a_symbolic_link(original, tmp_path):
    places = {place for name in original for place in (Path(name), *Path(name).parents[:-1])}
    outdated = [place for place in places if OLD in str(place) or "releases/old" in str(place)]
    for number, place in enumerate([*outdated, "results", "results/train", "releases", "tune"]):
        workspace = lay_out(original, f"{tmp_path}/{number}")
        link, outside = Path(workspace, place), tmp_path / f"outside-{number}"
        outside.mkdir()
        link.symlink_to(link.rename(outside / "target"))
        before = contents(str(outside))
        stormscale.prune(workspace, keep=1)
        assert (link.is_symlink(), contents(str(outside))) == (True, before), place


def test_a_users_edits_and_copies_stay(original, workspace):
    (store,) = Path(workspace).glob(f"results/ingest/megi/{OLD}-*/wind.zarr")
    shutil.copytree(store, store.with_name("mine.zarr"))
    shutil.copytree(f"{workspace}/results/train/field", f"{workspace}/results/train/field-backup")
    shutil.copytree(f"{workspace}/releases/old", f"{workspace}/releases/old-backup")
    Path(workspace, "releases/old/field/weights").write_text("tuned by hand")
    theirs = dict(contents(workspace).items() - original.items())
    stormscale.prune(workspace, keep=1)
    assert contents(workspace) == needed(original) | theirs


def test_a_folder_that_only_has_a_workspaces_names_is_refused(place):
    files = {"runs/1.json": b"{}", "current/plot.png": b"", "scratch/wrf/wrfout": b"wind"}
    with pytest.raises(InputError, match="is not a workspace"):
        stormscale.prune(lay_out(files, place))
    assert contents(place) == files


def test_a_release_and_a_store_of_version_1_are_pruned(tmp_path):
    workspace = str(shutil.copytree(VERSION_1, tmp_path / "workspace"))
    results, new = Results(f"{workspace}/results"), Key("ingest", "alder", NEW)
    results.make(
        Key("ingest", "alder", OLD),
        lambda to: shutil.copytree(VERSION_1 / "alder.zarr", to / "wind.zarr") and SIMULATION,
    )
    results.make(new, fill, [])
    publish(workspace, "new")
    RunRecord(pipeline="p", workspace=workspace, outcome="published", results=[asdict(new)]).save()
    stormscale.prune(workspace, keep=1)
    assert storage.list_names(f"{workspace}/releases") == ["new"]
    assert {name[:16] for name in results.names("ingest/alder")} == {NEW}
    assert contents(f"{workspace}/alder.zarr") == contents(f"{VERSION_1}/alder.zarr")


def test_a_storms_only_store_stays_when_its_newer_files_were_bad(original, workspace):
    key = Key("ingest", "cold", OLD)
    Results(f"{workspace}/results").make(key, lambda _: {"problem": "bad values"})
    RunRecord(pipeline="q", workspace=workspace, outcome="unchanged", results=[asdict(key)]).save()
    stormscale.prune(workspace)
    assert needed(original).items() <= contents(workspace).items()


@pytest.mark.parametrize("other", [{"grid": GRID | {"dx": 3 * GRID["dx"]}}, {"physics": {"MP_PHYSICS": 8}}])
def test_a_store_of_another_simulation_of_the_storm_replaces_nothing(workspace, other):
    key = Key("ingest", "cold", OLD)
    Results(f"{workspace}/results").make(key, lambda folder: fill(folder, []) | other)
    RunRecord(pipeline="p", workspace=workspace, outcome="unchanged", results=[asdict(key)]).save()
    before = contents(f"{workspace}/results/ingest/cold")
    stormscale.prune(workspace)
    assert contents(f"{workspace}/results/ingest/cold") == before


def test_only_the_newest_run_records_are_kept(workspace, monkeypatch):
    newest = read_runs(workspace)[-1]
    monkeypatch.setattr(pruning, "RUNS_KEPT", 1)
    stormscale.prune(workspace)
    assert read_runs(workspace) == [newest]


def test_pruning_waits_for_a_live_run_and_keeps_a_dead_runs_work(original, workspace, monkeypatch):
    RunRecord(pipeline="p", workspace=workspace).save()
    with pytest.raises(BusyError):
        stormscale.prune(workspace)
    monkeypatch.setattr("stormscale.workspace.runs.DEAD_AFTER", timedelta(0))
    assert stormscale.prune(workspace).empty
    assert original.items() <= contents(workspace).items()


def test_a_run_that_begins_meanwhile_loses_no_file_and_pruning_is_finished_later(original, workspace):
    held = Results(f"{workspace}/results").find(Key("train", "field", OLD))
    run, remove = RunRecord(pipeline="q", workspace=workspace), storage.remove_files
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(storage, "remove_files", lambda *arguments: (run.save(), remove(*arguments)))
        with pytest.raises(BusyError):
            stormscale.prune(workspace, keep=1)
    assert held.read_bytes("tables/x.parquet") == b"ours"
    Path(workspace, f"runs/{run.id}.json").unlink()
    stormscale.prune(workspace, keep=1)
    assert contents(workspace) == needed(original)


def test_a_result_that_is_used_again_after_pruning_was_killed_stays(workspace):
    results, key = Results(f"{workspace}/results"), Key("train", "field", OLD)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(storage, "remove_files", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            stormscale.prune(workspace)
    RunRecord(pipeline="q", workspace=workspace, outcome="unchanged", results=[asdict(key)]).save()
    stormscale.prune(workspace)
    assert results.find(key).read_bytes("tables/x.parquet") == b"ours"


def test_a_users_own_report_is_never_the_place_for_ours(place):
    ours = b'<html><head><meta name="generator" content="stormscale">'
    assert report_url(place) == report_url(lay_out({"report.html": ours}, place)) == f"{place}/report.html"
    assert report_url(lay_out({"report.html": b"<h1>My thesis"}, place)) == f"{place}/stormscale-report.html"
    with pytest.raises(InputError, match="Move one"):
        report_url(lay_out({"stormscale-report.html": b"<h1>Mine too"}, place))
