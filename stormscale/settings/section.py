"""What all sections of a pipeline file have in common."""

import glob
import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo


class Section(BaseModel):
    """Frozen settings that refuse unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


def _anchor(path: str, folder: str) -> str:
    if "://" in path:
        return path.rstrip("/")
    if "://" in folder:
        scheme, _, rest = folder.partition("://")
        return f"{scheme}://{os.path.normpath(Path(rest, path))}"
    return os.path.normpath(Path(folder, Path(path).expanduser()))


def _folder(info: ValidationInfo) -> str:
    return str(info.context["folder"] if info.context else Path.cwd())


def _anchor_path(path: str, info: ValidationInfo) -> str:
    return _anchor(path, _folder(info))


def _anchor_sources(sources: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    folder = _folder(info)
    return tuple(
        _anchor(source, glob.escape(folder) if glob.has_magic(source) else folder) for source in sources
    )


# One file or folder. A relative path starts at the pipeline file.
Url = Annotated[str, AfterValidator(_anchor_path)]

# Files, folders or globs: one, or a list.
Sources = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    AfterValidator(_anchor_sources),
]
