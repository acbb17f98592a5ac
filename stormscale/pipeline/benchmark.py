"""The [benchmark] section."""

from pydantic import Field

from stormscale.pipeline.inputs import TableLayout
from stormscale.pipeline.section import Sources


class Benchmark(TableLayout):
    records: Sources
    horizons: int = Field(6, ge=1)
