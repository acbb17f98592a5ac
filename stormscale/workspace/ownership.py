"""Which files stormscale can prove that it wrote. A user's files may lie anywhere among them."""

import hashlib
import itertools
import math
import re
from collections.abc import Collection, Mapping
from typing import Any

import zarr

from stormscale import storage
from stormscale.errors import DamagedError, InputError
from stormscale.workspace.versions import parse_stamped

# Chunks have no digests, so a store is known by its name in the result, its stamp and its list of arrays.
STORES = ("wind.zarr",)

_DATE = r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d"
_EXPERIMENT_FILE = re.compile(
    rf"(tuner|trainable|(searcher-state|callback-states)-{_DATE})\.pkl|\.validate_storage_marker"
    rf"|(experiment_state|basic-variant-state|search_gen_state)-{_DATE}\.json"
)
_TRIAL_FILE = re.compile(
    r"params\.(json|pkl)|progress\.csv|result\.json|error\.(txt|pkl)|events\.out\.tfevents\.\d+\.[\w.-]+"
    r"|checkpoint_\d{6}/training\.pt"
)

# The head of a page of ours. Those of version 1 name no generator.
_PAGE = re.compile(
    rb'<meta name="generator" content="stormscale'
    rb'|<title>Typhoon wind report</title>\n<link rel="icon" href="data:,">'
)


def report_url(folder: str) -> str:
    """Where a page may be written: as report.html, or beside it if that is a user's own."""
    for url in f"{folder}/report.html", f"{folder}/stormscale-report.html":
        if not storage.exists(url) or _PAGE.search(storage.read_bytes(url, 0, 2000)):
            return url
    raise InputError(f"{url} is not stormscale's, and neither is report.html beside it. Move one of them.")


def read_record(url: str, kind: str) -> dict[str, Any]:
    """The fields of a stamped file, and none if it is anything else."""
    try:
        return parse_stamped(storage.read_bytes(url), kind, url)
    except FileNotFoundError, DamagedError, InputError:
        return {}


def recorded_files(folder: str, present: Collection[str], digests: Mapping[str, str]) -> list[str]:
    """Of the URLs present in a result or release, those that still have their digests, and its stores'."""
    expected = {url: digest for name, digest in digests.items() if (url := f"{folder}/{name}") in present}
    found = storage.for_each(file_digest, list(expected))
    files = [url for url, digest in zip(expected, found, strict=True) if digest == expected[url]]
    for store in (f"{folder}/{name}" for name in STORES if f"{folder}/{name}/zarr.json" in present):
        files += [url for key in _store_keys(store) if (url := f"{store}/{key}") in present]
    return list(dict.fromkeys(files))


def file_digest(url: str) -> str:
    with storage.filesystem(url).open(url) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _store_keys(url: str) -> list[str]:
    options = storage.S3_OPTIONS if storage.is_remote(url) else None
    try:
        store = zarr.open_consolidated(url, mode="r", storage_options=options)
        arrays = dict(store.arrays())
    except ValueError, TypeError, KeyError:
        return []
    if "stormscale_format" not in store.attrs:
        return []
    keys = []
    for name, array in arrays.items():
        sizes = zip(array.shape, array.shards or array.chunks, strict=True)
        indices = itertools.product(*(range(math.ceil(whole / part)) for whole, part in sizes))
        keys += [f"{name}/{key}" for key in (*map(array.metadata.encode_chunk_key, indices), "zarr.json")]
    return [*keys, "zarr.json"]


def tune_files(folder: str, present: Collection[str]) -> list[str]:
    """Of the URLs present in an experiment's folder, those that Ray Tune writes, by their names."""

    def is_tunes(url: str) -> bool:
        first, _, rest = url.removeprefix(f"{folder}/").partition("/")
        if not rest:
            return bool(_EXPERIMENT_FILE.fullmatch(first))
        return f"{folder}/{first}/params.pkl" in present and bool(_TRIAL_FILE.fullmatch(rest))

    return list(filter(is_tunes, present))
