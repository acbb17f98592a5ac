"""What one station's anemometer reads in a given grid-scale wind."""

from dataclasses import dataclass

from stormscale.geo.sphere import Field


@dataclass(frozen=True)
class Response:
    """`deviation` is the lasting error that its reports leave."""

    gain: float
    deviation: float

    def read(self, speed: Field, direction: Field) -> Field:
        return self.gain * speed
