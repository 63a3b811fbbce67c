"""manifests/compose.yaml's commands, variables and volumes, with namespaces for containers.

Each gets its own files and processes, an ordinary user and, as in Docker, no user namespaces. They share this
machine's loopback and programs, so the image and Docker's network are not tested.
"""

import asyncio
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import yaml

from pinard_core.cli.operate.container import forge_of
from pinard_core.model.errors import ConfigError
from pinard_core.sandbox.environment import holds_servers_secrets
from tests.standins import puppet
from tests.support.configured_nats import free_port
from tests.support.paths import CHECKOUT
from tests.support.site import eventually

COMPOSE = (CHECKOUT / "manifests/compose.yaml").read_text()


def test_the_agents_container_gets_nothing_of_the_servers():
    server, host = yaml.safe_load(COMPOSE)["services"].values()
    assert holds_servers_secrets(server["environment"]) and not holds_servers_secrets(host["environment"])
    volumes = [{volume.partition(":")[0] for volume in each["volumes"]} for each in (server, host)]
    assert volumes[0] & volumes[1] == {"invitation"} and "invitation:/invitation:ro" in host["volumes"]


def test_a_forge_that_its_name_does_not_tell_is_the_one_with_a_token():
    origin = forge_of(
        "https://git.example.com/acme/api", {"PINARD_GITEA_TOKEN": "t", "PINARD_GITHUB_TOKEN": ""}
    )
    assert origin == ("gitea", "git.example.com", "acme/api")


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("git@gitlab.com:acme/api.git", "HTTPS"),
        ("https://me:secret@gitlab.com/acme/api", "no user or password"),
        ("/src/api", "HTTPS"),
        ("https://github.com/acme/api", "PINARD_GITHUB_TOKEN"),
    ],
)
def test_a_repository_that_cannot_be_used_is_refused_with_the_cause(address, said):
    with pytest.raises(ConfigError, match=said):
        forge_of(address, {"PINARD_GITLAB_TOKEN": "t"})


class Container:
    def __init__(self, site, service, variables):
        self.site, self.log, self.process = site, site.folder / f"{service['build']['target']}.log", None
        self.command = [sys.executable, *service["command"][1:]]
        given = {name: value or variables.get(name) for name, value in service["environment"].items()}
        self.env = {name: value for name, value in given.items() if value}
        self.env |= {
            "HOME": "/home/pinard",
            "LANG": "C.UTF-8",
            "PATH": f"/agents:{sys.prefix}/bin:/usr/bin:/bin",
        }
        self.argv = ["bwrap", "--unshare-user", "--uid", "10001", "--disable-userns", "--unshare-pid"]
        self.argv += [
            "--die-with-parent",
            "--chdir",
            "/home/pinard",
            "--proc",
            "/proc",
            "--dev",
            "/dev",
            "--tmpfs",
            "/tmp",
        ]
        for path in ("/usr", "/bin", "/lib", "/lib64", "/etc", sys.base_prefix, sys.prefix, CHECKOUT):
            self.argv += ["--ro-bind-try", path, path]
        for name, path, *mode in (volume.split(":") for volume in service["volumes"]):
            (site.folder / name).mkdir(exist_ok=True)
            self.argv += ["--ro-bind" if mode else "--bind", site.folder / name, path]

    async def start(self):
        with self.log.open("w") as log:
            options = {"env": self.env, "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = await asyncio.create_subprocess_exec(*self.argv, *self.command, **options)

    async def says(self, text):
        await eventually(lambda: text in self.log.read_text() or self.process.returncode is not None, text)
        assert text in self.log.read_text()

    async def kill(self):
        """Ending its first process ends them all, as in any container."""
        if self.process and self.process.returncode is None:
            for first in psutil.Process(self.process.pid).children():
                first.kill()
            await self.process.wait()
            print(self.log.read_text())

    async def pinard(self, *words):
        argv = (*self.argv, sys.executable, "-Pm", "pinard_core", *words)
        process = await asyncio.create_subprocess_exec(*argv, env=self.env, stdout=subprocess.PIPE)
        out, _ = await process.communicate()
        assert process.returncode == 0, out
        return out.decode()


@pytest.fixture
async def containers(site, gitlab):
    if not shutil.which("bwrap") or "--disable-userns" not in subprocess.getoutput("bwrap --help"):
        pytest.skip("needs bubblewrap 0.8")
    gitlab.project.push("main", {"README.md": "# api\n", ".gitlab-ci.yml": "test:\n  script: make test\n"})
    variables = gitlab.env | {"PINARD_REPOSITORY": gitlab.project.http_url, "HOST_GIT_TOKEN": gitlab.token}
    text = re.sub(r"\$\{(\w+)(?::-(.*?)|:\?.*?)?\}", lambda v: variables.get(v[1], v[2]), COMPOSE)
    text = text.replace("server:7443", f"127.0.0.1:{free_port()}").replace("0.0.0.0", "127.0.0.1")
    services = yaml.safe_load(text.replace("7470", str(free_port())))["services"]
    server, host = (Container(site, services[name], variables) for name in ("server", "host"))
    (agent := site.folder / "puppet").write_text(f"#!/bin/sh\nexec {' '.join(puppet.command())}\n")
    agent.chmod(0o755)
    host.argv += ["--ro-bind", agent, "/agents/puppet"]
    server.command += ["agents.puppet.command=puppet", "poll_seconds=0.2"]
    yield server, host
    await host.kill()
    await server.kill()


@pytest.mark.long
async def test_from_the_first_start_to_a_merge(containers, gitlab):
    server, host = containers
    await both_start(server, host)
    await server.pinard("spawn", "api", "!commit a.txt hello")
    request = await eventually(lambda: gitlab.project.merge_requests.get(1), "the host has pushed")
    gitlab.project.run_pipeline(request, "success")
    await a_restart_keeps_the_host_and_its_session(server, host)

    async def merge_ask():
        asks = json.loads(await server.pinard("asks", "--json"))
        return next((ask for ask in asks if ask["kind"] == "needs_approval"), None)

    await server.pinard("decide", (await eventually(merge_ask))["id"], "approve")
    await eventually(lambda: request.state == "merged")


async def both_start(server, host):
    await host.start()
    await host.says("Waiting to join")
    await server.start()
    await server.says("Pinard is ready")
    await host.says("Agents: puppet")

    async def offers_its_agent():
        return json.loads(await server.pinard("hosts", "--json"))["hosts"][0]["agents"]

    await eventually(offers_its_agent)


async def a_restart_keeps_the_host_and_its_session(server, host):
    for container in (host, server):
        await container.kill()
        await container.start()
    await server.says("Pinard is ready")
    await host.says("Agents: puppet")
    assert "Joined" not in host.log.read_text() and not list(Path(server.site.folder, "invitation").iterdir())
    [machine] = json.loads(await server.pinard("hosts", "--json"))["hosts"]
    assert len(machine["sessions"]) == 1 and not machine["confines"]
