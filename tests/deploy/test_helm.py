import json
import os
import subprocess
from contextlib import ExitStack

import pytest
import yaml

import fsdist
from testbed.servers import KEY, SECRET, free_port
from tests.clusters.rig import ROOT, assert_same_table
from tests.deploy.containers import Host

CHART = ROOT / "deploy/helm/fsdist"
EVERYTHING = {
    "image": {"repository": "example/fsdist", "tag": "1", "pullSecrets": ["pull"]},
    "s3": {"endpoint": "http://s3:9000", "secretName": "keys", "serviceAccountName": "reader"},
    "dataClaimName": "scans",
    "dataGroups": [2000],
    "workers": {"nodeSelector": {"pool": "spot"}, "tolerations": [{"operator": "Exists"}]},
    "driver": {"args": ["screen", "s3://scans/oct", "--limit", 5]},
}


@pytest.fixture
def template(tool):
    def run(values):
        command = [tool("helm"), "template", "lab", CHART, "--values", "-"]
        return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)

    return run


@pytest.fixture
def render(template):
    def resources(values):
        done = template(values)
        assert done.returncode == 0, done.stderr
        return {(r["kind"], r["metadata"]["name"]): r for r in yaml.safe_load_all(done.stdout)}

    return resources


def pods(resources):
    templates = [
        r["spec"]["template"] for r in resources.values() if "template" in r.get("spec", {})
    ]
    return {pod["spec"]["containers"][0]["name"]: pod for pod in templates}


def test_the_chart_meets_kubernetes_schemas_strictly(tool, template, tmp_path):
    def is_valid(text):
        (tmp_path / "all.yaml").write_text(text)
        command = [tool("kubernetes-validate"), "--strict", tmp_path / "all.yaml"]
        return subprocess.run(command).returncode == 0

    text = template({}).stdout + template(EVERYTHING).stdout
    assert is_valid(text)
    assert not is_valid(text.replace("runAsNonRoot", "runAsNonroot"))


def test_a_misspelt_value_is_named(template):
    done = template({"workers": {"replica": 3}})
    assert done.returncode != 0
    assert "replica" in done.stderr


def test_every_pod_is_confined_and_limited(render):
    found = pods(render(EVERYTHING))
    assert found.keys() == {"scheduler", "worker", "driver"}
    for pod in found.values():
        (container,) = pod["spec"]["containers"]
        assert pod["spec"]["securityContext"]["runAsNonRoot"]
        assert not pod["spec"]["automountServiceAccountToken"]
        assert container["resources"]["limits"].keys() == {"cpu", "memory", "ephemeral-storage"}
        assert container["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }


def test_the_data_volume_is_reached_through_its_own_group(render):
    contexts = {n: pod["spec"]["securityContext"] for n, pod in pods(render(EVERYTHING)).items()}
    assert not any("fsGroup" in context for context in contexts.values())
    groups = {name: context.get("supplementalGroups") for name, context in contexts.items()}
    assert groups == {"scheduler": None, "worker": [2000], "driver": [2000]}


def test_only_the_releases_pods_reach_the_scheduler(render):
    resources = render(EVERYTHING)
    assert resources["Service", "lab-scheduler"]["spec"]["type"] == "ClusterIP"
    policy = resources["NetworkPolicy", "lab-closed"]["spec"]
    assert policy["ingress"] == [{"from": [{"podSelector": policy["podSelector"]}]}]
    selected = policy["podSelector"]["matchLabels"]
    assert selected["app.kubernetes.io/instance"] == "lab"
    for pod in pods(resources).values():
        assert selected.items() <= pod["metadata"]["labels"].items()


def test_the_chart_holds_no_secret_and_the_scheduler_gets_no_scans(render):
    resources = render(EVERYTHING)
    assert "Secret" not in {kind for kind, _ in resources}
    scheduler = json.dumps(pods(resources)["scheduler"])
    assert not [name for name in ("keys", "reader", "scans") if f'"{name}"' in scheduler]


def test_a_users_argument_stays_text(render):
    arguments = ["query", "s3://a/b", "select '$(HOME)', \"x: {{ y }}\"\n-- z"]
    driver = pods(render({"driver": {"args": arguments, "useCluster": False}}))["driver"]
    assert driver["spec"]["containers"][0]["args"] == [a.replace("$", "$$") for a in arguments]


def test_the_pods_commands_give_a_local_runs_table(tool, render, reference, client, s3, tmp_path):
    tool("openssl")
    subprocess.run([ROOT / "deploy/make-keys", tmp_path / "keys"], check=True)
    fsdist.ingest_oct(reference[0], f"{s3}/oct", client=client)
    values = {
        "s3": {"endpoint": os.environ["AWS_ENDPOINT_URL"], "secretName": "keys"},
        "workers": {"cores": 1},
        "driver": {"args": ["screen", f"{s3}/oct"]},
    }
    resources, port = render(values), free_port()
    places = {
        "lab-scheduler:8786": f"127.0.0.1:{port}",
        "--port=8786": f"--port={port}",
        "$(POD_IP)": "127.0.0.1",
        "/run/secrets/tls": tmp_path / "keys",
        "/etc/fsdist": tmp_path,
    }
    host = Host(tmp_path, places)
    for name, text in resources["ConfigMap", "lab-cluster"]["data"].items():
        (tmp_path / name).write_text(host.translate(text))

    def as_process(name):
        (container,) = pods(resources)[name]["spec"]["containers"]
        variables = {entry["name"]: entry.get("value", "") for entry in container["env"]}
        if container.get("envFrom") == [{"secretRef": {"name": "keys"}}]:
            variables |= {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
        return container["command"] + container["args"], variables

    with ExitStack() as deployments:
        for name in ("scheduler", "worker"):
            deployments.enter_context(host.start(*as_process(name)))
        host.run(*as_process("driver"))
    assert_same_table(f"{s3}/oct", reference[1])
