"""Files on a local disk or on S3, addressed alike: a URL is an absolute path or starts with s3://."""

import glob
import os
import re
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from stormscale.errors import InputError, plain_s3_errors

Location = str | os.PathLike[str]

S3_OPTIONS: dict[str, Any] = {
    "use_listings_cache": False,  # It would hide other writers.
    "max_concurrency": 1,  # Or each read would first ask for the file's size.
    "config_kwargs": {
        "connect_timeout": 5,
        "max_pool_connections": 32,
        "retries": {"mode": "standard", "max_attempts": 5},
    },
}
CONFLICT_PAUSES = 0.1, 0.2, 0.4, 0.8, 1.6  # Seconds.


class File(NamedTuple):
    """A listed file. `stamp` changes whenever the file is replaced; `modified` is in Unix seconds."""

    url: str
    size: int
    stamp: str
    modified: float


def is_remote(url: str) -> bool:
    return url.startswith("s3://")


def to_url(location: Location) -> str:
    """What a user typed, as a URL that means the same in any process."""
    text = os.fspath(location)
    if is_remote(text):
        return text.rstrip("/")
    if "://" in text:
        raise InputError(f"{text}: only local paths and s3:// are supported.")
    return os.path.abspath(Path(text).expanduser())  # noqa: PTH100 (resolving links would rename folders)


def filesystem(url: str) -> Any:
    """The fsspec filesystem that holds `url`. Its methods take the URL as it is."""
    import fsspec

    return fsspec.filesystem("s3", **S3_OPTIONS) if is_remote(url) else fsspec.filesystem("file")


@plain_s3_errors()
def check_access(url: str) -> None:
    """Refuse wrong keys and a missing bucket at once, where S3 would show them as an empty folder."""
    if not is_remote(url):
        return
    from botocore.exceptions import NoCredentialsError, ParamValidationError, PartialCredentialsError

    # A policy that allows listing `folder/*` refuses the prefix `folder`.
    bucket, _, prefix = f"{url}/".removeprefix("s3://").partition("/")
    try:
        filesystem(url).call_s3("list_objects_v2", Bucket=bucket, Prefix=prefix, MaxKeys=1)
    except FileNotFoundError, ParamValidationError:
        raise InputError(
            f"{url}: there is no bucket {bucket!r}. Check its name and AWS_ENDPOINT_URL."
        ) from None
    except (PermissionError, NoCredentialsError, PartialCredentialsError) as error:
        raise InputError(
            f"{url}: no access ({error}). Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the role's "
            "permissions on the bucket. A public bucket may need FSSPEC_S3_ANON=true or "
            "FSSPEC_S3_REQUESTER_PAYS=true."
        ) from None


@plain_s3_errors()
def list_files(sources: Iterable[Location], *, required: bool = True) -> list[File]:
    """The files that are named, lie below a named folder or match a glob, sorted by URL.

    Hidden files and folders count only when named. A source with no file is an error if `required`.
    """
    found: dict[str, File] = {}
    for source in sources:
        url = to_url(source)
        files = _list_remote(url) if is_remote(url) else _list_local(url)
        if required and not files:
            raise InputError(f"{os.fspath(source)}: no such file, and no file lies below it or matches it.")
        found |= {file.url: file for file in files}
    return sorted(found.values())


def _list_local(url: str) -> list[File]:
    files = []
    for match in [url] if Path(url).exists() else glob.glob(url, recursive=True):  # noqa: PTH207
        below = glob.glob(f"{glob.escape(match)}/**", recursive=True) if os.path.isdir(match) else [match]  # noqa: PTH112, PTH207
        for path in filter(os.path.isfile, below):
            status = os.stat(path)  # noqa: PTH116
            files.append(File(path, status.st_size, str(status.st_mtime_ns), status.st_mtime))
    return files


def _list_remote(url: str) -> list[File]:
    check_access(url)
    fs = filesystem(url)
    is_glob = glob.has_magic(url) and not ("[" in url and fs.exists(url))
    entries = fs.glob(url, detail=True) if is_glob else fs.find(url, detail=True)
    for folder in [name for name, entry in entries.items() if entry["type"] == "directory"]:
        entries |= fs.find(folder, detail=True)
    pattern = url if is_glob else glob.escape(url)
    visible = re.compile("|".join(glob.translate(pattern + end, recursive=True) for end in ("", "/**")))
    return [
        File(f"s3://{name}", entry["size"], entry["ETag"].strip('"'), entry["LastModified"].timestamp())
        for name, entry in entries.items()
        if entry["type"] == "file" and not name.endswith("/") and visible.match(f"s3://{name}")
    ]


