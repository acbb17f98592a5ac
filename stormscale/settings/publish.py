"""The [publish] section: what a candidate must achieve, and how much history is kept."""

from pydantic import Field

from stormscale.settings.section import Section


class Publish(Section):
    margin: float = Field(default=0.05, ge=0)
    peak_margin: float = Field(default=0.15, ge=0)
    lowest_coverage: float = Field(default=0.75, ge=0, le=1)
    highest_coverage: float = Field(default=0.99, ge=0, le=1)
    keep_releases: int | None = Field(default=None, ge=1)
