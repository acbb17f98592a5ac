"""The page: one file that holds its styles, scripts and data."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files

import jinja2

from stormscale.report.blocks import Alert, Answer, Section
from stormscale.report.colours import style


@dataclass(frozen=True)
class Part:
    """What one subject adds to the page. `scope` holds short phrases for the header."""

    scope: Sequence[str] = ()
    alerts: Sequence[Alert] = ()
    answers: Sequence[Answer] = ()
    sections: Sequence[Section] = ()


def render(parts: Sequence[Part]) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stormscale.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"style": style, "zip": zip, "kind": lambda block: type(block).__name__}
    page = environment.get_template("page.html").render(
        {name: [one for part in parts for one in getattr(part, name) if one] for name in vars(Part())},
        plotly=(files("plotly") / "package_data/plotly.min.js").read_text("utf-8"),
        version=version("stormscale"),
    )
    return page.encode()


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 or noun.endswith('series') else 's'}"
