"""The failures that a user can do something about, and the wording that messages share."""

import logging
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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


@contextmanager
def plain_s3_errors() -> Iterator[None]:
    """Turn botocore's own errors into `ConnectionError` where a retry may help, and else `InputError`."""
    try:
        yield
    except Exception as error:
        if not (boto := sys.modules.get("botocore.exceptions")):
            raise
        answer = error.__cause__.response if isinstance(error.__cause__, boto.ClientError) else {}
        is_server_fault = answer.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500
        passing = boto.ConnectionError, boto.HTTPClientError, boto.IncompleteReadError
        if isinstance(error, passing) or (is_server_fault and not isinstance(error, ConnectionError)):
            raise ConnectionError(
                f"S3 is out of reach ({error}). Check the network and AWS_ENDPOINT_URL, and try again."
            ) from error
        if isinstance(error, boto.BotoCoreError):
            raise InputError(f"S3 cannot be used ({error}). Check the AWS variables and profile.") from error
        raise


def listing(names: Iterable[object], most: int = 25) -> str:
    """Names for a message: the first few, and how many more there are."""
    names = list(names)
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most} more" if names[most:] else "")


def in_percent(probability: float) -> str:
    """A probability for a message, which never claims to be certain."""
    return "under 1%" if probability < 0.01 else "over 99%" if probability > 0.99 else f"{probability:.0%}"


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


@contextmanager
def keeping_notices(notices: list[str]) -> Iterator[None]:
    """Add each warning that is logged meanwhile, once."""

    class Keeper(logging.Handler):
        def emit(self, entry: logging.LogRecord) -> None:
            if (notice := without_secrets(entry.getMessage())) not in notices:
                notices.append(notice)

    logger = logging.getLogger("stormscale")
    # With a handler of ours in place, logging would no longer show warnings by itself.
    handlers = [
        Keeper(logging.WARNING),
        *([logging.lastResort] if logging.lastResort and not logger.hasHandlers() else []),
    ]
    for handler in handlers:
        logger.addHandler(handler)
    try:
        yield
    finally:
        for handler in handlers:
            logger.removeHandler(handler)
