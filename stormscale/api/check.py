"""What a run would use, and all that is wrong with it."""

from stormscale.settings.pipeline import load_pipeline
from stormscale.stages.check import Findings, check_study
from stormscale.storage import Location


def check(pipeline: Location) -> Findings:
    """Read every input of a pipeline file, and write nothing.

    The result has the tables `storms`, `stations` and `records`, and the lists `notices` and `problems`.
    Only a fault in the pipeline file itself raises `InputError`.
    """
    return check_study(load_pipeline(pipeline))
