"""Putting a store where a user asks for it: whole or not at all, and never over something else."""

import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stormscale import storage
from stormscale.errors import InputError
from stormscale.workspace.stores import METADATA

_STORE_ENTRY = re.compile(r"(?:([^/]+)/)?(zarr\.json|c(?:\.\d+)*|\.DS_Store)")


def check_vacant(url: str, *, overwrite: bool) -> None:
    """Refuse a place where something lies, unless all of it belongs to a store and `overwrite` is set."""
    if storage.is_remote(url) and url.count("/") < 3:
        raise InputError(f"{url} is a whole bucket. Name a store in it, such as {url}/wind.zarr.")
    nodes: dict[str, dict[str, Any]] = {}
    for name in _contents(url):
        if not _is_stores_own(url, name, nodes):
            raise InputError(
                f"{url} exists and is not a store of ours, so it is left alone. Choose another name."
            )
    if nodes and not overwrite:
        raise InputError(f"{url} exists. Choose another name, or replace it with --overwrite.")


def _is_stores_own(url: str, name: str, nodes: dict[str, dict[str, Any]]) -> bool:
    """Whether the metadata beside a file accounts for it. `nodes` keeps that metadata, by folder."""
    if not (match := _STORE_ENTRY.fullmatch(name)):
        return False
    folder, file = match.groups("")
    try:
        if folder not in nodes:
            nodes[folder] = json.loads(storage.read_bytes("/".join(filter(None, [url, folder, METADATA]))))
        node = nodes[folder]
        if not folder:
            return not file.startswith("c") and isinstance(node["attributes"], dict)
        sizes = zip(node["shape"], node["chunk_grid"]["configuration"]["chunk_shape"], strict=True)
        if not file.startswith("c"):
            return bool(node["node_type"] == "array")
        return all(int(at) * step < size for at, (size, step) in zip(file.split(".")[1:], sizes, strict=True))
    except FileNotFoundError, ValueError, LookupError, TypeError:
        return False


def _contents(url: str) -> Iterator[str]:
    """The files and links at or below `url`, relative to it."""
    if storage.is_remote(url):
        yield from (f"s3://{key}".removeprefix(f"{url}/") for key in storage.filesystem(url).find(url))
    elif Path(url).is_file():
        yield "."
    else:
        for folder, _, names in Path(url).walk():
            yield from ((folder / name).relative_to(url).as_posix() for name in names)


@contextmanager
def staging(url: str, *, overwrite: bool) -> Iterator[str]:
    """Yield a hidden place beside `url` to write a store in, and move it there once it is whole."""
    check_vacant(url, overwrite=overwrite)
    url = url if storage.is_remote(url) else os.path.realpath(url)
    folder, _, name = url.rpartition("/")
    temporary = f"{folder}/.{name}.{uuid.uuid4().hex[:8]}.part"
    try:
        yield temporary
        check_vacant(url, overwrite=overwrite)
        _move(temporary, url)
    finally:
        storage.remove(temporary)


def _move(temporary: str, url: str) -> None:
    """S3 has no rename. There, in this order, a half-moved store does not open, and can be replaced."""
    if not storage.is_remote(url):
        if Path(url).exists():
            Path(url).rename(old := f"{temporary}.old")
            storage.remove(old)
        Path(temporary).rename(url)
        return
    for batch in reversed(_by_depth(url)):
        storage.remove_files(batch)
    for batch in _by_depth(temporary):
        storage.for_each(
            lambda file: storage.filesystem(url).cp_file(file, url + file.removeprefix(temporary)), batch
        )


def _by_depth(url: str) -> list[list[str]]:
    """The arrays' metadata, their chunks, and the group's metadata."""
    names = set(_contents(url))
    arrays = {name for name in names if name.endswith(f"/{METADATA}")}
    return [
        [f"{url}/{name}" for name in batch]
        for batch in (arrays, names - arrays - {METADATA}, names & {METADATA})
    ]
