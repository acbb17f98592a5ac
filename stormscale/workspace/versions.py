"""The version stamp that every stored format carries."""

from collections.abc import Mapping
from typing import Any

from stormscale.errors import InputError

FORMATS = {"store": 1, "prediction": 1, "result": 1, "release": 1, "pointer": 1, "run": 1}


def stamp(kind: str) -> dict[str, Any]:
    return {"stormscale_format": kind, "stormscale_format_version": FORMATS[kind]}


def check_format(content: Mapping[str, Any], kind: str, url: str) -> None:
    if content.get("stormscale_format") != kind:
        raise InputError(f"{url} is not a stormscale {kind}.")
    if (version := content["stormscale_format_version"]) > FORMATS[kind]:
        raise InputError(
            f"{url} has {kind} format {version}, and this stormscale reads up to {FORMATS[kind]}. Upgrade it."
        )
