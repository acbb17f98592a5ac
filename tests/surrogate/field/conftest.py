import numpy as np
import pytest

from stormscale.features.cases import Case
from stormscale.settings.pipeline import load_pipeline
from stormscale.stages.features import stage as features
from stormscale.stages.ingest import stage as ingest
from stormscale.stages.inputs import stage as study
from stormscale.surrogate.field.model import FieldModel
from stormscale.surrogate.field.search import Settings
from stormscale.surrogate.field.training import train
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
    return [train(*archive[:3], Settings(), 250, seed=seed).state for seed in range(2)]


@pytest.fixture(scope="package")
def model(archive, members):
    domain, training, validation, _ = archive
    return FieldModel.fit(domain, members, training, validation)
