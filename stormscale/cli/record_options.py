"""The options that say what an anemometer's file does not say about itself."""

from typing import Annotated

from typer import Option

Time = Annotated[str | None, Option(metavar="COLUMN", help="The column of times.")]
Mean = Annotated[str | None, Option(metavar="COLUMN", help="The column of mean wind.")]
Peak = Annotated[str | None, Option(metavar="COLUMN", help="The column of peak wind.")]
Units = Annotated[str | None, Option(metavar="UNIT", help="The file's unit of wind, such as km/h or kt.")]
Timezone = Annotated[str | None, Option(metavar="ZONE", help="The zone of times that state none.")]
DateFormat = Annotated[str | None, Option(metavar="STRPTIME", help="How times are written.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The file's text encoding.")]


def columns(**names: str | None) -> dict[str, str]:
    """From our names to the file's, for those that were given."""
    return {ours: theirs for ours, theirs in names.items() if theirs}
