"""Colours that stay apart for colour-blind readers. Lines also differ in their dashes and markers."""

import colorsys
import hashlib
from collections.abc import Sequence
from typing import NamedTuple

Colours = Sequence[str]


class Style(NamedTuple):
    label: str
    colour: str
    dash: str = "solid"
    symbol: str = "circle"


INK, GREY = "#1b2430", "#8a939e"

# Okabe and Ito's palette.
BLUE, SKY, GREEN, ORANGE, RED, PINK = "#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00", "#cc79a7"

STYLES = {
    "measured": Style("measured", INK),
    "station": Style("station", INK, "dot"),
    "wrf": Style("WRF", BLUE),
    "field": Style("field", RED),
    "point-dnn": Style("point-dnn", GREEN, "dash", "square"),
    "parametric": Style("parametric", SKY, "dot", "diamond"),
    "blend": Style("blend", RED),
    "arima": Style("arima", BLUE, "solid", "square"),
    "bpnn": Style("bpnn", ORANGE, "dash", "diamond"),
    "lstm": Style("lstm", GREEN, "dashdot", "triangle-up"),
    "gru": Style("gru", SKY, "dash", "triangle-down"),
    "svr": Style("svr", PINK, "dashdot", "x"),
    "persistence": Style("persistence", GREY, "dot", "cross"),
    "training": Style("training", GREY),
    "validation": Style("validation", BLUE),
    "gate": Style("gate", GREEN, "dash"),
    "test": Style("test", RED),
    "normal": Style("fitted normal", INK, "dot"),
    "correlation": Style("correlation", BLUE),
}
DASHES = ("solid", "dash", "dot", "dashdot")
SYMBOLS = ("star", "pentagon", "hexagram", "hourglass", "bowtie", "triangle-left", "triangle-right")

# The first three darken steadily. The last is lightest at zero.
WIND: Colours = ("#fdf8ea", "#fbdc9b", "#f7a663", "#e8684d", "#bd336a", "#762181", "#2a1654")
ERROR: Colours = ("#f6fbf4", "#c4e6d0", "#6cc0c0", "#2b8cbe", "#1c4e94", "#14204f")
TERRAIN: Colours = ("#f1f5f7", "#d9d2ad", "#b59b63", "#86633c", "#513724")
DIFFERENCE: Colours = ("#134b87", "#4393c3", "#b5d7e8", "#fafafa", "#f9c6a8", "#d6604d", "#8e1126")


def stops(scale: Colours) -> list[tuple[float, str]]:
    return [(index / (len(scale) - 1), colour) for index, colour in enumerate(scale)]


def style(name: str) -> Style:
    """Any other name gets a style from its digest, so that it looks the same in every chart and page."""
    if name in STYLES:
        return STYLES[name]
    hue, lightness, dash, symbol, *_ = hashlib.sha256(name.encode()).digest()
    colour = bytes(
        round(255 * part) for part in colorsys.hls_to_rgb(hue / 256, 0.28 + lightness / 1280, 0.65)
    )
    label = name.replace("<", "‹").replace(">", "›")  # plotly.js would read tags.
    return Style(label, f"#{colour.hex()}", DASHES[dash % len(DASHES)], SYMBOLS[symbol % len(SYMBOLS)])
