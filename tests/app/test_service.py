"""`pinard service`, with stand-ins for the service managers."""

import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pinard_core.app.service import files
from pinard_core.app.service.files import Service
from pinard_core.app.service.managers import Launchd
from tests.standins import puppet, service_manager
from tests.support.configured_nats import free_port
from tests.support.site import eventually, is_alive

ODD = "a b 5%h $HOME ${PATH} R&D é"
linux = pytest.mark.skipif(sys.platform != "linux", reason="systemd is for Linux")


@pytest.fixture
def managed(site):
    service_manager.install(site.folder / "bin")
    site.env["PATH"] = f"{site.folder / 'bin'}:{site.env['PATH']}"
    (site.home / "manager").mkdir()
    return site


@pytest.mark.parametrize("name", ["plain", "a b 5%h R&D", ODD, 'it\'s "so" \\ ; <x>\n'])
def test_odd_paths_reach_the_program_as_they_are(tmp_path, name):
    (folder := tmp_path / name).mkdir()
    (python := folder / "python").write_text('#!/bin/sh\nprintf "%s\\0" "$PATH" "$@"\n')
    python.chmod(0o755)
    service, env = Service("server", folder), {"PATH": str(folder)}
    (unit := tmp_path / f"{service.name}.service").write_bytes(files.systemd_unit(service, str(python), env))
    job = plistlib.loads(files.launchd_plist(service, str(python), env, tmp_path / "log"))
    for argv, variables in (
        service_manager.read_unit(unit.read_text()),
        (job["ProgramArguments"], job["EnvironmentVariables"]),
    ):
        path, *words = subprocess.check_output(argv, env=variables, text=True).split("\0")[:-1]
        assert (path, words[-3:]) == (str(folder), ["up", "--vignoble", str(folder)])
    if shutil.which("systemd-analyze"):
        said = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
        assert said.returncode == 0 and service.name not in said.stderr, said.stderr


def test_a_service_gets_the_absolute_folders_of_the_path_and_no_secret():
    terminal = {"PATH": "/a::.:node_modules/.bin:/b:/a", "LANG": "C.UTF-8", "SLACK_BOT_TOKEN": "secret"}
    assert files.environment(terminal, "/venv/bin") == {"PATH": "/a:/b:/venv/bin", "LANG": "C.UTF-8"}


def test_two_folders_of_one_name_get_two_services():
    assert Service("server", Path("/a/team")).name != Service("server", Path("/b/team")).name


@linux
async def test_nothing_is_written_where_the_service_could_not_run(managed):
    site, units = managed, managed.home / ".config/systemd/user"
    (site.root / "vignes.yaml").write_text("vigness:")
    assert "vigness" in (await site.pinard("service", "install", status=2)).err
    site.configure()
    (site.home / "manager/no-bus").touch()
    assert "not by su" in (await site.pinard("service", "install", status=1)).err
    assert not units.exists()

    (site.home / "manager/no-bus").unlink()
    site.root = site.root.rename(site.home / "vignoble")
    (units / "default.target.wants").mkdir(parents=True)
    (units / "default.target.wants/pinard@vignoble.service").touch()
    assert "disable --now pinard@vignoble" in (await site.pinard("service", "install", status=1)).err
    assert not list(units.glob("*.service"))


def test_launchd_loads_a_job_once_and_unloads_it(managed, monkeypatch):
    for name in ("HOME", "PATH"):
        monkeypatch.setenv(name, managed.env[name])
    (python := managed.folder / "python").write_text("#!/bin/sh\nexec tail -f /dev/null\n")
    python.chmod(0o755)
    launchd = Launchd(Service("host", managed.root))
    launchd.check()
    launchd.stop()
    launchd.file.parent.mkdir(parents=True)
    launchd.file.write_bytes(launchd.text(str(python), {"PATH": os.defpath}))
    launchd.start()
    launchd.start()
    assert launchd.is_running()
    launchd.remove()
    assert not launchd.is_running() and not launchd.file.exists()


@linux
@pytest.mark.long
async def test_a_server_and_a_host_as_services(managed):
    site = managed
    (site.folder / ODD).mkdir()
    site.root = site.root.rename(site.folder / ODD / site.root.name)
    await site.up(listen=f"127.0.0.1:{free_port()}", env={"SOME_API_KEY": "dummy-key"})
    id = await site.spawn("!say hello")
    await site.prompted("hello")
    await it_takes_over_from_a_terminal(site)
    await only_a_change_restarts_it(site)
    await a_host_runs_as_one(site)
    await old_logs_go_by_themselves(site)
    await site.send(id, "!say still here")
    await site.prompted("still here")

    await site.pinard("service", "uninstall")
    assert not site.pid("up") and not list(site.home.glob(".config/systemd/user/**/*.service"))
    assert "No service" in (await site.pinard("service", "uninstall")).out
    [agent] = puppet.pids(site.log)
    assert is_alive(agent)


async def it_takes_over_from_a_terminal(site):
    said = await site.pinard("service", "install")
    await eventually(lambda: site.supervisor.returncode is not None)
    await eventually(lambda: site.pid("daemon"))
    assert "enable-linger" in said.err and "SOME_API_KEY" in said.err
    [unit] = site.home.glob(".config/systemd/user/default.target.wants/*")
    assert "dummy-key" not in unit.read_text()


async def only_a_change_restarts_it(site):
    (site.home / "manager/linger").touch()
    before, said = site.pid("up"), await site.pinard("service", "install")
    assert site.pid("up") == before and "linger" not in said.err
    site.env["PATH"] += f":/{ODD}"
    await site.pinard("service", "install")
    after = await eventually(lambda: site.pid("up"))
    assert after != before and f":/{ODD}" in Path(f"/proc/{after}/environ").read_text()


async def a_host_runs_as_one(site):
    folder = site.folder / ODD / "host"
    await site.pinard("host", "join", (await site.pinard("host", "invite", "one")).out, "--folder", folder)
    log = old_log(folder / ".state/workers/api--api-ended/worker.log")
    site.env["PINARD_GITEA_TOKEN"] = "dummy-token"
    said = await site.pinard("service", "install", "--folder", folder)
    del site.env["PINARD_GITEA_TOKEN"]
    assert "SOME_API_KEY" in said.err and "PINARD_GITEA_TOKEN" not in said.err
    await eventually(lambda: "Serving test as one" in (site.home / "manager/output.log").read_text())
    await eventually(lambda: not log.exists(), "the host's own gc has run")
    await site.pinard("service", "uninstall", "--folder", folder)


async def old_logs_go_by_themselves(site):
    log = old_log(site.root / "logs/daemon.log.1")
    os.utime(site.vignoble.name_file, (0, 0))
    await eventually(lambda: "gc: Removed 1 log." in (site.root / "logs/up.log").read_text())
    assert not log.exists()


def old_log(file):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch()
    os.utime(file, (0, 0))
    return file
