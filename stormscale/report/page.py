"""The page: one file that holds its styles, scripts and data."""

import re
import tomllib
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup, escape

from stormscale.report.blocks import Part, pack, pack_json
from stormscale.report.colours import MODELS, label, style


def render(parts: Sequence[Part], description: str = "", wording: str = "report") -> bytes:
    """The page's own words, and those of its sections and tables, are in assets/`wording`.toml."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stormscale.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    words = _wording(wording)
    environment.globals |= {"wording": words, "style": style, "label": label, "zip": zip, "type": type}
    terms = {text: f"{meaning} Its name in commands is `{name}`." for name, (text, meaning) in MODELS.items()}
    terms |= _wording("report")["terms"] | words.get("terms", {})
    environment.filters |= {"prose": _prose, "glossary": lambda content: _glossary(content, terms)}
    content = {name: [one for part in parts for one in getattr(part, name) if one] for name in vars(Part())}
    page = environment.get_template("page.html").render(
        content,
        description=description,
        layers=pack_json(dict(content["layers"])),
        plotly=pack((files("plotly") / "package_data/plotly.min.js").read_bytes()),
        version=version("stormscale"),
    )
    return page.encode()


def _wording(name: str) -> dict[str, Any]:
    return tomllib.loads((files("stormscale.report") / f"assets/{name}.toml").read_text("utf-8"))


def _glossary(content: str, terms: dict[str, str]) -> dict[str, str]:
    """The terms that the page uses."""
    text = " ".join(re.sub(r"<[^>]*>", " ", content).lower().split())
    return {term: terms[term] for term in terms if re.search(rf"\b{re.escape(term.lower())}s?(?!\w)", text)}


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`(.+?)`", r"<code>\1</code>", str(escape(text))))
