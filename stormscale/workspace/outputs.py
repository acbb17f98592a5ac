"""A command's output folder. A file there is replaced only if its digest shows that we wrote it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from stormscale import storage
from stormscale.errors import InputError, listing
from stormscale.workspace.ownership import file_digest
from stormscale.workspace.results import Key, Results

KEPT = ".results"
PAGE = "report.html"


@dataclass(frozen=True)
class OutputFolder:
    """`names` are all the files that the command may write. `vouch` may know one that has no receipt."""

    url: str
    names: Sequence[str]
    vouch: Callable[[Results, str], bool] = lambda results, url: False

    @property
    def results(self) -> Results:
        return Results(f"{self.url}/{KEPT}")

    def replaceable(self) -> list[str]:
        """The files that `write` would replace. Refuses the folder if any of them is not our own work."""
        storage.check_access(self.url)
        if (filesystem := storage.filesystem(self.url)).isfile(self.url):
            raise InputError(f"{self.url} is a file. The output is a folder.")
        urls = [url for name in self.names if filesystem.exists(url := f"{self.url}/{name}")]
        if foreign := [url for url in urls if not (filesystem.isfile(url) and self._is_ours(url))]:
            raise InputError(
                f"{listing(foreign, 3)} would be written over. It is not as stormscale wrote it. "
                "Move it, or choose another output folder."
            )
        return urls

    def write(self, contents: Mapping[str, Iterable[bytes]]) -> None:
        """Write all files aside, note each one's digest, and put it in place. Our other files there go."""
        results, remote = self.results, storage.is_remote(self.url)
        if not remote:
            Path(results.url).mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=None if remote else results.url) as aside:
            for name, content in contents.items():
                with Path(aside, name).open("wb") as file:
                    file.writelines(content)
            earlier = self.replaceable()  # A long run leaves time to add a file.
            if (page := f"{self.url}/{PAGE}") in earlier and not results.find(_receipt(page)):
                storage.write_bytes(f"{results.url}/earlier-{PAGE}", storage.read_bytes(page))  # If edited.
            put = storage.filesystem(self.url).put_file if remote else lambda at, url: Path(at).replace(url)
            for name in contents:
                results.make(_receipt(f"{aside}/{name}"), lambda folder: None)
                put(f"{aside}/{name}", f"{self.url}/{name}")
        storage.remove_files([url for url in earlier if url.rpartition("/")[2] not in contents])

    def _is_ours(self, url: str) -> bool:
        return bool(self.results.find(_receipt(url))) or self.vouch(self.results, url)


def _receipt(url: str) -> Key:
    return Key("exported", url.rpartition("/")[2], file_digest(url))
