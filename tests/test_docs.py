"""The manual's commands and snippets run as they are written, in the folder that the demo leaves."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stormscale
from stormscale.cli.main import COMMANDS
from stormscale.settings.pipeline import Pipeline
from tests.studies import EXAMPLE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def demo(tmp_path_factory, no_ray):
    """The demo, with a small budget."""
    folder = tmp_path_factory.mktemp("docs") / "demo"
    shutil.copytree(EXAMPLE, folder)
    text = (folder / "pipeline.toml").read_text().partition("[surrogate]")[0]
    text += '[surrogate]\npoints = ["Taipei"]\nepochs = 2\nsweep_values = 1\n'
    text += "trials = 1\nmembers = 1\nsteps = 30\n"
    (folder / "pipeline.toml").write_text(
        text + '[benchmark]\nrecords = "anemometers/2032*"\nmodels = ["blend"]'
    )
    assert stormscale.demo(folder).outcome == "published"
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, demo):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in blocks(page):
        command = ["bash", "-euc", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=demo, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_every_command_function_and_setting_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    Pipeline.model_rebuild()
    keys = [
        key for section in Pipeline.model_json_schema()["$defs"].values() for key in section["properties"]
    ]
    names = [f"stormscale {command}" for command in COMMANDS] + stormscale.__all__ + keys
    assert [name for name in names if not re.search(rf"\b{name}\b", manual)] == []


def test_the_demo_never_writes_among_other_files(tmp_path):
    (tmp_path / "pipeline.toml").write_text("mine")
    with pytest.raises(stormscale.InputError, match="other files"):
        stormscale.demo(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["pipeline.toml"]
