"""What a run would use, and all that is wrong with it."""

from typing import TYPE_CHECKING

from stormscale.settings.pipeline import load_pipeline

if TYPE_CHECKING:
    from stormscale.stages.check import Findings
    from stormscale.storage import Location


def check(pipeline: Location) -> Findings:
    """Read every input of a pipeline file, and write nothing.

    The result has the tables `storms`, `stations` and `records`, and the lists `notices` and `problems`.
    Only a fault in the pipeline file itself raises `InputError`.
    """
    settings = load_pipeline(pipeline)
    from stormscale.stages.check import check_study

    return check_study(settings)
