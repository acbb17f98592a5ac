"""The version stamp that every stored format carries."""

import json
from collections.abc import Mapping
from typing import Any

from stormscale.errors import DamagedError, InputError

FORMATS = {
    "store": 2,
    "prediction": 2,
    "result": 1,
    "release": 2,
    "pointer": 1,
    "run": 1,
    "search": 1,
    "wrf-files": 1,
    "hazard": 1,
}


def stamp(kind: str) -> dict[str, Any]:
    return {"stormscale_format": kind, "stormscale_format_version": FORMATS[kind]}


def check_format(content: Mapping[str, Any], kind: str, url: str) -> None:
    if content.get("stormscale_format") != kind:
        raise InputError(f"{url} is not a stormscale {kind}.")
    if (version := content["stormscale_format_version"]) > FORMATS[kind]:
        raise InputError(
            f"{url} has {kind} format {version}, and this stormscale reads up to {FORMATS[kind]}. Upgrade it."
        )


def parse_stamped(content: bytes, kind: str, url: str) -> dict[str, Any]:
    """The fields of a stamped JSON file, without the stamp."""
    try:
        fields = dict(json.loads(content))
    except ValueError, TypeError:
        raise DamagedError(url, "it is not the JSON that was written") from None
    check_format(fields, kind, url)
    return {name: value for name, value in fields.items() if name not in stamp(kind)}
