"""One warning from the bulletins of several anemometers."""

from collections.abc import Mapping, Sequence
from typing import Any

type About = Mapping[Any, Any]

GRAVITY = {False: 0, None: 1, True: 2}


def combined(records: Sequence[About]) -> list[dict[str, Any]]:
    """For each threshold, the gravest state now and the highest probability. Stale data tell neither."""
    return [
        {
            "threshold": entries[0]["threshold"],
            "probability": max((one["probability"] for one in entries if one["probability"]), default=None),
            "warning": max((one["warning"] for one in entries), key=GRAVITY.__getitem__),
        }
        for entries in zip(*map(_now, records), strict=True)
    ]


def gravity(about: About) -> tuple[list[int], float]:
    """Orders records by how much they alarm."""
    return [GRAVITY[one["warning"]] for one in _now(about)], about["observed"] or 0


def _now(about: About) -> list[About]:
    if about["status"] == "ok":
        return list(about["thresholds"])
    return [one | {"probability": None, "warning": one["warning"] or None} for one in about["thresholds"]]
