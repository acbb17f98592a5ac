import errno
import json

import numpy as np
import pytest

from stormscale import storage
from stormscale.errors import DamagedError, InputError
from stormscale.workspace.results import Key, Results, fingerprint

KEY = Key("train", "field", "0123")


def build(folder, value):
    folder.write_json("value.json", value)
    return {"value": value}


def test_a_result_is_built_once(place):
    results = Results(place)
    assert [results.make(KEY, build, value).read_json("value.json") for value in (1, 2)] == [1, 1]


def test_the_loser_of_a_race_takes_the_winners_result_and_leaves_nothing(place):
    results = Results(place)

    def overtaken(folder):
        results.make(KEY, build, "winner")
        return build(folder, "loser")

    assert results.make(KEY, overtaken).read_json("value.json") == "winner"
    assert len(storage.list_files([place])) == 2


def test_a_full_disk_leaves_no_result_and_frees_its_space(tmp_path):
    def filling(folder):
        build(folder, 1)
        raise OSError(errno.ENOSPC, "No space left on device")

    results = Results(str(tmp_path))
    with pytest.raises(OSError, match="No space"):
        results.make(KEY, filling)
    assert storage.list_files([tmp_path], required=False) == []


@pytest.mark.parametrize("harm", [storage.remove, lambda url: storage.write_bytes(url, b"2")])
def test_damage_is_noticed_and_traced_to_its_result(tmp_path, harm):
    results = Results(str(tmp_path))
    result = results.make(KEY, build, 1)
    harm(result / "value.json")
    with pytest.raises(DamagedError) as caught:
        result.read_json("value.json")
    assert results.holding(caught.value.url) == KEY


def test_a_result_of_a_later_format_asks_for_an_upgrade(tmp_path):
    Results(str(tmp_path)).make(KEY, build, 1)
    marker = tmp_path / "train/field/0123.json"
    marker.write_text(json.dumps(json.loads(marker.read_text()) | {"stormscale_format_version": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        Results(str(tmp_path)).find(KEY)


def test_a_transposed_array_comes_back_as_it_was(tmp_path):
    array = np.arange(6.0).reshape(2, 3).T
    result = Results(str(tmp_path)).make(KEY, lambda folder: folder.write_arrays("a", {"a": array}))
    assert result.read_arrays("a")["a"].tolist() == [[0, 3], [1, 4], [2, 5]]


def test_a_fingerprint_follows_values_and_not_the_order_of_keys():
    assert fingerprint({"a": 1, "b": 2}) == fingerprint({"b": 2, "a": 1}) != fingerprint({"a": 2, "b": 1})
