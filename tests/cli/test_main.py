import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from stormscale.cli.main import application

HEAVY = "{'numpy', 'pandas', 'torch', 'ray', 'xarray', 'numba'}"
MAIN = f"""
import atexit, sys
from stormscale.cli.main import main
atexit.register(lambda: print(sorted({HEAVY} & set(sys.modules))))
main()
"""


def command(*arguments, cwd):
    return subprocess.run([sys.executable, "-c", MAIN, *arguments], capture_output=True, text=True, cwd=cwd)


@pytest.mark.parametrize("arguments", [["--help"], ["predict", "--help"]])
def test_help_loads_no_heavy_library(arguments, tmp_path):
    done = command(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "[]")


def test_a_name_that_the_outputs_encoding_lacks_is_no_crash(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = command("init", "淡江", cwd=tmp_path)
    assert (done.returncode, r"\u6de1\u6c5f" in done.stdout) == (0, True)


def test_the_version_is_that_of_the_package():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert CliRunner().invoke(application(), ["--version"]).stdout == f"stormscale {project['version']}\n"


@pytest.mark.parametrize("name", ["run", "check"])
def test_a_typo_is_one_line_and_exit_code_2_before_ray_or_torch_loads(name, tmp_path):
    (tmp_path / "p.toml").write_text('[benchmark]\nrecords = "a.csv"\nhorizon = 3')
    done = command(name, "p.toml", cwd=tmp_path)
    assert (done.returncode, "'ray'" in done.stdout, "'torch'" in done.stdout) == (2, False, False)
    assert done.stderr == "error: p.toml: unknown key benchmark.horizon. Did you mean horizons?\n"
