"""`pinard daemon`, and upgrading under it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pinard_bot
import pinard_core
from pinard_core.bus.credentials import connect
from pinard_core.bus.view import View
from pinard_core.client.public import PUBLIC
from pinard_core.model.commands import LOCAL
from pinard_core.model.events import TurnEnded
from pinard_core.supervisor.upgrade import Installation
from tests.support.site import eventually, is_alive

CODE = Path(pinard_core.__file__).parent


def install(folder):
    """As an installer lays it out, but quicker to notice the next one."""
    shutil.copytree(CODE, folder / "pinard_core")
    upgrade = folder / "pinard_core/supervisor/upgrade.py"
    upgrade.write_text(upgrade.read_text().replace("_LOOK_SECONDS = 1\n", "_LOOK_SECONDS = 0.1\n"))
    (folder / "pinard-9.dist-info").mkdir()
    (folder / "pinard-9.dist-info/RECORD").touch()


@pytest.mark.long
async def test_it_runs_detached_and_takes_up_an_upgrade_with_no_turn_disturbed(site):
    packages, gate = site.folder / "packages", site.folder / "gate"
    pid_file, log = site.root / ".state/daemon.pid", site.root / "logs/aoc-daemon.log"
    install(packages)
    site.env["PYTHONPATH"] = str(packages)
    site.configure(runtime="process")
    assert "ready" in (await site.pinard("daemon", "start")).out
    supervisor, daemon = int(pid_file.read_text()), site.pid("daemon")
    assert str(supervisor) in (await site.pinard("daemon", "status")).out

    async with connect(site.vignoble, LOCAL) as site.bus, View.follow(site.bus, *PUBLIC) as site.view:
        id = await site.spawn(f"!wait {gate}")
        worker = (await site.session(id, state="working", runtime="running")).worker_pid

        module = packages / "pinard_core/app/daemon/process.py"
        source = module.read_text()
        module.write_text(f"import half_installed\n{source}")
        await eventually(lambda: "half_installed" in log.read_text())
        assert site.pid("daemon") == daemon

        module.write_text(source.replace("Serving %s.", "The new code serves %s."))
        await eventually(lambda: log.read_text().count("Pinard is ready") == 2)
        await eventually(lambda: "The new code serves" in log.read_text())
        assert (site.pid("up"), int(pid_file.read_text())) == (supervisor, supervisor)
        gate.touch()
        assert (await site.event(id, TurnEnded)).outcome == "finished"
        assert len(site.prompts) == 1

    await site.pinard("daemon", "stop")
    assert (is_alive(supervisor), pid_file.exists(), is_alive(worker)) == (False, False, True)
    await site.pinard("daemon", "status", status=1)


async def test_a_restart_stays_in_the_foreground(site):
    await site.up()
    supervisor, daemon = site.pid("up"), site.pid("daemon")
    assert "ready" in (await site.pinard("daemon", "restart")).out
    assert site.pid("up") == supervisor
    assert site.pid("daemon") not in (daemon, None)


def test_a_bot_that_does_not_import_fails_the_rehearsal(site):
    site.configure()
    shutil.copytree(Path(pinard_bot.__file__).parent, bot := site.folder / "packages/pinard_bot")
    (bot / "outbound/poster.py").write_text("import half_installed\n")
    env = site.env | {"PYTHONPATH": str(bot.parent), "DISCORD_TOKEN": "dummy"}
    argv = [sys.executable, "-P", "-m", "pinard_core.supervisor.rehearsal", site.root]
    assert "half_installed" in subprocess.run(argv, env=env, capture_output=True, text=True).stderr


async def test_start_says_why_it_could_not(site):
    site.configure(max_wokers=2)
    assert "max_workers" in (await site.pinard("daemon", "start", status=1)).out
    assert site.pid("up") is None


def test_a_checkout_is_no_installation(tmp_path, monkeypatch):
    (tmp_path / "pinard_core").mkdir()
    (code := tmp_path / "pinard_core/__init__.py").touch()
    monkeypatch.setattr(pinard_core, "__file__", str(code))
    assert not Installation().installed
    (tmp_path / "pinard-9.dist-info").mkdir()
    (tmp_path / "pinard-9.dist-info/RECORD").touch()
    assert Installation().installed
