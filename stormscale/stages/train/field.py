"""Training `field`: a search on Ray Tune, the members side by side, then stations and calibration."""

from collections.abc import Sequence
from math import inf
from typing import TYPE_CHECKING, Any

from stormscale.cluster.tasks import device, report
from stormscale.settings.surrogate import Surrogate
from stormscale.stages.job import Job, Step
from stormscale.stages.train.corpus import Corpus
from stormscale.stages.train.states import read_state, write_model, write_state
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Result

if TYPE_CHECKING:
    import pandas as pd

    from stormscale.surrogate.field.search import Settings

GPU = 0.5


def make(job: Job, corpus: Corpus, section: Surrogate) -> Result:
    key = corpus.key("field", section.trials, section.members, section.steps)
    if result := job.find(key):
        return result
    from stormscale.surrogate.field.search import default_steps, search

    def run_rung(candidates: list[Settings], steps: int) -> list[float]:
        trials = [_step(corpus, f"field-trial-{n}", one, steps, 0) for n, one in enumerate(candidates)]
        results = job.make(f"field, trials of {steps} steps", trials, job.cluster.tune)
        return [result.summary["validation_rmse"] or inf for result in results]

    (size,) = job.make(
        "field, size", [Step(corpus.key("field-size"), _measure, (corpus,))], job.cluster.compute
    )
    steps = section.steps or default_steps(size.summary["cell_hours"])
    best, history = search(section.trials, steps, run_rung)
    finals = [_step(corpus, f"field-member-{seed}", best, steps, seed) for seed in range(section.members)]
    members = job.make("field, members", finals, job.cluster.map)
    step = Step(key, _combine, (corpus, members, history), GPU)
    return job.make("field, calibration", [step], job.cluster.map)[0]


def _step(corpus: Corpus, name: str, settings: Settings, steps: int, seed: int) -> Step:
    return Step(corpus.key(name, settings, steps, seed), _train, (corpus, settings, steps, seed), GPU)


def _measure(folder: Folder, corpus: Corpus) -> dict[str, Any]:
    domain, training, _ = corpus.load()
    return {"cell_hours": domain.lat.size * sum(len(case.drivers.times) for case in training)}


def _train(folder: Folder, corpus: Corpus, settings: Settings, steps: int, seed: int) -> dict[str, Any]:
    from stormscale.surrogate.field.training import train

    member = train(*corpus.load(), settings, steps, seed=seed, device=device(), report=report)
    write_state(folder, member.state)
    return {"validation_rmse": member.validation_rmse}


def _combine(folder: Folder, corpus: Corpus, members: Sequence[Result], history: pd.DataFrame) -> None:
    from stormscale.surrogate.field.model import FieldModel

    domain, training, validation = corpus.load()
    states = [read_state(member) for member in members]
    model = FieldModel.fit(domain, states, training, validation, device=device())
    write_model(folder, model, domain, training)
    folder.write_table("field_search.parquet", history)
    folder.write_table("field_stations.parquet", model.stations())
