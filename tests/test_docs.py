"""The manual's commands and snippets run as they are written, in the folder that the demo leaves."""

import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import stormscale
from stormscale.cli.main import COMMANDS, application
from stormscale.settings.pipeline import Pipeline
from tests.studies import EXAMPLE, STORMS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page):
    return re.findall(r'(?ms)^```(sh|python|csv)(?: title="(.*?)")?\n(.*?)^```', page.read_text())


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(scope="module")
def demo(tmp_path_factory, no_ray):
    """The demo, with a small budget and the runs of its last three years."""
    folder = tmp_path_factory.mktemp("docs") / "demo"
    shutil.copytree(EXAMPLE, folder)
    text = (folder / "pipeline.toml").read_text().partition("[surrogate]")[0]
    text = text.replace("wrf/**", "wrf/203[678]*")
    text += '[surrogate]\npoints = ["Taipei"]\nepochs = 2\nsweep_values = 1\n'
    text += "trials = 1\nmembers = 1\nsteps = 30\n"
    (folder / "pipeline.toml").write_text(
        text + '[benchmark]\nrecords = "anemometers/2032*"\nmodels = ["blend"]'
    )
    assert stormscale.demo(folder).outcome == "published"
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name_of)
def test_the_examples_of_a_page_run(page, demo, monkeypatch):
    monkeypatch.chdir(demo)
    for language, title, code in blocks(page):
        if language == "csv":
            Path(title).write_text(code)
        elif language == "python":
            exec(code, {"__name__": "example"})
        else:
            for line in code.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                done = CliRunner().invoke(application(), arguments, catch_exceptions=False)
                assert (program, done.exit_code) == ("stormscale", 0), f"{line}\n{done.output}"


def test_the_notebook_runs_to_a_50_year_wind(demo, monkeypatch):
    monkeypatch.chdir(demo)
    names = {}
    for cell in json.loads((ROOT / "docs/tutorial.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    level = names["levels"].query("return_period == 50 and variable == 'anemometer_gust'").iloc[0]
    assert 0 < level["lower"] < level["value"] < level["upper"]


def test_the_whole_example_can_be_run_as_it_is_shipped():
    findings = stormscale.check(EXAMPLE / "pipeline.toml")
    assert findings.problems == []
    assert sorted(findings.storms["storm"]) == STORMS


def test_every_page_is_in_the_menu_of_the_site():
    menu = str(tomllib.loads((ROOT / "zensical.toml").read_text())["project"]["nav"])
    pages = [str(page.relative_to(ROOT / "docs")) for page in ROOT.glob("docs/**/*.md")]
    assert sorted(re.findall(r"[\w/-]+\.md", menu)) == sorted(pages)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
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


def test_the_manual_has_every_option_and_its_commands_use_no_others():
    manual = "".join(page.read_text() for page in PAGES).replace("\\\n", " ")
    for name, command in get_command(application()).commands.items():
        options = [option.opts for option in command.params if option.opts[0].startswith("-")]
        assert [names for names in options if not re.search(rf"({'|'.join(names)})\b", manual)] == []
        for line in re.findall(rf'(?m)^stormscale {name} ([^"\n]*)', manual):
            assert set(re.findall(r" (--?[a-z-]+)", f" {line}")) <= set().union(*options), line


def test_the_demo_never_writes_among_other_files(tmp_path):
    (tmp_path / "pipeline.toml").write_text("mine")
    with pytest.raises(stormscale.InputError, match="other files"):
        stormscale.demo(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["pipeline.toml"]
