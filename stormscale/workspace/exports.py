"""Tables for people: CSV that opens safely in a spreadsheet."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

from stormscale import storage
from stormscale.errors import InputError

FORMULA = r"^(?=[=+\-@\t\r])(?![+-]?\d+(\.\d+)?$)"


def to_csv(table: pd.DataFrame) -> str:
    """Times are ISO 8601, with Z if zoned. Text that looks like a formula gets a leading apostrophe."""
    columns = pd.DataFrame({index: _as_text(column) for index, (_, column) in enumerate(table.items())})
    header = list(_defuse(pd.Series(table.columns.map(str))))
    return str(columns.to_csv(index=False, header=header, lineterminator="\n", float_format="%.8g"))


def write_csv(table: pd.DataFrame, url: str) -> None:
    storage.write_bytes(url, to_csv(table).encode())


def refuse_input_as_output(url: str, inputs: Iterable[object]) -> None:
    """Also where one is a link to the other. Inputs that are no files, such as tables, are passed over."""
    locations = [one for one in inputs if isinstance(one, str | PathLike)]
    for file in storage.list_files(locations):
        if file.url == url or (
            Path(url).exists() and Path(file.url).exists() and Path(url).samefile(file.url)
        ):
            raise InputError(f"{url} is one of the inputs. Choose another name for the output.")


def csv_url(output: storage.Location, inputs: Iterable[object]) -> str:
    """Where a command may write its table."""
    if not (url := storage.to_url(output)).lower().endswith(".csv"):
        raise InputError(f"{output}: the output's name must end in .csv.")
    refuse_input_as_output(url, inputs)
    return url


def _as_text(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    # Names and times repeat, so each is formatted once.
    codes, values = pd.factorize(column)
    if isinstance(values, pd.DatetimeIndex) and values.tz:
        text = pd.Series(values.tz_convert("UTC").strftime("%Y-%m-%dT%H:%M:%SZ"))
    elif isinstance(values, pd.DatetimeIndex):
        text = pd.Series(values.strftime("%Y-%m-%dT%H:%M:%S"))
    else:
        text = _defuse(pd.Series([str(value) for value in values], dtype=object))
    return text.reindex(codes).set_axis(column.index)


def _defuse(text: pd.Series) -> pd.Series:
    return text.astype(object).str.replace(FORMULA, "'", regex=True)
