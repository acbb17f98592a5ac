import errno
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import fsspec.config
import pytest

from stormscale import storage
from stormscale.errors import InputError
from tests.flaky_s3 import flaky_s3
from tests.nodes import free_port


def test_a_source_may_be_a_file_a_folder_or_a_glob(place):
    for name in "a/x.csv", "a/deep/y.csv", "a/.hidden", "a/.snapshot/old.csv", "ab/z.txt":
        storage.write_bytes(f"{place}/{name}", b"123")

    def names(source):
        return [file.url.removeprefix(f"{place}/") for file in storage.list_files([f"{place}/{source}"])]

    assert names("a/x.csv") == ["a/x.csv"]
    assert names("a") == names("**/*.csv") == ["a/deep/y.csv", "a/x.csv"]
    assert names("a*") == ["a/deep/y.csv", "a/x.csv", "ab/z.txt"]
    assert names("a/.snapshot") == names("*/.snap*/*") == ["a/.snapshot/old.csv"]
    assert names("a/.hidden") == ["a/.hidden"]
    with pytest.raises(InputError, match="no such file"):
        names("b*")


def test_a_name_with_brackets_is_that_file_or_folder(place):
    for name in "run [1]/mast [2].csv", "run 1/mast 2.csv":
        storage.write_bytes(f"{place}/{name}", b"")
    for source in "run [1]", "run [1]/mast [2].csv":
        assert [file.url for file in storage.list_files([f"{place}/{source}"])] == [
            f"{place}/run [1]/mast [2].csv"
        ]
    assert [file.url for file in storage.list_files([f"{place}/run [0-9]"])] == [f"{place}/run 1/mast 2.csv"]


def test_the_empty_key_that_marks_a_folder_is_not_in_that_folder(bucket):
    for key in "releases/", "releases/a/file":
        storage.filesystem(bucket).call_s3("put_object", Bucket=bucket.removeprefix("s3://"), Key=key)
    assert storage.list_names(f"{bucket}/releases") == ["a"]


def test_a_file_replaced_by_one_of_the_same_size_gets_a_new_stamp(place):
    stamps = []
    for content in b"old", b"new":
        storage.write_bytes(f"{place}/file", content)
        stamps.append(storage.list_files([place])[0].stamp)
    assert stamps[0] != stamps[1]


def test_only_the_first_create_counts(place):
    assert [storage.create_bytes(f"{place}/file", content) for content in (b"1", b"2")] == [True, False]
    assert storage.read_bytes(f"{place}/file") == b"1"


@pytest.mark.parametrize("hard_links", [True, False])
def test_a_local_race_to_create_has_one_winner(tmp_path, monkeypatch, hard_links):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    with ThreadPoolExecutor(8) as pool:
        for race in range(20):
            url = f"{tmp_path}/{race}"
            wins = list(pool.map(storage.create_bytes, [url] * 8, [bytes([n]) for n in range(8)]))
            assert [bytes([n]) for n, won in enumerate(wins) if won] == [storage.read_bytes(url)]
    assert not list(tmp_path.glob(".*.part"))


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


@pytest.fixture
def through(s3_server, monkeypatch):
    """Sends storage's requests through a proxy that misbehaves, and gives up at the first failure."""

    @contextmanager
    def proxy(fault_for):
        with flaky_s3(s3_server, fault_for) as (address, counts):
            monkeypatch.setitem(storage.S3_OPTIONS, "endpoint_url", address)
            yield counts

    monkeypatch.setitem(storage.S3_OPTIONS, "config_kwargs", {"retries": {"total_max_attempts": 1}})
    return proxy


def test_a_create_that_meets_a_write_under_way_is_tried_again(bucket, through):
    faults = iter(["conflict", "conflict"])
    with through(lambda request: next(faults, None) if request.command == "PUT" else None) as counts:
        assert storage.create_bytes(f"{bucket}/pointer", b"ours")
        assert (counts["conflict"], storage.read_bytes(f"{bucket}/pointer")) == (2, b"ours")


def test_a_policy_that_allows_listing_only_inside_a_folder_is_enough(bucket, through):
    def policy(request):
        prefix = parse_qs(urlsplit(request.path).query).get("prefix", ["wrf/"])[0]
        return None if prefix.startswith("wrf/") else "denied"

    storage.write_bytes(f"{bucket}/wrf/a", b"")
    with through(policy):
        assert len(storage.list_files([f"{bucket}/wrf", f"{bucket}/wrf/*"])) == 1


def test_a_server_that_fails_or_is_absent_is_an_error_worth_a_retry(bucket, through, monkeypatch):
    with through(lambda _: "broken"), pytest.raises(ConnectionError, match="S3 is out of reach"):
        storage.write_bytes(f"{bucket}/a", b"")
    monkeypatch.setitem(storage.S3_OPTIONS, "endpoint_url", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(ConnectionError, match="AWS_ENDPOINT_URL"):
        storage.read_bytes(f"{bucket}/a")


@pytest.mark.parametrize(
    ("variable", "header", "expected"),
    [
        ("FSSPEC_S3_ANON", "Authorization", None),
        ("FSSPEC_S3_REQUESTER_PAYS", "x-amz-request-payer", "requester"),
    ],
)
def test_public_buckets_are_asked_as_the_manual_says(
    bucket, through, monkeypatch, variable, header, expected
):
    storage.filesystem(bucket).pipe_file(f"{bucket}/wrf/a", b"wind", ACL="public-read")
    settings, seen = {}, set()
    fsspec.config.set_conf_env(settings, {variable: "true"})
    monkeypatch.setitem(fsspec.config.conf, "s3", settings["s3"])
    with through(lambda request: seen.add(request.headers[header])):
        assert storage.read_all([file.url for file in storage.list_files([f"{bucket}/wrf"])]) == [b"wind"]
    assert seen == {expected}
