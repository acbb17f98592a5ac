"""The train stage: every surrogate model, tuned on Ray Tune, and the tables that score them."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stormscale.errors import InputError
from stormscale.features.splits import shortage
from stormscale.stages.job import Job
from stormscale.stages.train.corpus import Corpus
from stormscale.workspace.results import Result

if TYPE_CHECKING:
    from stormscale.stages.features.stage import Features

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Training:
    models: dict[str, Result]
    tables: Result


def run(job: Job, features: Features) -> Training:
    """Models are made from a `Corpus`, which holds no gate or test storm. Only the tables see those."""
    from stormscale.stages.train import field, parametric, point, tables

    assert job.pipeline.surrogate
    splits = features.splits
    if reason := shortage(splits):
        raise InputError(reason)
    corpus = Corpus.of(features.domain, features.storms, splits)
    # point-dnn comes first, because it refuses a mistyped point before any long work.
    makers = {"point-dnn": point.make, "parametric": parametric.make, "field": field.make}
    models = {name: make(job, corpus, job.pipeline.surrogate) for name, make in makers.items()}
    notices = [notice for model in models.values() for notice in model.summary.get("notices", [])]
    for notice in notices:
        log.warning(notice)
    return Training(models, tables.make(job, corpus, models, features.storms, splits, notices))
