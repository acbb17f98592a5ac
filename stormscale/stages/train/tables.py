"""Scoring the models: a task for each storm, one for the withheld stations, and one that pools them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from stormscale.stages.job import Job, Step
from stormscale.stages.train.corpus import Corpus, in_split
from stormscale.workspace.results import Result

if TYPE_CHECKING:
    from stormscale.features.cases import Split


def make(
    job: Job,
    corpus: Corpus,
    models: Mapping[str, Result],
    storms: Mapping[str, Result],
    splits: Mapping[str, Split],
    notices: list[str],
) -> Result:
    fitted = {name: model.key for name, model in models.items()}
    key = corpus.key("tables", fitted, {name: (storm.key, splits[name]) for name, storm in storms.items()})
    if result := job.find(key):
        return result
    from stormscale.stages.train import table_tasks as tasks

    shown = _shown(splits)
    test = [storms[name] for name in in_split(splits, "test")]
    withheld = corpus.key("withheld", fitted, [storm.key for storm in test])
    steps = [Step(withheld, tasks.withhold_stations, (corpus, models, test))]
    for name in storms:
        role = splits[name], name in shown
        scores = corpus.key(f"scores-{name}", fitted, storms[name].key, role)
        steps.append(Step(scores, tasks.score_storm, (corpus.domain, models, storms[name], *role)))
    parts = job.make("scores", steps, job.cluster.map)
    step = Step(key, tasks.pool, (corpus.domain, models, parts[0], parts[1:], notices))
    return job.make("tables", [step], job.cluster.map)[0]


def _shown(splits: Mapping[str, Split]) -> list[str]:
    """The storms whose fields are kept for the report: the test storms, or else the last two unseen ones."""
    return in_split(splits, "test") or (in_split(splits, "gate") or in_split(splits, "validation"))[-2:]
