"""Files on a local disk or on S3, addressed alike: a URL is an absolute path or starts with s3://."""

import glob
import os
import shutil
import uuid
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from stormscale.errors import InputError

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


def check_access(url: str) -> None:
    """Refuse wrong keys and a missing bucket at once, where S3 would show them as an empty folder."""
    if not is_remote(url):
        return
    from botocore.exceptions import NoCredentialsError, ParamValidationError, PartialCredentialsError

    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    try:
        filesystem(url).call_s3("list_objects_v2", Bucket=bucket, Prefix=prefix, MaxKeys=1)
    except FileNotFoundError, ParamValidationError:
        raise InputError(
            f"{url}: there is no bucket {bucket!r}. Check its name and AWS_ENDPOINT_URL."
        ) from None
    except (PermissionError, NoCredentialsError, PartialCredentialsError) as error:
        raise InputError(
            f"{url}: no access ({error}). Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
            "or the role's permissions on the bucket."
        ) from None


def list_files(sources: Iterable[Location], *, required: bool = True) -> list[File]:
    """The files that are named, lie below a named folder or match a glob, sorted by URL.

    Hidden files count only when named. A source with no file is an error if `required`.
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
    entries = fs.glob(url, detail=True) if glob.has_magic(url) else fs.find(url, detail=True)
    for folder in [name for name, entry in entries.items() if entry["type"] == "directory"]:
        entries |= fs.find(folder, detail=True)
    return [
        File(f"s3://{name}", entry["size"], entry["ETag"].strip('"'), entry["LastModified"].timestamp())
        for name, entry in entries.items()
        if entry["type"] == "file" and not name.endswith("/") and not name.rpartition("/")[2].startswith(".")
    ]


def list_names(url: str) -> list[str]:
    """The names directly in a folder, sorted; none if it does not exist."""
    try:
        paths = filesystem(url).ls(url, detail=False) if is_remote(url) else os.listdir(url)  # noqa: PTH208
    except FileNotFoundError, NotADirectoryError:
        return []
    names = (path.rstrip("/").rpartition("/")[2] for path in paths)
    return sorted(name for name in names if not name.startswith("."))


def exists(url: str) -> bool:
    return bool(filesystem(url).exists(url)) if is_remote(url) else Path(url).exists()


def read_all(urls: Sequence[str]) -> list[bytes | None]:
    """Many small files at once, with None for each that is missing."""

    def read(url: str) -> bytes | None:
        try:
            return read_bytes(url)
        except FileNotFoundError:
            return None

    if not any(map(is_remote, urls)):
        return [read(url) for url in urls]
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(read, urls))


def read_bytes(url: str, start: int | None = None, end: int | None = None) -> bytes:
    """A whole file, or the bytes that a slice `[start:end]` of it would hold."""
    if is_remote(url) or (start, end) != (None, None):
        return bytes(filesystem(url).cat_file(url, start=start, end=end))
    return Path(url).read_bytes()


def write_bytes(url: str, content: bytes) -> None:
    """Write or replace a file, such that a reader finds all of it or what was there before."""
    if is_remote(url):
        filesystem(url).pipe_file(url, content)
    else:
        _write_beside(url, content).replace(url)


def create_bytes(url: str, content: bytes) -> bool:
    """Write a file only if there is none, and say whether this call did. A race has one winner."""
    if is_remote(url):
        try:
            filesystem(url).pipe_file(url, content, mode="create")
        except OSError:
            # Servers refuse with different errors, and a retried write may have lost to its own first try.
            if not exists(url):
                raise
            return read_bytes(url) == content
        return True
    draft = _write_beside(url, content)
    try:
        os.link(draft, url)
    except FileExistsError:
        return False
    finally:
        draft.unlink()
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


def remove(url: str) -> None:
    """Delete a file or a whole folder, if it is there. The URL is never read as a glob."""
    with suppress(FileNotFoundError):
        if is_remote(url):
            fs = filesystem(url)
            for key in fs.find(url):
                fs.rm_file(key)
        elif Path(url).is_dir():
            shutil.rmtree(url)
        else:
            Path(url).unlink()
