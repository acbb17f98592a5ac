from dataclasses import asdict
from datetime import timedelta

import pytest

import stormscale
from stormscale import storage
from stormscale.errors import BusyError, DamagedError, InputError
from stormscale.workspace import pruning
from stormscale.workspace.folders import Folder
from stormscale.workspace.history import Pointer
from stormscale.workspace.releases import Releases
from stormscale.workspace.results import Key, Results
from stormscale.workspace.runs import RunRecord


def decide(workspace, release, action="published", anchor=None):
    releases, source = Releases(workspace), Folder(f"{workspace}/source")
    source.write_bytes("weights", release.encode())
    releases.write(release, {"field": source}, {})
    history = releases.history()
    current = release if action == "published" else history.current
    assert history.append(
        Pointer(action=action, release=release, reason="", current=current, anchor=anchor or current)
    )


def statuses(workspace):
    return dict(stormscale.releases(workspace)[["release", "status"]].to_numpy())


def test_rollback_walks_back_through_published_releases_only(place):
    for release, action in ("a", "published"), ("b", "published"), ("c", "rejected"), ("d", "published"):
        decide(place, release, action)
    assert [stormscale.rollback(place)["release"] for _ in range(2)] == ["b", "a"]
    assert statuses(place) == {"a": "current", "b": "rolled back", "c": "rejected", "d": "rolled back"}
    assert Releases(place).open().part("field").read_bytes("weights") == b"a"
    with pytest.raises(InputError, match="no earlier release"):
        stormscale.rollback(place)


def test_a_damaged_or_unknown_release_is_never_made_current(tmp_path):
    decide(str(tmp_path), "first")
    decide(str(tmp_path), "second")
    (tmp_path / "releases/first/field/weights").write_bytes(b"junk!")
    with pytest.raises(DamagedError, match="weights"):
        stormscale.rollback(tmp_path)
    with pytest.raises(InputError, match="Did you mean second"):
        stormscale.rollback(tmp_path, "../second")
    assert statuses(tmp_path)["second"] == "current"


def test_of_two_writers_who_read_the_same_history_one_wins(place):
    history = Releases(place).history()
    pointers = [Pointer(action="published", release=id, reason="", current=id, anchor=id) for id in "ab"]
    assert [history.append(pointer) for pointer in pointers] == [True, False]
    assert Releases(place).history().current == "a"


def test_pruning_keeps_the_current_release_the_anchor_and_what_a_reader_may_hold(place, monkeypatch):
    for release in "abcd":
        decide(place, release, anchor="a")
    decide(place, "e", "rejected", anchor="a")
    assert stormscale.prune(place, keep=1).empty
    monkeypatch.setattr(pruning, "READING_TIME", timedelta(0))
    stormscale.prune(place, keep=1)
    assert Releases(place).ids() == ["a", "d", "e"]


@pytest.fixture
def used(tmp_path):
    """A workspace whose last run used the new results, one of which keeps a trial."""
    results, keys = Results(f"{tmp_path}/results"), {}
    for label in (
        "train/trial/1",
        "train/field/old",
        "train/field/new",
        "ingest/cold/1",
        "ingest/megi/old",
        "ingest/megi/new",
    ):
        keys[label] = Key(*label.split("/"))
        keeps = [keys["train/trial/1"]] if label == "train/field/new" else []
        results.make(
            keys[label], lambda folder, keeps=keeps: folder.write_bytes("x", b"") or {"keeps": keeps}
        )
    needed = [asdict(key) for label, key in keys.items() if label.endswith("new")]
    RunRecord(pipeline="p", workspace=str(tmp_path), outcome="published", results=needed).save()
    return lambda: {
        label for label, key in keys.items() if (found := results.find(key)) and storage.exists(found / "x")
    }


def test_pruning_drops_outdated_results_but_no_storms_only_store(tmp_path, used):
    assert len(stormscale.prune(tmp_path, dry_run=True)) == 2
    assert len(used()) == 6
    stormscale.prune(tmp_path)
    assert used() == {"train/trial/1", "train/field/new", "ingest/cold/1", "ingest/megi/new"}


def test_pruning_waits_for_a_live_run_and_keeps_a_dead_runs_work(tmp_path, used, monkeypatch):
    RunRecord(pipeline="p", workspace=str(tmp_path)).save()
    with pytest.raises(BusyError):
        stormscale.prune(tmp_path)
    monkeypatch.setattr("stormscale.workspace.runs.DEAD_AFTER", timedelta(0))
    assert stormscale.prune(tmp_path).empty
    assert len(used()) == 6


def test_a_run_that_begins_during_pruning_loses_no_file(tmp_path, used, monkeypatch):
    held = Results(f"{tmp_path}/results").find(Key("train", "field", "old"))
    remove = storage.remove
    monkeypatch.setattr(
        storage, "remove", lambda url: (RunRecord(pipeline="q", workspace=str(tmp_path)).save(), remove(url))
    )
    with pytest.raises(BusyError):
        stormscale.prune(tmp_path)
    assert held.read_bytes("x") == b""
