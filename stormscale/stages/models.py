"""Loading a stored model."""

from pydantic import TypeAdapter

from stormscale.features.cases import Domain
from stormscale.site.model import SiteModel
from stormscale.surrogate.model import Model
from stormscale.surrogate.models.registry import default_first, model_class
from stormscale.workspace.folders import Folder
from stormscale.workspace.models import StoredModel
from stormscale.workspace.releases import Release
from stormscale.workspace.sites import SITE_MODEL, SITES


def load_model(folder: Folder, name: str, domain: Domain) -> Model:
    stored = StoredModel(folder)
    model = model_class(name).restore(domain, stored.load())
    object.__setattr__(model, "own_storm", stored.learned_own_storms())  # It may be a frozen dataclass.
    return model


def released_models(release: Release) -> list[str]:
    """The names of a release's models, with its default first."""
    names = [name for name in release.manifest["fingerprints"] if name not in ("domain", SITES)]
    return default_first(names)


def load_site_model(release: Release) -> SiteModel | None:
    """None for a release of format 1."""
    if SITE_MODEL not in (folder := release.part(SITES)):
        return None
    return TypeAdapter(SiteModel).validate_json(folder.read_bytes(SITE_MODEL))
