"""The sections that name storms, stations and their reports."""

from pydantic import Field

from stormscale.pipeline.section import Section, Sources, Url


class Storms(Section):
    tracks: Sources
    file: Url | None = None
    validation_years: tuple[int, ...] = ()
    test_years: tuple[int, ...] = ()
    gate_storms: int = Field(0, ge=0)


class Stations(Section):
    file: Url
    use: tuple[str, ...] | None = None


class TableLayout(Section):
    """What a table does not say about itself. `columns` maps our names to the file's."""

    columns: dict[str, str] = Field(default_factory=dict)
    units: str | None = None
    timezone: str | None = None
    date_format: str | None = None
    encoding: str | None = None


class Observations(TableLayout):
    files: Sources
