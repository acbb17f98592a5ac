"""The [surrogate] section."""

from stormscale.pipeline.section import Section


class Surrogate(Section):
    points: tuple[str, ...] = ()
