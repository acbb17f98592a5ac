import logging
from importlib import import_module

import pytest
import typer
from typer.testing import CliRunner

from stormscale.cli.options import Command


def run(module, name, *args):
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(cls=Command)(getattr(import_module(f"stormscale.cli.{module}"), name))
    return CliRunner().invoke(app, list(map(str, args)))


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("forecast", ["--peak", "a", "--peak=b"]),
        ("forecast", ["--on", "mean", "--on", "peak"]),
        ("predict", ["--output", "a.nc", "-o", "b.nc"]),
    ],
)
def test_an_option_of_one_value_is_refused_when_given_twice(name, args):
    result = run(name, name, "file", *args)
    assert result.exit_code == 2
    assert f"{args[0]} is given 2 times" in result.output


def test_a_repeatable_option_is_used_each_time(example):
    record = example / "anemometers/2032-elm.csv"
    result = run("forecast", "forecast", record, "--threshold", 35, "--threshold", 45)
    assert "35 m/s:" in result.output
    assert "45 m/s:" in result.output


def test_explain_makes_the_readers_speak(example):
    readers = logging.getLogger("stormscale.readers")
    for flags, level in (["--explain"], logging.DEBUG), ([], logging.NOTSET):
        assert run("forecast", "forecast", example / "anemometers/2032-elm.csv", *flags).exit_code == 0
        assert readers.level == level
