"""A model in a folder: arrays and JSON, so that loading one runs no code from it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from stormscale.surrogate.models import restore
from stormscale.workspace.folders import Folder

if TYPE_CHECKING:
    from stormscale.features.cases import Case, Domain
    from stormscale.surrogate.model import Model, State


def write_state(folder: Folder, state: State, prefix: str = "") -> None:
    arrays, settings = state
    folder.write_arrays(f"{prefix}weights.safetensors", arrays)
    folder.write_json(f"{prefix}settings.json", settings)


def read_state(folder: Folder, prefix: str = "") -> State:
    return folder.read_arrays(f"{prefix}weights.safetensors"), folder.read_json(f"{prefix}settings.json")


def write_model(folder: Folder, model: Model, domain: Domain, training: Iterable[Case]) -> None:
    """Store a finished model, with the range of the storms that it was trained on."""
    from stormscale.surrogate.envelope import Envelope

    write_state(folder, model.state())
    folder.write_json("envelope.json", Envelope.of(domain, (case.drivers for case in training)))


def read_model(folder: Folder, name: str, domain: Domain) -> Model:
    return restore(name, domain, read_state(folder))
