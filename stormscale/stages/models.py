"""Loading a stored model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock
from uuid import UUID, uuid4

from pydantic import TypeAdapter

from stormscale.features.cases import Domain
from stormscale.site.model import SiteModel
from stormscale.surrogate.model import Model
from stormscale.surrogate.models.registry import default_first, model_class
from stormscale.workspace.cases import load_domain
from stormscale.workspace.folders import Folder
from stormscale.workspace.models import StoredModel
from stormscale.workspace.releases import Release
from stormscale.workspace.sites import SITE_MODEL, SITES

_LOADING = Lock()


def load_model(folder: Folder, name: str, domain: Domain) -> Model:
    stored = StoredModel(folder)
    model = model_class(name).restore(domain, stored.load())
    object.__setattr__(model, "own_storm", stored.learned_own_storms())  # It may be a frozen dataclass.
    return model


@dataclass(frozen=True)
class Fitted:
    """A stored domain and its models by name. It is small enough to send, and each process loads it once."""

    domain: Folder = field(compare=False)
    models: Mapping[str, Folder] = field(compare=False)
    id: UUID = field(default_factory=uuid4)

    def load(self) -> tuple[Domain, dict[str, Model]]:
        with _LOADING:
            return _load(self)


@lru_cache(maxsize=1)
def _load(fitted: Fitted) -> tuple[Domain, dict[str, Model]]:
    domain = load_domain(fitted.domain)
    return domain, {name: load_model(folder, name, domain) for name, folder in fitted.models.items()}


def released_models(release: Release) -> list[str]:
    """The names of a release's models, with its default first."""
    names = [name for name in release.manifest["fingerprints"] if name not in ("domain", SITES)]
    return default_first(names)


def load_site_model(release: Release) -> SiteModel | None:
    """None for a release of format 1."""
    if SITE_MODEL not in (folder := release.part(SITES)):
        return None
    return TypeAdapter(SiteModel).validate_json(folder.read_bytes(SITE_MODEL))
