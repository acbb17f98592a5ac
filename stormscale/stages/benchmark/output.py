"""The output folder of `benchmark`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stormscale import storage
from stormscale.errors import DamagedError
from stormscale.stages.benchmark.tables import COLUMNS, read_parts
from stormscale.stages.report import benchmark_page
from stormscale.workspace.exports import to_csv
from stormscale.workspace.outputs import PAGE, OutputFolder
from stormscale.workspace.results import Key, Result, Results


def output_folder(url: str) -> OutputFolder:
    return OutputFolder(url, (*(f"{name}.csv" for name in COLUMNS), PAGE), _is_of_first_version)


def export(result: Result, folder: OutputFolder) -> None:
    folder.write({f"{name}.csv": _csv(result, name) for name in COLUMNS} | {PAGE: [benchmark_page(result)]})


def _csv(result: Result, name: str) -> Iterator[bytes]:
    for index, part in enumerate(read_parts(result, name)):
        yield to_csv(part).encode().split(b"\n", min(index, 1))[-1]  # Only the first part keeps its header.


def _is_of_first_version(results: Results, url: str) -> bool:
    """Version 0.1 kept no receipts. Its tables can be written again to compare, and its page is signed."""
    for marker in storage.list_names(f"{results.url}/benchmark/all-records"):
        with suppress(DamagedError):
            result = results.find(Key("benchmark", "all-records", marker.removesuffix(".json")))
            if result and "forecasts.parquet" in result:
                content = storage.read_bytes(url)
                if url.endswith(PAGE):
                    return b"Made by stormscale" in content and not results.names(f"exported/{PAGE}")
                if content == b"".join(_csv(result, Path(url).stem)):
                    return True
    return False
