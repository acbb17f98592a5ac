"""What a run would use, and all that is wrong with it."""

from stormscale.api.surrogate import load_surrogate
from stormscale.api.tracks import read_catalogue
from stormscale.errors import InputError
from stormscale.readers.stations.lists import read_points
from stormscale.settings.hazard import Hazard
from stormscale.settings.pipeline import load_pipeline
from stormscale.stages.check import Findings, check_study
from stormscale.storage import Location
from stormscale.tracks.catalogues import Catalogue


def check(pipeline: Location) -> Findings:
    """Read every input of a pipeline file, and write nothing.

    The result has the tables `storms`, `stations` and `records`, and the lists `notices` and `problems`.
    Only a fault in the pipeline file itself raises `InputError`.
    """
    findings = check_study(settings := load_pipeline(pipeline))
    if settings.hazard:
        _check_hazard(settings.hazard, findings, has_workspace=bool(settings.surrogate))
    return findings


def _check_hazard(settings: Hazard, findings: Findings, *, has_workspace: bool) -> None:
    """Read the places and the catalogue of a pipeline's [hazard], before there is a release."""
    with findings.noting():
        points = None if settings.points is None else read_points(settings.points)
        if settings.bounds and (has_workspace or points is not None):
            raise InputError("[hazard] takes no bounds beside points or a [surrogate]. Leave them out.")
        if not has_workspace:
            load_surrogate().at(points, settings.bounds)
    with findings.noting():
        fixes = read_catalogue(settings.tracks, settings, scale=None, agency=settings.agency)
        catalogue = Catalogue.of(fixes, settings.years)
        findings.facts["Catalogue"] = f"{len(catalogue.events)} storms in {catalogue.years} years"
