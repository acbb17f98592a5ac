"""What a run would use, and all that is wrong with it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from stormscale.pipeline import load_pipeline

if TYPE_CHECKING:
    from stormscale.stages.study.check import Findings
    from stormscale.storage import Location


def check(pipeline: Location) -> Findings:
    """Read every input of a pipeline file, and write nothing.

    The result has the tables `storms`, `stations` and `records`, and the lists `notices` and `problems`.
    Only a fault in the pipeline file itself raises `InputError`.
    """
    settings = load_pipeline(pipeline)
    from stormscale.stages.study.check import check_study

    return check_study(settings)
