"""Fitting `parametric`, which has nothing to tune."""

from stormscale.settings.surrogate import Surrogate
from stormscale.stages.job import Job, Step
from stormscale.stages.train.corpus import Corpus
from stormscale.stages.train.states import write_model
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Result


def make(job: Job, corpus: Corpus, section: Surrogate) -> Result:
    return job.make("parametric", [Step(corpus.key("parametric"), _fit, (corpus,))], job.cluster.map)[0]


def _fit(folder: Folder, corpus: Corpus) -> None:
    from stormscale.surrogate.parametric import Parametric

    domain, training, _ = corpus.load()
    write_model(folder, Parametric.fit(domain, training), domain, training)
