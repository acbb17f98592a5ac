import itertools
import os
import socket
import uuid
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def data():
    """The folder of real test data, which lies beside the checkout."""
    if not (SHARED / "data").is_dir():
        reason = "the real test data is not at ../shared/data"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return SHARED / "data"


@pytest.fixture(scope="session")
def example():
    """The invented study that ships with the package. Never write into it."""
    return Path(__file__).resolve().parents[1] / "stormscale" / "example"


@pytest.fixture(scope="session")
def s3_server():
    """The address of a moto server on loopback, with the AWS variables pointing at it."""
    from moto.server import ThreadedMotoServer

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        patch.setenv("AWS_ACCESS_KEY_ID", "test-key-id")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test-secret-key")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield f"http://127.0.0.1:{port}"
    server.stop()


@pytest.fixture
def bucket(s3_server):
    """The URL of a new, empty bucket."""
    from stormscale import storage

    url = f"s3://test-{uuid.uuid4().hex[:12]}"
    storage.filesystem(url).mkdir(url)
    return url


@pytest.fixture(scope="session")
def in_process():
    """A kind of Cluster whose tasks run in this process, where a test can watch them."""
    from stormscale.cluster.cluster import Cluster

    class InProcess(Cluster):
        def map(self, label, tasks, received=None, **options):
            values = []
            for index, task in enumerate(tasks):
                values.append(task())
                if received:
                    received(index, values[-1])
            return values

        def tune(self, experiment):
            """Every trial of a grid, or the first of a random search, to its end."""
            trial, grid = experiment.trial, experiment.space.grid
            configs = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
            configs = [experiment.space.first] if experiment.space.first else configs
            return [
                config | list(trial.function(config, None, *trial.arguments))[-1][0] for config in configs
            ]

    return InProcess


@pytest.fixture(scope="module")
def no_ray(in_process):
    """Whole runs in this module keep their tasks in this process."""
    from stormscale.cluster.cluster import Cluster

    with pytest.MonkeyPatch.context() as patch:
        for engine in "map", "tune":
            patch.setattr(Cluster, engine, getattr(in_process, engine))
        yield


@pytest.fixture(scope="session")
def job_for(in_process):
    """Makes a Job from a Pipeline, with such a cluster."""
    from stormscale.stages.job import Job
    from stormscale.workspace.results import Results

    return lambda pipeline: Job(pipeline, Results(f"{pipeline.workspace}/results"), in_process())


@pytest.fixture(params=["disk", "s3"])
def place(request, tmp_path):
    """An empty folder, once on the disk and once on S3."""
    return str(tmp_path) if request.param == "disk" else f"{request.getfixturevalue('bucket')}/folder"
