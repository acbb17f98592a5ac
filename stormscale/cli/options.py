"""What holds for the options of every command."""

import logging
from collections import Counter
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption


class Command(TyperCommand):
    """Refuses an option that is given twice, unless it is repeatable, and takes the common options."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.params += typer.main.get_command(_COMMON).params

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                ctx.fail(f"{option.opts[0]} is given {count} times, and takes one value. Give it once.")
        return super().parse_args(ctx, args)


def _explain(wanted: bool) -> None:
    logging.getLogger("stormscale.readers").setLevel(logging.DEBUG if wanted else logging.NOTSET)


_COMMON = typer.Typer(add_completion=False)
_EXPLAIN = typer.Option(
    "--explain", callback=_explain, expose_value=False, help="Say which columns, units and clock are read."
)


@_COMMON.command()
def _common(explain: Annotated[bool, _EXPLAIN] = False) -> None:
    """Its parameters are added to each command."""
