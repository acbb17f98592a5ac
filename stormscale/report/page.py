"""The page: one file that holds its styles, scripts and data."""

import re
import tomllib
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files

import jinja2
from markupsafe import Markup, escape

from stormscale.report.blocks import Part, pack, pack_json
from stormscale.report.colours import style


def render(parts: Sequence[Part], description: str = "", wording: str = "report") -> bytes:
    """The page's own words, and those of its sections and tables, are in assets/`wording`.toml."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stormscale.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    words = tomllib.loads((files("stormscale.report") / f"assets/{wording}.toml").read_text("utf-8"))
    environment.globals |= {"wording": words, "style": style, "zip": zip, "type": type}
    environment.filters["prose"] = _prose
    content = {name: [one for part in parts for one in getattr(part, name) if one] for name in vars(Part())}
    page = environment.get_template("page.html").render(
        content,
        description=description,
        layers=pack_json(dict(content["layers"])),
        plotly=pack((files("plotly") / "package_data/plotly.min.js").read_bytes()),
        version=version("stormscale"),
    )
    return page.encode()


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`(.+?)`", r"<code>\1</code>", str(escape(text))))
