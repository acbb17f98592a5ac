"""The failures that a user can do something about."""

import os
from collections.abc import Iterable
from difflib import get_close_matches

SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "RAY_AUTH_TOKEN")


class InputError(Exception):
    """Bad input or settings. The message names the place, the cause and the way out."""


class DamagedError(Exception):
    """Something that stormscale stored is missing or has changed since.

    It is no `InputError`, so that code which sets bad input aside lets it through to be repaired.
    """

    def __init__(self, url: str, cause: str) -> None:
        super().__init__(url, cause)
        self.url, self.cause = url, cause

    def __str__(self) -> str:
        return f"{self.url} is damaged: {self.cause}."


class BusyError(Exception):
    """A run is using the workspace; try again later."""


def listing(names: Iterable[object], most: int = 25) -> str:
    """Names for a message: the first few, and how many more there are."""
    names = list(names)
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most} more" if names[most:] else "")


def about(name: str, reason: str) -> str:
    """A reason that begins with what it is about, and says so once."""
    return reason if reason.startswith(name) else f"{name}: {reason}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names nearest to a mistyped one."""
    spellings = {option.casefold(): option for option in known}
    if near := get_close_matches(name.casefold(), spellings, n=3):
        return f"Did you mean {' or '.join(spellings[option] for option in near)}?"
    shown = list(spellings.values())
    return f"Choose from: {', '.join(shown[:12])}{', …' if len(shown) > 12 else '.'}" if shown else ""


def without_secrets(text: str) -> str:
    """Servers quote keys in their errors. Values too short to be keys are also ordinary words."""
    for name in SECRETS:
        if len(secret := os.environ.get(name, "")) >= 8:
            text = text.replace(secret, f"<{name}>")
    return text
