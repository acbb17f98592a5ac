"""Which fixes make one storm, and what it is called."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.errors import InputError
from stormscale.readers.tables.layouts import slug
from stormscale.readers.tracks.columns import Columns, map_distinct

# Names and numbers come back, but not this soon after their last fix.
REUSE = np.timedelta64(20, "D")
DATED = re.compile(r"((?:18|19|20|21)\d\d)-(.+)")
_NAMELESS = frozenset({"", "nameless", "unnamed", "noname", "no-name", "not-named", "invest"})


def is_nameless(name: str) -> bool:
    return slug(name) in _NAMELESS


def lives(ids: Any, times: Any) -> NDArray[np.intp]:
    """A number for each storm, from 0: fixes of one id, with no pause of weeks among them."""
    codes, moments = pd.factorize(ids)[0], np.asarray(times)
    order = np.lexsort((moments, codes))
    begins = (np.diff(codes[order]) != 0) | (moments[order[1:]] > moments[order[:-1]] + REUSE)
    numbers = np.zeros(len(order), np.intp)
    numbers[order[1:]] = np.cumsum(begins)
    return numbers


def name_storms(fixes: Columns, url: str) -> Columns:
    """Each fix's `storm`, which is `<year>-<name>` with the last name that its id had; and those two parts.

    A storm that has no name, or is the second with its name, has its id added.
    """
    times = fixes["time"]
    life = lives(fixes.get("key", fixes["id"]), times)
    codes, labels = pd.factorize(fixes.get("name", fixes["id"]))
    names = [*map(slug, labels.tolist())]
    named = np.array([name not in _NAMELESS for name in names])[codes]
    first, latest = _ends(life, np.lexsort((times, named, life)))
    ids = map_distinct(fixes["id"].take(latest), slug).tolist()
    if "key" not in fixes:
        _refuse_strays(fixes, ids, first[first == latest], url)
    years = np.asarray(fixes.get("year", np.full(len(life), np.nan)), float)
    first_years = np.full(len(latest), np.inf)
    np.minimum.at(first_years, life, np.where(np.isnan(years), pd.DatetimeIndex(times).year, years))
    storms: dict[str, tuple[int, str]] = {}
    for year, number, code in zip(first_years.astype(int).tolist(), ids, codes[latest].tolist(), strict=True):
        parts = _year_and_name(year, number, names[code], len(storms) + 1)
        options = (f"{parts[0]:04}-{parts[1]}{suffix}" for suffix in ("", f"-{number}", f"-{len(storms)}"))
        storms[next(option for option in options if option not in storms)] = parts
    seasons, plain = zip(*storms.values(), strict=True)
    return {
        "storm": pd.array(list(storms), "str").take(life),
        "name": pd.array(plain, "str").take(life),
        "year": np.array(seasons)[life],
    }


def _year_and_name(year: int, number: str, name: str, count: int) -> tuple[int, str]:
    if dated := DATED.fullmatch(number) or DATED.fullmatch(name):
        year, name = int(dated[1]), dated[2]
    if name in _NAMELESS:
        return year, f"unnamed-{count if number.endswith(name or '-') else number}"
    return year, name.removeprefix(f"{year:04}-")


def _ends(life: NDArray[np.intp], order: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first and the last row of each storm, in an `order` that goes storm by storm."""
    sizes = np.bincount(life)
    return order[np.cumsum(sizes) - sizes], order[np.cumsum(sizes) - 1]


def _refuse_strays(fixes: Columns, ids: list[str], lone: NDArray[np.intp], url: str) -> None:
    """A lone fix whose id comes back weeks later is more likely mistyped than a storm of its own."""
    counts = Counter(ids)
    for row in lone:
        if counts[number := slug(fixes["id"][row])] > 1:
            time = pd.Timestamp(fixes["time"][row])
            raise InputError(
                f"{url}, line {fixes['line'][row]}: {time} is far from {number}'s other fixes. A typo?"
            )
