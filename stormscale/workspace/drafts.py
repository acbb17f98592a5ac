"""Putting a store where a user asks for it: whole or not at all, and never over something else."""

import itertools
import os
import re
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from stormscale import storage
from stormscale.errors import InputError

_STORE_ENTRY = re.compile(r"([^/]+/)?(zarr\.json|c(\.\d+)*|\.DS_Store)")


def check_vacant(url: str, *, overwrite: bool) -> None:
    """Refuse a place where something lies, unless it is a store, whole or not, and `overwrite` is set."""
    if storage.is_remote(url) and url.count("/") < 3:
        raise InputError(f"{url} is a whole bucket. Name a store in it, such as {url}/wind.zarr.")
    occupied = False
    for name in _contents(url):
        occupied = True
        if not _STORE_ENTRY.fullmatch(name):
            raise InputError(
                f"{url} exists and is not a store of ours, so it is left alone. Choose another name."
            )
    if occupied and not overwrite:
        raise InputError(f"{url} exists. Choose another name, or replace it with --overwrite.")


def _contents(url: str) -> Iterator[str]:
    """The files at or below `url`, relative to it."""
    if storage.is_remote(url):
        return (f"s3://{key}".removeprefix(f"{url}/") for key in storage.filesystem(url).find(url))
    paths = itertools.chain([Path(url)], Path(url).rglob("*"))
    return (path.relative_to(url).as_posix() for path in paths if path.is_file())


@contextmanager
def drafting(url: str, *, overwrite: bool) -> Iterator[str]:
    """Yield a hidden place beside `url` to write a store in, and move it there once it is whole."""
    check_vacant(url, overwrite=overwrite)
    url = url if storage.is_remote(url) else os.path.realpath(url)
    folder, _, name = url.rpartition("/")
    draft = f"{folder}/.{name}.{uuid.uuid4().hex[:8]}.part"
    try:
        yield draft
        check_vacant(url, overwrite=overwrite)
        storage.remove(f"{url}/zarr.json")
        storage.remove(url)
        _move(draft, url)
    finally:
        storage.remove(draft)


def _move(draft: str, url: str) -> None:
    if not storage.is_remote(url):
        Path(draft).rename(url)
        return
    fs = storage.filesystem(url)
    with ThreadPoolExecutor(16) as pool:
        for batch in set(_contents(draft)) - {"zarr.json"}, ["zarr.json"]:
            list(pool.map(lambda key: fs.cp_file(f"{draft}/{key}", f"{url}/{key}"), batch))
