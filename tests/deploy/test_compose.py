import json
import shutil
import socket
import stat
import subprocess
from contextlib import ExitStack, suppress

import pytest
from s3fs import S3FileSystem

import fsdist
from testbed.servers import free_port
from tests.clusters.rig import ROOT, assert_same_table, listening, wait_until
from tests.deploy.containers import Host


@pytest.fixture(scope="module")
def prepared(tool, tmp_path_factory, reference):
    """A copy of deploy/ after `prepare`, in a folder with an awkward name."""
    tool("openssl")
    folder = tmp_path_factory.mktemp("compose") / "my $scans"
    shutil.copytree(ROOT / "deploy", folder, ignore=shutil.ignore_patterns(".env"))
    subprocess.run([folder / "compose/prepare", reference[0], folder / "state"], check=True)
    return folder


@pytest.fixture(scope="module")
def project(tool, prepared):
    """The file as Compose understands it. Compose refuses any key that it does not know."""
    command = [tool("docker-compose"), "--profile", "driver", "config", "--format", "json"]
    text = subprocess.check_output(command, cwd=prepared / "compose", text=True)
    return json.loads(text.replace("$$", "$"))


def paired_ports():
    """Yield free ports whose twins 10,000 above, which SeaweedFS takes too, are free as well."""
    for port in range(11_000, 20_000):
        with suppress(OSError), ExitStack() as probes:
            for each in (port, port + 10_000):
                probes.enter_context(socket.create_server(("127.0.0.1", each)))
            probes.close()
            yield port


def test_every_container_is_confined_and_limited(project):
    for service in project["services"].values():
        assert service["user"].split(":")[0] != "0"
        assert service["read_only"]
        assert service["cap_drop"] == ["ALL"]
        assert service["security_opt"] == ["no-new-privileges:true"]
        assert {"cpus", "mem_limit", "pids_limit"} <= service.keys()


def test_nothing_can_be_reached_from_outside(project):
    assert [network["internal"] for network in project["networks"].values()] == [True]
    for service in project["services"].values():
        assert not {"ports", "network_mode"} & service.keys()


def test_secrets_are_private_files_that_go_only_where_they_are_needed(project, prepared):
    secrets = prepared / "state/secrets"
    assert {stat.S_IMODE(path.stat().st_mode) for path in secrets.iterdir()} == {0o600}
    assert (secrets / "aws_credentials").read_text().split()[-1] not in json.dumps(project)
    given = {
        name: {secret["source"] for secret in service["secrets"]}
        for name, service in project["services"].items()
    }
    assert "aws_credentials" not in given["scheduler"]
    assert "tls.key" not in given["s3-server"]


def test_preparing_again_keeps_the_keys(prepared, reference):
    secret = (prepared / "state/secrets/s3_users").read_text()
    command = [prepared / "compose/prepare", reference[0], prepared / "state"]
    assert "has keys already" in subprocess.run(command, capture_output=True, text=True).stderr
    assert (prepared / "state/secrets/s3_users").read_text() == secret


def test_the_services_commands_give_a_local_runs_table(
    tool, project, reference, tmp_path, monkeypatch
):
    tool("weed")
    ports = dict(zip(("9333", "8080", "8888", "8333"), paired_ports(), strict=False))
    addresses = {
        **{f"={port}": f"={own}" for port, own in ports.items()},
        "s3-server:8333": f"127.0.0.1:{ports['8333']}",
        "=s3-server": "=127.0.0.1",
        "scheduler:8786": f"127.0.0.1:{free_port()}",
        "=/tmp/": "=",
    }

    def as_process(name):
        """Give a service only the secrets and volumes that the file gives it."""
        service = project["services"][name]
        places = addresses | {
            secret["target"]: project["secrets"][secret["source"]]["file"]
            for secret in service["secrets"]
        }
        places |= {volume["target"]: volume["source"] for volume in service.get("volumes", [])}
        command = (service.get("entrypoint") or ["fsdist"]) + (service.get("command") or [])
        return Host(tmp_path, places), command, service.get("environment", {})

    with ExitStack() as services:
        started = {}
        for name in ("s3-server", "scheduler", "worker"):
            host, command, variables = as_process(name)
            started[name] = services.enter_context(host.start(command, variables))
        server = started["s3-server"].pid
        wait_until(lambda: ("127.0.0.1", ports["8333"]) in listening(server))
        assert {host for host, _ in listening(server)} == {"127.0.0.1"}
        host, command, variables = as_process("bucket")
        host.run(command, variables)

        host, command, variables = as_process("fsdist")
        config = "/etc/fsdist/cluster.toml"
        with open(host.places[config]) as mounted:
            (tmp_path / "cluster.toml").write_text(host.translate(mounted.read()))
        host.places[config] = tmp_path / "cluster.toml"
        for arguments in (["ingest", "oct", "/scans"], ["screen"]):
            host.run([*command, *arguments, "s3://fsdist/oct", "--config", config], variables)

        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_PROFILE"):
            monkeypatch.delenv(name, raising=False)
        for name, value in variables.items():
            monkeypatch.setenv(name, host.translate(value))
        S3FileSystem.clear_instance_cache()
        services.callback(S3FileSystem.clear_instance_cache)
        assert_same_table("s3://fsdist/oct", reference[1])
        assert not fsdist.verify("s3://fsdist/oct").failed
        with pytest.raises(PermissionError):
            S3FileSystem(anon=True).cat("fsdist/oct/fsdist.json")
