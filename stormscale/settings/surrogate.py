"""The [surrogate] section. Budgets count trials and steps, never seconds, so that every run agrees."""

from pydantic import Field

from stormscale.settings.section import Section


class Surrogate(Section):
    """`trials`, `members` and `steps` are the budget of `field`; the others belong to `point-dnn`."""

    points: tuple[str, ...] = ()
    epochs: int = Field(60, ge=1)
    sweep_values: int = Field(10, ge=1, le=10)
    trials: int = Field(6, ge=1)
    members: int = Field(8, ge=1)
    steps: int | None = Field(None, ge=1)
