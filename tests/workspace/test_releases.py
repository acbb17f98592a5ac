from datetime import timedelta

import pytest

import stormscale
from stormscale.errors import DamagedError, InputError
from stormscale.workspace import pruning
from stormscale.workspace.folders import Folder
from stormscale.workspace.history import Pointer
from stormscale.workspace.releases import Releases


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


def test_rollback_undoes_the_choice_of_a_rejected_candidate(tmp_path):
    for release, action in ("a", "published"), ("b", "published"), ("c", "rejected"):
        decide(str(tmp_path), release, action)
    stormscale.rollback(tmp_path, "c")
    assert [stormscale.rollback(tmp_path)["release"] for _ in range(2)] == ["b", "a"]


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
