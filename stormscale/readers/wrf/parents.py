"""The outer domains of a nest, found by the names of the files that lie beside its own."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import groupby

from stormscale import storage

# A file's folder, and its name before the domain's number, that number, and the rest.
_NAME = re.compile(r"(.*)/([^/]*?(?<![a-z0-9])d)(\d\d)(?!\d)([^/]*)", re.IGNORECASE)


def innermost_domain(urls: Iterable[str]) -> int | None:
    """The highest domain that wrfout files are named for, if they are named for several."""
    names = filter(None, map(_NAME.fullmatch, urls))
    domains = {int(name[3]) for name in names if "wrfout" in name[2].lower()}
    return max(domains) if len(domains) > 1 else None


def parent_files(urls: Iterable[str], domain: int) -> list[list[str]]:
    """For each lower domain with files beside a nest's, inner first, the files that cover the nest's time.

    Names end in their first time, so the file that sorts just before the nest's may still reach into it.
    """
    nest = sorted(name.groups() for name in map(_NAME.fullmatch, urls) if name and int(name[3]) == domain)
    found: dict[int, list[str]] = {parent: [] for parent in range(domain - 1, 0, -1)}
    for (folder, stem), group in groupby(nest, lambda name: name[:2]):
        ends, beside = [name[3] for name in group], storage.list_names(folder or "/")
        for parent, files in found.items():
            start = f"{stem}{parent:02}"
            names = [name for name in beside if name.startswith(start)]
            first, last = (bisect_right(names, start + end) for end in (ends[0], ends[-1]))
            files += [f"{folder}/{name}" for name in names[max(first - 1, 0) : last]]
    return [files for files in found.values() if files]