@plain_s3_errors()
def list_tree(url: str) -> dict[str, int]:
    """The size of every file below a folder, hidden or not, by URL. Symbolic links are passed over."""
    if is_remote(url):
        entries = filesystem(url).find(url, detail=True)
        return {f"s3://{name}": entry["size"] for name, entry in entries.items() if not name.endswith("/")}
    folders = [] if Path(url).is_symlink() else Path(url).walk()
    paths = (folder / name for folder, _, names in folders for name in names)
    files = (path for path in paths if path.is_file(follow_symlinks=False))
    return {f"{url}/{path.relative_to(url).as_posix()}": path.stat().st_size for path in files}


@plain_s3_errors()
def list_names(url: str) -> list[str]:
    """The names directly in a folder, sorted; none if it does not exist."""
    try:
        paths = filesystem(url).ls(url, detail=False) if is_remote(url) else os.listdir(url)  # noqa: PTH208
    except FileNotFoundError, NotADirectoryError:
        return []
    names = (path.rpartition("/")[2] for path in paths)
    return sorted(name for name in names if name and not name.startswith("."))


@plain_s3_errors()
def exists(url: str) -> bool:
    return bool(filesystem(url).exists(url)) if is_remote(url) else Path(url).exists()


def read_all(urls: Sequence[str]) -> list[bytes | None]:
    """Many small files at once, with None for each that is missing."""

    def read(url: str) -> bytes | None:
        try:
            return read_bytes(url)
        except FileNotFoundError:
            return None

    return for_each(read, urls)


def for_each[T](function: Callable[[str], T], urls: Sequence[str]) -> list[T]:
    """Call a function on each URL, with many requests under way at once on S3."""
    if not any(map(is_remote, urls)):
        return list(map(function, urls))
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(function, urls))


@plain_s3_errors()
def read_bytes(url: str, start: int | None = None, end: int | None = None) -> bytes:
    """A whole file, or the bytes that a slice `[start:end]` of it would hold."""
    if is_remote(url) or (start, end) != (None, None):
        return bytes(filesystem(url).cat_file(url, start=start, end=end))
    return Path(url).read_bytes()


@plain_s3_errors()
def write_bytes(url: str, content: bytes) -> None:
    """Write or replace a file, such that a reader finds all of it or what was there before."""
    if is_remote(url):
        filesystem(url).pipe_file(url, content)
    else:
        _write_beside(url, content).replace(url)


@plain_s3_errors()
def create_bytes(url: str, content: bytes) -> bool:
    """Write a file only if there is none, and say whether this call did. A race has one winner."""
    return _create_remote(url, content) if is_remote(url) else _create_local(url, content)


def _create_remote(url: str, content: bytes, pauses: Sequence[float] = CONFLICT_PAUSES) -> bool:
    try:
        filesystem(url).pipe_file(url, content, mode="create")
    except OSError as error:
        # Servers refuse with different errors, and a retried write may have lost to its own first try.
        if exists(url):
            return read_bytes(url) == content
        if not pauses or "ConditionalRequestConflict" not in str(error.__cause__):
            raise
        time.sleep(pauses[0])  # Another write of this key is under way, and may yet fail.
        return _create_remote(url, content, pauses[1:])
    return True


def _create_local(url: str, content: bytes) -> bool:
    draft = _write_beside(url, content)
    try:
        os.link(draft, url)
    except FileExistsError:
        return False
    except OSError:  # exFAT and many shares have no hard links.
        from filelock import FileLock

        with FileLock(draft.with_name(".stormscale.lock")):
            if os.path.lexists(url):
                return False
            draft.rename(url)
    finally:
        draft.unlink(missing_ok=True)
    return True


def _write_beside(url: str, content: bytes) -> Path:
    draft = Path(url).with_name(f".{uuid.uuid4().hex}.part")
    draft.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_bytes(content)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    return draft


@plain_s3_errors()
def remove(url: str) -> None:
    """Delete a file, or a whole folder that this very process made. The URL is never read as a glob."""
    if is_remote(url):
        remove_files([f"s3://{key}" for key in filesystem(url).find(url)])
    elif Path(url).is_dir(follow_symlinks=False):
        with suppress(FileNotFoundError):
            shutil.rmtree(url)
    else:
        remove_files([url])


@plain_s3_errors()
def remove_files(urls: Sequence[str], emptied_below: str | None = None) -> None:
    """Delete these files, and the folders below the one given that this leaves empty."""
    for_each(lambda url: filesystem(url).rm_file(url) if is_remote(url) else Path(url).unlink(True), urls)
    if emptied_below and not is_remote(emptied_below):
        folders = {folder for url in urls for folder in Path(url).relative_to(emptied_below).parents[:-1]}
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):
                Path(emptied_below, folder).rmdir()
