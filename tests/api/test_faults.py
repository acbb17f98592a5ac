"""Real runs that are killed, interrupted and starved. Each must end as the clean one does."""

import json
import os
import random
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest

from stormscale.workspace.releases import Releases
from stormscale.workspace.results import Key, Results
from tests.flaky_s3 import flaky_s3
from tests.nodes import kill_tree, ray_nodes
from tests.studies import BENCHMARK, COMMAND, STORMS, Study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("study"), STORMS[:4], more=BENCHMARK)


@pytest.fixture(scope="module")
def clean(study):
    return outputs(finish(start(study, study.workspace)))


def start(study, workspace, *options, wrapper=(), **environment):
    command = [
        *wrapper,
        *COMMAND,
        "run",
        str(study.pipeline),
        "--workspace",
        str(workspace),
        "--json",
        *options,
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | environment, start_new_session=True, **pipes)


def finish(run):
    try:
        record, messages = run.communicate(timeout=400)
    finally:
        kill_tree(run)
    assert run.returncode == 0, messages
    return json.loads(record)


def outputs(record):
    """Every weight of the current release, and the scores of the forecasts."""
    release = Releases(record["workspace"]).open()
    arrays = {
        (model, name): array
        for model in ("field", "point-dnn", "parametric")
        for name, array in release.part(model).read_arrays("weights.safetensors").items()
    }
    (key,) = [Key(**key) for key in record["results"] if key["name"] == "all-records"]
    forecasts = Results(f"{record['workspace']}/results").find(key).read_table("scores.parquet")
    return arrays, forecasts


def assert_same(found, expected):
    assert found[0].keys() == expected[0].keys()
    for name, array in expected[0].items():
        np.testing.assert_allclose(found[0][name], array, rtol=1e-4, atol=1e-5, err_msg=str(name))
    pd.testing.assert_frame_equal(found[1], expected[1], rtol=1e-4)


def wait_for(condition, run, pause=0.1):
    deadline = time.monotonic() + 300
    while not condition():
        assert run.poll() is None, run.communicate()[1]
        assert time.monotonic() < deadline
        time.sleep(pause)


def test_a_run_that_is_stopped_again_and_again_resumes_to_the_same_result(study, clean, tmp_path):
    run = start(study, tmp_path)
    wait_for(lambda: any(tmp_path.glob("results/ingest/*/*/*")), run, pause=0.005)
    kill_tree(run)

    run = start(study, tmp_path)
    wait_for(lambda: busy(run, "ray::train "), run)
    run.terminate()
    record, messages = run.communicate(timeout=60)
    assert (run.returncode, json.loads(record)["outcome"]) == (130, "failed")
    assert "Traceback" not in messages

    run = start(study, tmp_path)
    wait_for(lambda: any(tmp_path.glob("releases/*")), run, pause=0.005)
    kill_tree(run)

    record = finish(start(study, tmp_path))
    assert_same(outputs(record), clean)
    assert record["stages"]["train"]["made"] == []
    assert len(list(tmp_path.glob("current/*.json"))) == 1


def test_s3_that_throttles_and_drops_connections_changes_nothing(study, s3_server, bucket):
    dice = random.Random(3)
    faults = ["slow down", "drop request", "drop reply", *[None] * 97]
    with flaky_s3(s3_server, lambda _: dice.choice(faults)) as (address, counts):
        record = finish(start(study, bucket, "--until", "features", AWS_ENDPOINT_URL=address))
    assert all(counts[fault] for fault in faults[:3])
    local = finish(start(study, study.workspace, "--until", "features"))
    assert sorted(record["results"], key=str) == sorted(local["results"], key=str)
    for key in (Key(**key) for key in record["results"] if key["stage"] == "features"):
        assert (
            Results(f"{bucket}/results").find(key).digests
            == Results(f"{study.workspace}/results").find(key).digests
        )


def test_wrong_keys_get_one_clear_message_that_does_not_quote_them(study, s3_server, bucket):
    with flaky_s3(s3_server, lambda _: "wrong key") as (address, counts):
        run = start(study, bucket, AWS_ENDPOINT_URL=address)
        record, message = run.communicate(timeout=60)
    assert (run.returncode, counts.total(), message.count("\n")) == (2, 1, 1)
    assert "no access" in message
    assert os.environ["AWS_ACCESS_KEY_ID"] not in record + message


def test_a_full_disk_is_one_line_and_the_next_run_goes_on(study, tmp_path):
    # A limit on file size fails writes as a full disk does, and needs no privilege.
    limited = "import os, resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (20000,) * 2); "
    limited += "os.execv(sys.argv[1], sys.argv[1:])"
    run = start(study, tmp_path, "--until", "features", wrapper=[sys.executable, "-c", limited])
    _, messages = run.communicate(timeout=60)
    assert (run.returncode, "Traceback" in messages) == (1, False)
    assert not list(tmp_path.glob("results/ingest/*/*.json"))
    record = finish(start(study, tmp_path, "--until", "features"))
    assert (record["set_aside"], len(list(tmp_path.glob("results/ingest/*/*.json")))) == ({}, 4)


def busy(node, words):
    """Whether one of the node's workers is running a task whose name has these words."""
    with suppress(psutil.Error):
        return any(
            words in " ".join(child.cmdline()) for child in psutil.Process(node.pid).children(recursive=True)
        )


def test_a_cluster_that_loses_nodes_gives_the_embedded_runs_result(study, clean, bucket):
    worker = "--num-cpus=1", "--num-gpus=1"  # Ray counts this GPU, and torch does not find it.
    with ray_nodes() as nodes:
        nodes.start_head("--num-cpus=0", "--include-dashboard=false")
        first, second = nodes.start_worker(*worker), nodes.start_worker(*worker)
        run = start(study, bucket, "--ray", nodes.address, **nodes.environment)
        wait_for(lambda: busy(first, "ray::train "), run)
        kill_tree(first)
        third = nodes.start_worker(*worker)
        wait_for(lambda: busy(second, "gru") or busy(third, "gru"), run)
        kill_tree(second if busy(second, "gru") else third)
        record = finish(run)
        shares = subprocess.run(
            [sys.executable, "-c", GPU_SHARES, nodes.address],
            env=os.environ | nodes.environment,
            capture_output=True,
            text=True,
        )
    assert_same(outputs(record), clean)
    assert any("torch cannot use the GPU" in notice for notice in record["notices"])
    assert shares.stdout.strip() == "[0, 0.25]", shares.stderr


GPU_SHARES = """
import sys, ray
from stormscale.cluster import resources
from stormscale.cluster.cluster import Cluster
from stormscale.cluster.tasks import Task

resources.gpu_problem = lambda: None

def given():
    return ray.get_runtime_context().get_assigned_resources().get("GPU", 0)

with Cluster(sys.argv[1]) as cluster:
    shares = cluster.map("shares", [Task("cpu", given), Task("gpu", given, gpu=0.25)])
print(shares)
"""
