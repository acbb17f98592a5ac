"""What a run has to say beside its results. The page's key covers it, so it holds no time and no run's id."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Standing:
    """Whether the surrogate shown is in use. `reason` is the gate's, if it was rejected."""

    id: str
    status: str
    current: str | None
    reason: str = ""


@dataclass(frozen=True)
class Status:
    """`set_aside` and `waiting` give reasons by storm or file. `description` is the pipeline file's."""

    release: Standing | None = None
    set_aside: dict[str, str] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)
    description: str = ""
