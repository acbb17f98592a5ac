from concurrent.futures import ThreadPoolExecutor

import pytest

from stormscale import storage
from stormscale.errors import InputError


def test_a_source_may_be_a_file_a_folder_or_a_glob(place):
    for name in "a/x.csv", "a/deep/y.csv", "a/.hidden", "ab/z.txt":
        storage.write_bytes(f"{place}/{name}", b"123")

    def names(source):
        return [file.url.removeprefix(f"{place}/") for file in storage.list_files([f"{place}/{source}"])]

    assert names("a/x.csv") == ["a/x.csv"]
    assert names("a") == names("**/*.csv") == ["a/deep/y.csv", "a/x.csv"]
    assert names("a*") == ["a/deep/y.csv", "a/x.csv", "ab/z.txt"]
    with pytest.raises(InputError, match="no such file"):
        names("b*")


def test_a_file_replaced_by_one_of_the_same_size_gets_a_new_stamp(place):
    stamps = []
    for content in b"old", b"new":
        storage.write_bytes(f"{place}/file", content)
        stamps.append(storage.list_files([place])[0].stamp)
    assert stamps[0] != stamps[1]


def test_only_the_first_create_counts(place):
    assert [storage.create_bytes(f"{place}/file", content) for content in (b"1", b"2")] == [True, False]
    assert storage.read_bytes(f"{place}/file") == b"1"


def test_a_local_race_to_create_has_one_winner(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        for race in range(50):
            url = f"{tmp_path}/{race}"
            wins = list(pool.map(storage.create_bytes, [url] * 8, [bytes([n]) for n in range(8)]))
            assert [bytes([n]) for n, won in enumerate(wins) if won] == [storage.read_bytes(url)]


def test_removing_a_folder_spares_its_namesakes_and_is_no_glob(place):
    for name in "a[1]/x", "a1/x", "a[1]b/x":
        storage.write_bytes(f"{place}/{name}", b"")
    storage.remove(f"{place}/a[1]")
    assert storage.list_names(place) == ["a1", "a[1]b"]


def test_a_listing_goes_on_past_a_thousand_keys(bucket):
    from moto.s3.models import s3_backends

    backend = s3_backends["123456789012"]["aws"]
    for number in range(1005):
        backend.put_object(bucket.removeprefix("s3://"), f"many/{number}.csv", b"")
    assert (
        len(storage.list_files([f"{bucket}/many/*.csv"])) == len(storage.list_names(f"{bucket}/many")) == 1005
    )


def test_a_missing_bucket_is_named(s3_server):
    with pytest.raises(InputError, match="no bucket 'absent'"):
        storage.list_files(["s3://absent/wrf"], required=False)


def test_other_schemes_are_refused():
    with pytest.raises(InputError, match="only local paths and s3"):
        storage.to_url("ftp://127.0.0.1/file")


def test_a_part_of_a_file_is_read_like_a_slice(place):
    storage.write_bytes(f"{place}/file", b"0123456789")
    assert [storage.read_bytes(f"{place}/file", *part) for part in ((2, 5), (-3, None))] == [b"234", b"789"]
