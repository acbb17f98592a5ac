"""The example study, copied out and run."""

import filecmp
from pathlib import Path

from stormscale import storage
from stormscale.api.run import run
from stormscale.errors import InputError
from stormscale.workspace.runs import RunRecord

EXAMPLE = Path(__file__).parents[1] / "example"


def demo(folder: storage.Location = "stormscale-demo", *, dashboard: bool = False) -> RunRecord:
    """Copy the invented example study to `folder` and run it. An earlier copy is run again as it stands."""
    if "://" in str(folder):
        raise InputError(f"{folder}: the demo needs a local folder.")
    target = Path(folder).expanduser()
    note = target / "README.md"
    if any(target.glob("*")) and not (
        note.is_file() and filecmp.cmp(note, EXAMPLE / note.name, shallow=False)
    ):
        raise InputError(f"{target} already holds other files. Name a new or empty folder for the demo.")
    for source in [EXAMPLE / note.name, *EXAMPLE.rglob("*")]:
        copy = target / source.relative_to(EXAMPLE)
        if source.is_file() and not copy.exists():
            storage.create_bytes(str(copy), source.read_bytes())
    return run(target / "pipeline.toml", dashboard=dashboard)
