"""The output folder of `benchmark`. A file there is replaced only if its digest shows that we wrote it."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from stormscale import storage
from stormscale.errors import DamagedError, InputError, listing
from stormscale.stages.benchmark.tables import COLUMNS, read_parts
from stormscale.stages.report import benchmark_page
from stormscale.workspace.exports import to_csv
from stormscale.workspace.results import Key, Result, Results

KEPT = ".results"
PAGE = "report.html"
FILES = (*(f"{name}.csv" for name in COLUMNS), PAGE)


def replaceable_files(folder: str) -> list[str]:
    """The files that an export would replace. Refuses the folder if any of them is not our own work."""
    storage.check_access(folder)
    if (filesystem := storage.filesystem(folder)).isfile(folder):
        raise InputError(f"{folder} is a file. The output is a folder.")
    urls = [url for name in FILES if filesystem.exists(url := f"{folder}/{name}")]
    if foreign := [url for url in urls if not (filesystem.isfile(url) and _is_ours(url))]:
        raise InputError(
            f"{listing(foreign, 3)} would be written over. It is not as stormscale wrote it. "
            "Move it, or choose another output folder."
        )
    return urls


def export(result: Result, folder: str) -> None:
    """Write all files aside. Then note each one's digest, and put it in place."""
    results, remote = Results(f"{folder}/{KEPT}"), storage.is_remote(folder)
    with TemporaryDirectory(dir=None if remote else results.url) as aside:
        for name in FILES:
            with (path := Path(aside, name)).open("wb") as file:
                file.writelines([benchmark_page(result)] if name == PAGE else _csv(result, path.stem))
        # A long run leaves time to add a file. A page with no receipt may have been edited, so it is copied.
        if (page := f"{folder}/{PAGE}") in replaceable_files(folder) and not results.find(_receipt(page)):
            storage.write_bytes(f"{results.url}/earlier-{PAGE}", storage.read_bytes(page))
        put = storage.filesystem(folder).put_file if remote else lambda path, url: Path(path).replace(url)
        for name in FILES:
            results.make(_receipt(f"{aside}/{name}"), lambda folder: None)
            put(f"{aside}/{name}", f"{folder}/{name}")


def _csv(result: Result, name: str) -> Iterator[bytes]:
    for index, part in enumerate(read_parts(result, name)):
        yield to_csv(part).encode().split(b"\n", min(index, 1))[-1]  # Only the first part keeps its header.


def _receipt(url: str) -> Key:
    with storage.filesystem(url).open(url) as file:
        return Key("exported", url.rpartition("/")[2], hashlib.file_digest(file, "sha256").hexdigest())


def _is_ours(url: str) -> bool:
    results = Results(f"{url.rpartition('/')[0]}/{KEPT}")
    if results.find(receipt := _receipt(url)):
        return True
    # Version 0.1 kept no receipts. Its tables can be written again to compare, and its page is signed.
    for marker in storage.list_names(f"{results.url}/benchmark/all-records"):
        with suppress(DamagedError):
            result = results.find(Key("benchmark", "all-records", marker.removesuffix(".json")))
            if result and "forecasts.parquet" in result:
                content = storage.read_bytes(url)
                if receipt.name == PAGE:
                    return b"Made by stormscale" in content and not results.names(f"exported/{PAGE}")
                if content == b"".join(_csv(result, Path(url).stem)):
                    return True
    return False
