"""The sections that name storms, stations and their reports."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BeforeValidator, Field, field_validator, model_validator

from stormscale.errors import suggestion
from stormscale.settings.section import Section, Sources, Url

# Station numbers are names, with or without their quotes.
Label = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


def to_zone(name: str) -> tzinfo:
    """The zone of a name such as Asia/Taipei, UTC, UTC+8 or +08:00."""
    if name.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if offset := re.fullmatch(r"(?:UTC|GMT)? *([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", name.upper()):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    try:
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise ValueError(f"{name!r} is not a time zone") from None


class TableLayout(Section):
    """What a table does not say about itself. `columns` maps our names to the file's.

    `units` is the unit of the wind, or maps our names to their units.
    """

    columns: dict[str, Label] = Field(default_factory=dict)
    units: str | dict[str, str] | None = None
    timezone: str | None = None
    date_format: str | None = None
    encoding: str | None = None

    def unit_of(self, ours: str, *, wind: bool) -> str | None:
        """A gust that has no unit of its own has that of the mean wind."""
        if not isinstance(self.units, dict):
            return self.units if wind else None
        return self.units.get(ours) or self.units.get(ours.removesuffix("_of_gust"))

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        try:
            to_zone(name or "UTC")
        except ValueError as error:
            places = sorted(zone for zone in available_timezones() if "/" in zone)
            raise ValueError(
                f"{error}, as UTC+8 and Asia/Taipei are. {suggestion(name or '', places)[:-1]}"
            ) from None
        return name

    @field_validator("date_format")
    @classmethod
    def _is_a_format(cls, form: str | None) -> str | None:
        if form is not None:
            codes = re.findall("%(.?)", form)
            if (
                not {"Y", "y"} & set(codes)
                or len(set(codes)) < len(codes)
                or set(codes) - set("aAbBdfHIjmMpSyYzZ")
            ):
                raise ValueError(f"{form!r} is not a strptime format with a year, such as '%d/%m/%Y %H:%M'")
        return form

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding, as utf-8, cp1252 and big5 are") from None
        return name


class Storms(TableLayout):
    """The layout is that of tracks in a plain table. `agency` is theirs, unless they have such a column."""

    tracks: Sources
    agency: str | None = None
    file: Url | None = None
    validation_years: tuple[int, ...] = ()
    test_years: tuple[int, ...] = ()
    gate_storms: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _years_differ(self) -> Self:
        if both := sorted(set(self.validation_years) & set(self.test_years)):
            raise ValueError(f"{both[0]} is among both validation_years and test_years")
        return self


class Stations(Section):
    file: Url
    use: tuple[Label, ...] | None = None
    columns: dict[str, Label] = Field(default_factory=dict)
    encoding: str | None = None


class Observations(TableLayout):
    """`station` names the station of files that name none, in a column or in their own name.

    `rain` says whether a report holds the rain since the one before, or a running total for the hour.
    """

    files: Sources
    station: Label | None = None
    rain: Literal["interval", "running"] | None = None
