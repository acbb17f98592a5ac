"""The [hazard] section."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from stormscale.settings.inputs import TableLayout
from stormscale.settings.section import Sources, Url

RETURN_PERIODS = 10.0, 25.0, 50.0, 100.0


def _listed(value: Any) -> Any:
    return (
        value.split(",") if isinstance(value, str) else [value] if isinstance(value, int | float) else value
    )


class Hazard(TableLayout):
    """The layout is that of tracks in a plain table. `bounds` are west, south, east and north."""

    tracks: Annotated[Sources, Field(min_length=1)]
    agency: str | None = None
    years: int | None = Field(None, ge=1, le=1_000_000)
    points: Url | None = None
    bounds: Annotated[tuple[float, float, float, float], BeforeValidator(_listed)] | None = None
    return_periods: Annotated[
        tuple[Annotated[float, Field(ge=1, le=100_000)], ...],
        Field(min_length=1),
        BeforeValidator(_listed),
        AfterValidator(lambda periods: tuple(sorted(set(periods)))),
    ] = RETURN_PERIODS
    copies: int | None = Field(None, ge=1, le=1000)
    seed: int = Field(0, ge=0)
