"""The train stage: every model that the pipeline names, and the tables that score them."""

import logging
from dataclasses import dataclass
from typing import Any

from stormscale.errors import InputError
from stormscale.features.splits import shortage
from stormscale.stages import evaluate, sites
from stormscale.stages.features.stage import Features
from stormscale.stages.job import Job, Step
from stormscale.stages.train.corpus import Corpus
from stormscale.stages.train.trainer import MEMORY, ClusterTrainer
from stormscale.surrogate.models import registry
from stormscale.surrogate.places import find_points
from stormscale.surrogate.prediction.envelope import Envelope
from stormscale.workspace.folders import Folder
from stormscale.workspace.models import StoredModel
from stormscale.workspace.results import Key, Result

log = logging.getLogger(__name__)

GPU = 0.25


@dataclass(frozen=True)
class Training:
    """The first of `models` is the default of `predict`."""

    models: dict[str, Result]
    tables: Result
    sites: Result


def run(job: Job, features: Features) -> Training:
    """Models are made from a `Corpus`, which holds no gate or test storm. Only the tables see those."""
    settings = job.pipeline.surrogate
    assert settings
    if reason := shortage(features.splits):
        raise InputError(reason)
    names = registry.chosen(settings)
    find_points(features.domain.read_table("stations.parquet"), settings.points)
    corpus = Corpus.of(features.domain, features.storms, features.splits, settings)
    found = {name: job.find(_key(corpus, name)) for name in names}
    steps = {name: _prepare(job, corpus, name) for name in names if not found[name]}
    made = dict(zip(steps, job.make("fitting", list(steps.values()), job.cluster.map), strict=True))
    models = {name: found[name] or made[name] for name in names}
    notices = [notice for model in models.values() for notice in model.summary["notices"]]
    for notice in notices:
        log.warning("%s", notice)
    tables = evaluate.run(job, features, corpus, models, notices)
    return Training(models, tables, sites.run(job, features, models[names[0]]))


def _key(corpus: Corpus, name: str) -> Key:
    registered = registry.find(name)
    return corpus.key(name, registered.version, corpus.settings.model_dump(include=set(registered.settings)))


def _prepare(job: Job, corpus: Corpus, name: str) -> Step:
    kind = registry.model_class(name)
    trainer = ClusterTrainer(job, corpus, name, kind.own_storm, [])
    prepared = kind.prepare(trainer)
    return Step(_key(corpus, name), _fit, (corpus, name, prepared, trainer.searches), GPU, MEMORY)


def _fit(
    folder: Folder, corpus: Corpus, name: str, prepared: dict[str, Any], searches: list[Key]
) -> dict[str, Any]:
    kind = registry.model_class(name)
    data = corpus.load(own_storm=kind.own_storm)
    model, stored = kind.fit(data, **prepared), StoredModel(folder)
    stored.save(model.state())
    envelope = Envelope.of(data.domain, (case.drivers for case in data.training))
    stored.describe(envelope, model.tables, own_storm=kind.own_storm)
    return {"notices": list(model.notices), "keeps": searches}
