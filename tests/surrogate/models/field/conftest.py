from types import SimpleNamespace

import numpy as np
import pytest

from stormscale.features.cases import Case
from stormscale.settings.pipeline import load_pipeline
from stormscale.stages.features import stage as features
from stormscale.stages.ingest import stage as ingest
from stormscale.stages.inputs import stage as study
from stormscale.surrogate.model import TrainingData
from stormscale.surrogate.models.field.descent import Hyperparameters
from stormscale.surrogate.models.field.model import FieldModel
from stormscale.surrogate.models.field.training import train_member
from stormscale.workspace.cases import load_case, load_domain
from tests.studies import STORMS, Study


@pytest.fixture(scope="package")
def archive(tmp_path_factory, job_for):
    """The example's domain, and training, validation and test storms in memory."""
    job = job_for(load_pipeline(Study(tmp_path_factory.mktemp("field"), STORMS[:14]).pipeline))
    storms = study.run(job)
    made = features.run(job, storms, ingest.run(job, storms))
    cases = [Case(case.drivers, np.asarray(case.wind[:])) for case in map(load_case, made.storms.values())]
    return load_domain(made.domain), cases[:9], cases[9:12], cases[12:]


@pytest.fixture(scope="package")
def members(archive):
    states = [train_member(TrainingData(*archive[:3]), Hyperparameters(), 200, seed) for seed in range(2)]
    return [SimpleNamespace(load=lambda state=state: state) for state in states]


@pytest.fixture(scope="package")
def fit(members):
    return lambda domain, training, validation: FieldModel.fit(
        TrainingData(domain, training, validation), members[0]
    )


@pytest.fixture(scope="package")
def model(archive, fit):
    return fit(*archive[:3])
