"""The [benchmark] section."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, field_validator

from stormscale.settings.forecast_models import DEFAULT_MODELS, MODELS, load_regressor
from stormscale.settings.inputs import TableLayout
from stormscale.settings.section import Sources

HIGHEST_ORDER = (24, 2, 12)


class Benchmark(TableLayout):
    records: Annotated[Sources, Field(min_length=1)]
    horizons: int = Field(6, ge=1, le=60)
    models: tuple[Any, ...] = DEFAULT_MODELS  # Names and import paths; from Python, also regressors.
    split: tuple[float, float, float] = (3.0, 1.0, 1.0)
    arima_order: tuple[int, int, int] | Literal["auto"] = (6, 1, 2)
    seeds: int = Field(3, ge=1, le=30)
    thresholds: tuple[PositiveFloat, ...] = ()

    @field_validator("models", mode="before")
    @classmethod
    def _known_models(cls, value: Any) -> tuple[Any, ...]:
        listed = value if isinstance(value, list | tuple) else [value]
        given = [one for item in listed for one in (_parts(item, ",") if isinstance(item, str) else [item])]
        names = [one.lower() for one in given if isinstance(one, str)]
        others = [one for one in given if not isinstance(one, str) or one.lower() not in ("", *MODELS)]
        chosen = (*(name for name in MODELS if name in names), *others)
        for model in others if chosen else [""]:
            load_regressor(model)
        return chosen

    @field_validator("split", mode="before")
    @classmethod
    def _three_shares(cls, value: Any) -> list[str]:
        shares = _parts(value, ":")
        if len(shares) != 3 or not all(re.fullmatch(r"\d*\.?\d+", part) and float(part) for part in shares):
            raise ValueError(f"{value!r} is not three positive shares, training:validation:test, as in 3:1:1")
        return shares

    @field_validator("arima_order", mode="before")
    @classmethod
    def _order_or_auto(cls, value: Any) -> Any:
        if value == "auto":
            return value
        order = _parts(value, ",")
        if len(order) != 3 or not all(
            part.isdecimal() and int(part) <= most for part, most in zip(order, HIGHEST_ORDER, strict=True)
        ):
            raise ValueError(f'{value!r} is neither "auto" nor p,d,q as in 6,1,2, at most {HIGHEST_ORDER}')
        return order


def _parts(value: Any, separator: str) -> list[str]:
    """The items of a list, or of a text as it is typed on the command line."""
    items = value if isinstance(value, list | tuple) else str(value).split(separator)
    return [str(item).strip() for item in items]
