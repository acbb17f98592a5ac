"""The pipeline file, parsed once into frozen settings. Importing this costs only pydantic."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import Field, ValidationError, model_validator

from stormscale.errors import InputError, suggestion
from stormscale.settings.benchmark import Benchmark
from stormscale.settings.hazard import Hazard
from stormscale.settings.inputs import Observations, Stations, Storms
from stormscale.settings.publish import Publish
from stormscale.settings.section import Section, Url
from stormscale.settings.surrogate import Surrogate
from stormscale.settings.wrf import Wrf

STAGES = ("ingest", "features", "train", "benchmark", "publish", "hazard", "report")


class Pipeline(Section):
    description: str = ""
    workspace: Url = Field("workspace", validate_default=True)
    storms: Storms | None = None
    wrf: Wrf | None = None
    stations: Stations | None = None
    observations: tuple[Observations, ...] = ()
    surrogate: Surrogate | None = None
    benchmark: Benchmark | None = None
    hazard: Hazard | None = None
    publish: Publish = Field(default_factory=Publish)

    @model_validator(mode="after")
    def _sections_fit_together(self) -> Self:
        for section, needed in ("wrf", "storms"), ("surrogate", "wrf"), ("observations", "stations"):
            if getattr(self, section) and not getattr(self, needed):
                raise ValueError(f"[{section}] needs a [{needed}] section")
        if not (self.wrf or self.benchmark or self.hazard):
            raise ValueError("there is nothing to do; add a [wrf], a [benchmark] or a [hazard] section")
        return self


def load_pipeline(location: str | os.PathLike[str]) -> Pipeline:
    """Read and validate a pipeline file."""
    name = os.fspath(location)
    try:
        if "://" in name:
            from stormscale.storage import read_bytes, to_url

            content, folder = read_bytes(to_url(name)), name.rpartition("/")[0]
        else:
            path = Path(name).expanduser().absolute()
            content, folder = path.read_bytes(), str(path.parent)
        values = tomllib.loads(content.decode("utf-8-sig"))
    except FileNotFoundError, IsADirectoryError:
        raise InputError(f"{name}: no such pipeline file. `stormscale init` writes one.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{name} is not TOML in UTF-8: {error}") from None
    return parse(Pipeline, values, place=name, folder=folder)


def parse[S: Section](
    section: type[S], values: Mapping[str, Any], *, place: str, folder: str | None = None
) -> S:
    """Validate settings from a file or from a function's arguments, and name every problem at once."""
    try:
        return section.model_validate(values, context={"folder": folder or Path.cwd()})
    except ValidationError as error:
        # Pydantic also calls a list too short when it has refused its items.
        found = [one for one in error.errors() if one["type"] != "too_short" or not one["input"]]
        problems = (_describe(section, problem) for problem in found or error.errors())
        raise InputError("\n".join(f"{place}: {problem}" for problem in problems)) from None


def _describe(section: type[Section], problem: Mapping[str, Any]) -> str:
    path = [part for part in problem["loc"] if isinstance(part, str)]
    key = ".".join(path)
    if problem["type"] == "extra_forbidden":
        for part in path[:-1]:
            field: Any = section.model_fields[part].annotation
            section = next(kind for kind in (*get_args(field), field) if hasattr(kind, "model_fields"))
        return f"unknown key {key}. {suggestion(path[-1], section.model_fields)}"
    if problem["type"] == "missing":
        return f"{key} is missing."
    if problem["type"] == "value_error":
        return f"{key}{': ' if key else ''}{problem['ctx']['error']}."
    return f"{key} = {problem['input']!r}: {problem['msg'][0].lower()}{problem['msg'][1:]}."
