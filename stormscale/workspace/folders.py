"""A folder of tables, arrays and JSON that is written once and checked whenever it is read."""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from stormscale import storage
from stormscale.errors import DamagedError

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Folder:
    """`digests` holds the SHA-256 of each file written through these methods, by name."""

    url: str
    digests: dict[str, str] = field(default_factory=dict)

    def __truediv__(self, name: str) -> str:
        return f"{self.url}/{name}"

    def __contains__(self, name: str) -> bool:
        return name in self.digests

    def write_bytes(self, name: str, content: bytes) -> None:
        storage.write_bytes(self / name, content)
        self.digests[name] = hashlib.sha256(content).hexdigest()

    def read_bytes(self, name: str) -> bytes:
        try:
            content = storage.read_bytes(self / name)
        except FileNotFoundError:
            raise DamagedError(self / name, "it is missing") from None
        if hashlib.sha256(content).hexdigest() != self.digests[name]:
            raise DamagedError(self / name, "it has changed since it was written")
        return content

    def write_json(self, name: str, value: Any) -> None:
        self.write_bytes(name, to_json(value))

    def read_json(self, name: str) -> Any:
        return json.loads(self.read_bytes(name))

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        self.write_bytes(name, table.to_parquet())

    def read_table(self, name: str) -> pd.DataFrame:
        import pandas as pd

        return pd.read_parquet(io.BytesIO(self.read_bytes(name)))

    def write_arrays(self, name: str, arrays: Mapping[str, NDArray[Any]]) -> None:
        import numpy as np
        import safetensors.numpy

        # safetensors writes an array's memory as it lies, whatever its strides.
        ordered = {key: np.asarray(array, order="C") for key, array in arrays.items()}
        self.write_bytes(name, safetensors.numpy.save(ordered))

    def read_arrays(self, name: str) -> dict[str, NDArray[Any]]:
        import safetensors.numpy

        return safetensors.numpy.load(self.read_bytes(name))


def to_json(value: Any) -> bytes:
    """Strict JSON, with null for NaN, of plain values, settings, dataclasses, times and numpy values."""
    from pydantic_core import to_json as encode

    return encode(value, indent=1, inf_nan_mode="null", fallback=lambda array: array.tolist())
