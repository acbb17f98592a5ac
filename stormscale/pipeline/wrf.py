"""The [wrf] section."""

from pydantic import Field

from stormscale.pipeline.section import Section, Sources


class Wrf(Section):
    files: Sources
    spin_up_hours: float | None = Field(None, ge=0)
