"""Labels, and colours that stay apart for colour-blind readers. Lines also differ in dashes and markers."""

import colorsys
import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from stormscale.settings import forecast_models
from stormscale.surrogate.models import registry

Colours = Sequence[str]


class Style(NamedTuple):
    label: str
    colour: str
    dash: str = "solid"
    symbol: str = "circle"


INK, GREY = "#1b2430", "#8a939e"

# Okabe and Ito's palette.
BLUE, SKY, GREEN, ORANGE, RED, PINK = "#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00", "#cc79a7"

# Each model's label and description, by name.
MODELS = registry.LABELS | forecast_models.LABELS

# Colour, dash and marker. The surrogates take theirs in the order of their registration.
SURROGATE_LOOKS = (RED,), (GREEN, "dash", "square"), (SKY, "dot", "diamond")
LOOKS = dict(zip(registry.LABELS, SURROGATE_LOOKS, strict=False)) | {
    "blend": (RED,),
    "arima": (BLUE, "solid", "square"),
    "bpnn": (ORANGE, "dash", "diamond"),
    "lstm": (GREEN, "dashdot", "triangle-up"),
    "gru": (SKY, "dash", "triangle-down"),
    "svr": (PINK, "dashdot", "x"),
    "persistence": (GREY, "dot", "cross"),
}
STYLES = {
    **{name: Style(MODELS[name][0], *look) for name, look in LOOKS.items()},
    "measured": Style("Measured", INK),
    "station": Style("Station", INK, "dot"),
    "wrf": Style("WRF", BLUE),
    "inverse-distance": Style("Nearby stations", PINK),
    "own": Style("WRF's own storm", ORANGE),
    "best": Style("Best track", GREY),
    "anemometer_gust": Style("Gust", RED),
    "anemometer_wind_speed": Style("Mean wind", BLUE),
    "wind_speed": Style("Grid-scale wind", GREY, "dot"),
    "calibrated": Style("Calibrated", RED),
    "sampled": Style("Estimated peak", RED),
    "withheld": Style("Withheld", ORANGE),
    "plain_gain": Style("Plain gain", SKY),
    "fixed_factor": Style("Fixed factor", GREY),
    "training": Style("Training", GREY),
    "validation": Style("Validation", BLUE),
    "gate": Style("Gate", GREEN, "dash"),
    "test": Style("Test", RED),
    "normal": Style("Fitted normal curve", INK, "dot"),
    "correlation": Style("Correlation", BLUE),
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


def label(name: str) -> str:
    """What pages call a model or a line."""
    return STYLES[name].label if name in STYLES else MODELS.get(name, [name])[0]


def description(model: str) -> str:
    return MODELS[model][1] if model in MODELS else ""


def style(name: str) -> Style:
    """Any other name gets a style from its digest, so that it looks the same in every chart and page."""
    if name in STYLES:
        return STYLES[name]
    hue, lightness, dash, symbol, *_ = hashlib.sha256(name.encode()).digest()
    colour = bytes(
        round(255 * part) for part in colorsys.hls_to_rgb(hue / 256, 0.28 + lightness / 1280, 0.65)
    )
    text = label(name).replace("<", "‹").replace(">", "›")  # plotly.js would read tags.
    return Style(text, f"#{colour.hex()}", DASHES[dash % len(DASHES)], SYMBOLS[symbol % len(SYMBOLS)])
