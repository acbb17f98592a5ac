import json
import re
import shlex
from importlib.resources import files
from pathlib import Path

import botocore.session
import jsonschema
import pytest
import typer
import yaml
from botocore.validate import validate_parameters

from stormscale.cli.main import application
from stormscale.cluster.metrics import GAUGES
from stormscale.settings.pipeline import load_pipeline
from stormscale.stages.monitoring import outcome_metrics
from stormscale.workspace.runs import RunRecord

ROOT = Path(__file__).parents[1]
INFRA = ROOT / "infra"


def load(name):
    return list(yaml.safe_load_all((INFRA / name).read_text()))[-1]


def strict(schema):
    """The schema, refusing the unknown keys that Kubernetes would drop in silence."""
    if not isinstance(schema, dict):
        return schema
    schema = {key: strict(value) for key, value in schema.items()}
    return (
        {"additionalProperties": False} | schema
        if schema.get("type") == "object" and "properties" in schema
        else schema
    )


def test_the_kuberay_job_fits_kuberays_schema_and_a_misspelt_one_does_not(data):
    schema = strict(json.loads((data / "schemas/kuberay-1.7.0-raycronjobs.json").read_text()))
    job = load("kuberay/nightly.yaml")
    jsonschema.validate(job, schema)
    job["spec"]["jobTemplate"]["shutDownAfterJobFinishes"] = True
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(job, schema)


def test_the_kuberay_cluster_has_a_token_scales_gpus_from_zero_and_goes_away():
    job = load("kuberay/nightly.yaml")["spec"]["jobTemplate"]
    cluster = job["rayClusterSpec"]
    gpu = next(group for group in cluster["workerGroupSpecs"] if group["groupName"] == "gpu")
    assert (job["shutdownAfterJobFinishes"], cluster["enableInTreeAutoscaling"]) == (True, True)
    assert (cluster["authOptions"]["mode"], gpu["minReplicas"]) == ("token", 0)
    assert f"ray=={cluster['rayVersion']}" in (ROOT / "constraints.txt").read_text().split()


def test_the_launcher_file_fits_rays_schema():
    schema = json.loads((files("ray") / "autoscaler/ray-schema.json").read_text())
    assert not list(jsonschema.Draft7Validator(schema).iter_errors(load("ray/cluster.yaml")))


def test_the_launcher_names_its_machine_image_and_keeps_the_dashboard_on_loopback():
    config = load("ray/cluster.yaml")
    assert all("ImageId" in node["node_config"] for node in config["available_node_types"].values())
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1].split()
    assert "openssh-client" in (INFRA / "Dockerfile").read_text()


def test_the_launcher_mounts_the_token_where_the_images_user_looks_for_it():
    dockerfile = (INFRA / "Dockerfile").read_text()
    user = re.search(r"useradd --create-home --uid 1000 (\w+)", dockerfile)[1]
    assert f"HOME=/home/{user}" in re.search(r"^ENV (.*)", dockerfile, re.MULTILINE)[1].split()


def test_scheduled_jobs_push_their_outcome_for_the_alerts():
    assert all("--pushgateway" in words for words in deployed_commands()[:2])


@pytest.mark.parametrize(
    ("name", "service", "operation"),
    [("job-definition", "batch", "RegisterJobDefinition"), ("schedule", "scheduler", "CreateSchedule")],
)
def test_the_batch_files_fit_the_aws_service_models(name, service, operation):
    shape = botocore.session.get_session().get_service_model(service).operation_model(operation).input_shape
    request = load(f"batch/{name}.json")
    validate_parameters(request, shape)
    with pytest.raises(botocore.exceptions.ParamValidationError):
        validate_parameters(request | {"misspelt": 1}, shape)


def test_batch_retries_exit_code_1_alone():
    rules = load("batch/job-definition.json")["retryStrategy"]["evaluateOnExit"]
    assert [(rule["onExitCode"], rule["action"]) for rule in rules if "onExitCode" in rule] == [
        ("1", "RETRY"),
        ("*", "EXIT"),
    ]


def test_the_bucket_policy_is_valid_and_lets_no_run_change_inputs_or_delete_history():
    from cfnlint.api import lint

    policy = load("batch/bucket-policy.json")
    resource = {
        "Type": "AWS::S3::BucketPolicy",
        "Properties": {"Bucket": "my-typhoons", "PolicyDocument": policy},
    }
    assert lint(json.dumps({"Resources": {"Policy": resource}})) == []
    allowed = {
        (action, name)
        for rule in policy["Statement"]
        for action in rule["Action"]
        for name in rule["Resource"]
    }
    assert {action for action, name in allowed if "/inputs" in name} == {"s3:GetObject"}
    assert not [
        name for action, name in allowed if "Delete" in action and name.endswith(("workspace/*", "current/*"))
    ]


def deployed_commands():
    dockerfile = (INFRA / "Dockerfile").read_text()
    return [
        shlex.split(load("kuberay/nightly.yaml")["spec"]["jobTemplate"]["entrypoint"]),
        load("batch/job-definition.json")["containerProperties"]["command"],
        json.loads(re.search(r"^CMD (.*)", dockerfile, re.MULTILINE)[1]),
        shlex.split(re.search(r"'(stormscale .*)'", (INFRA / "ray/cluster.yaml").read_text())[1]),
    ]


@pytest.mark.parametrize("words", deployed_commands(), ids=["kuberay", "batch", "image", "launcher"])
def test_each_deployed_command_parses_and_names_a_valid_pipeline(words):
    command = typer.main.get_command(application()).commands[words[1]]
    pipeline = command.make_context(words[1], words[2:]).params["pipeline"]
    assert load_pipeline(pipeline.replace("/opt/stormscale", str(ROOT))).storms.gate_storms


@pytest.mark.parametrize("path", sorted(ROOT.glob("pipelines/*.toml")), ids=lambda path: path.name)
def test_each_shipped_pipeline_is_valid(path):
    assert "workspace" in load_pipeline(path).workspace


def test_the_image_copies_files_that_exist_and_drops_root():
    dockerfile = (INFRA / "Dockerfile").read_text()
    sources = [
        name for line in re.findall(r"^COPY (.*) \S+$", dockerfile, re.MULTILINE) for name in line.split()
    ]
    assert [name for name in sources if not (ROOT / name).exists()] == []
    assert re.findall(r"^USER (.*)", dockerfile, re.MULTILINE) == ["1000"]


def test_grafana_asks_only_for_metrics_that_a_run_gives():
    queries = [
        target["expr"] for panel in load("grafana/dashboard.json")["panels"] for target in panel["targets"]
    ]
    queries += [rule["expr"] for rule in load("grafana/alerts.yaml")["groups"][0]["rules"]]
    asked = set(re.findall(r"\w*stormscale_\w+", " ".join(queries)))
    pushed = outcome_metrics(RunRecord(pipeline="p", workspace="w", outcome="unchanged"))
    assert {f"ray_{name}" for name in GAUGES} <= asked <= {f"ray_{name}" for name in GAUGES} | set(pushed)
