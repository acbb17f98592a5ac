"""What the words above a table, or in a column's name, say of its clock and its units."""

import re
from collections.abc import Iterator

from stormscale.readers.tables.cells import to_ours
from stormscale.readers.tables.layouts import ZONE_IN_NAME
from stormscale.readers.tables.quantities import Quantity
from stormscale.readers.tables.times import ZONES
from stormscale.settings.inputs import to_zone

_ZONE = re.compile(
    rf"{ZONE_IN_NAME.pattern}|\b(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)/\w+"
    r"|(?<![a-z])(?:hkt|jst|kst)(?![a-z])|universal coordinated|coordinated universal",
    re.IGNORECASE,
)
# Clocks that are not UTC, by names that several zones share or that leave summer time open.
_CLOCKS = r"(?:[CEHILMPT]|A[CEW]|CE|NZ)[SD]T|CET|BJT|PHT|SGT|ICT|MYT|WIB"
_PLACES = r"taiwan|taipei|beijing|china|japan|korea|hong.kong|philippine|eastern|central|standard|daylight"
_LOCAL = re.compile(
    rf"local|{_PLACES}|北京|[台臺][灣北]|[+]\d|(?<![a-z])(?:{_CLOCKS}|[a-z]st|lt)(?![a-z])", re.IGNORECASE
)
_LOCAL_IN_TITLE = re.compile(
    rf"(?i:(?:local|{_PLACES}) time|times? (?:are|is|in) local)|\b(?:{_CLOCKS})\b"
    r"|地方時|(?:當地|北京|[台臺][灣北])[時时]"
)
# The zone after a time of day is that time's own, as when a title says when the file was made.
_STAMP = re.compile(r"\d:\d\d(?::\d\d)? ?\(?[A-Za-z]{3}(?: ?[+-][\d:]+)?")
_UNIT_PHRASE = re.compile(
    r"(?:\bin +|[:=(\[,\t][\s\"]*(?:0(?:[.,]0+)? )?)(?=((?:0\.1 ?)?[^\d,;:=()\[\]\t\"][^,;:=()\[\]\t\"]*))"
)


def named_zone(text: str) -> str | None:
    """The one zone that a text names, if there is one."""
    zones = {}
    for name in _ZONE.findall(text):
        name = "UTC" if "universal" in name.lower() else ZONES.get(name.lower(), name)
        try:
            zones[to_zone(name)] = name
        except ValueError:
            return None
    return zones.popitem()[1] if len(zones) == 1 else None


def title_zone(title: str) -> str | None:
    """A place's name holds through the year, and so goes before an offset that stands beside it."""
    text = _STAMP.sub(" ", title)
    return named_zone(" ".join(re.findall(r"\w+/\w+", text))) or named_zone(text)


def local_clock(text: str, *, title: bool = False) -> str:
    """The words that put the times on a local clock, if there are any."""
    found = _LOCAL_IN_TITLE.search(_STAMP.sub(" ", text)) if title else _LOCAL.search(text)
    return "" if not found else f'"{found[0]}" in its title' if title else text.strip()


def title_units(title: str, quantity: Quantity) -> Iterator[str]:
    """The units that a title gives a quantity, as in "Wind in knots" or "Calm threshold = 0 m/s"."""
    for clause in re.split(r"[\n\r;]|, (?=\w+ +(?:\w+ +)?(?:in\b|\())", title):
        if topic := re.search(quantity.topic, clause, re.IGNORECASE):
            for phrase in _UNIT_PHRASE.findall(clause, topic.start()):
                words = phrase.strip(" .").split()
                starts = (" ".join(words[:count]) for count in (3, 2, 1) if words)
                if unit := next((text for text in starts if to_ours(text, quantity)), None):
                    yield unit
                    break
