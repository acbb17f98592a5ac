"""The surrogate models, by name. Each is imported only when it is used."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stormscale.features.cases import Domain
    from stormscale.surrogate.model import Model, State

DEFAULT = "field"

MODELS = {
    "field": "stormscale.surrogate.field.model:FieldModel",
    "point-dnn": "stormscale.surrogate.point.model:PointDnn",
    "parametric": "stormscale.surrogate.parametric:Parametric",
}


def restore(name: str, domain: Domain, state: State) -> Model:
    model: Model = resolve_name(MODELS[name]).restore(domain, state)
    return model
