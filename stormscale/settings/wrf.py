"""The [wrf] section."""

from pydantic import Field

from stormscale.settings.section import Section, Sources, Url


class Wrf(Section):
    """`settle_minutes` is how long after its last file an incomplete storm may still be arriving."""

    files: Sources
    domain: str | None = Field(None, pattern=r"^d\d\d$")
    spin_up_hours: float | None = Field(None, ge=0)
    variables: tuple[str, ...] = ()
    geo: Url | None = None
    settle_minutes: float = Field(60, ge=0)
    mix_physics: bool = False
