import asyncio
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from pinard_core.bus.auth.access import Access
from pinard_core.config.schema import AgentSettings, Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.host.interface import Liveness
from pinard_core.host.local import LocalHost
from pinard_core.model.errors import PinardError, UsageError
from pinard_core.plugins.installed_agents import profile_of
from pinard_core.system.processes import Process, family, stop
from pinard_core.worker.session.assignment import Job
from tests.host.support import Repository, process_in, until
from tests.support.records import a_session

LISTENER = (sys.executable, str(Path(__file__).with_name("listener.py")))
ORPHAN = AgentSettings(command=("sh", "-c", "sleep 300 >/dev/null 2>&1 & echo $! > orphan"))
DAEMON = """
import asyncio, json, sys
from pathlib import Path
from pinard_core.config.vignoble import Vignoble
from pinard_core.host.interface import Job
from pinard_core.host.local import LocalHost

async def main(root, worker, runtime, *jobs):
    host = LocalHost(Vignoble(Path(root)), json.loads(worker))
    await host.warm(runtime)
    for job in jobs:
        await host.launch(Job.model_validate_json(job))
    print("ready", flush=True)
    await asyncio.Event().wait()

asyncio.run(main(*sys.argv[1:]))
"""


class Site:
    def __init__(self, root, repo):
        root.mkdir(parents=True)
        self.root, self.repo, self.jobs, self.daemons = root, repo, [], []
        self.hosts = []
        self.host = self.new_host()

    def new_host(self, worker=LISTENER):
        self.hosts.append(host := LocalHost(Vignoble(self.root), worker))
        return host

    def job(self, id="api--api-1", agent=ORPHAN, launch=1, task="Fix it", **vigne):
        workspace = str(self.root / "workspaces" / id)
        job = Job(
            session=a_session(id, workspace=workspace, launch=launch, task=task),
            vigne=Vigne(path=self.repo.path, **{"runtime": "process"} | vigne),
            agent=agent,
            access=Access(url="nats://127.0.0.1:1", seed="the-bus-seed"),
        )
        self.jobs.append(job)
        return job

    def folder(self, job):
        return self.root / ".state/workers" / job.session.id

    async def got(self, job, pid):
        file = self.folder(job) / f"got-{pid}.json"
        await until(file.exists)
        return json.loads(file.read_text())

    def workers(self):
        """What the runtime shows: the holders of spares and of assigned workers."""
        folder = str(self.root / ".state/spares")
        found = (p for p in psutil.process_iter(["cmdline", "name"]) if "tmux" not in p.info["name"])
        pids = (p.pid for p in found if (p.info["cmdline"] or [""])[-1].startswith(folder))
        return set(filter(None, map(Process.find, pids)))

    def server(self):
        [server] = self.host._servers
        return server._process

    async def daemon(self, runtime, *jobs, worker=LISTENER):
        argv = [sys.executable, "-c", DAEMON, self.root, json.dumps(worker), runtime]
        argv += [job.model_dump_json() for job in jobs]
        daemon = await asyncio.create_subprocess_exec(*argv, stdout=subprocess.PIPE, start_new_session=True)
        self.daemons.append(daemon)
        return daemon

    async def close(self):
        for daemon in self.daemons:
            await kill(daemon)
        await self.host.close()
        await asyncio.gather(*(self.host.stop(job.session) for job in self.jobs))
        await stop(self.workers())
        await asyncio.gather(*(host.close() for host in self.hosts))


async def kill(daemon):
    if daemon.returncode is None:
        os.killpg(daemon.pid, signal.SIGKILL)
    await daemon.wait()


def tmux(*args):
    return subprocess.run(["tmux", "-L", "pinard-test", *args], capture_output=True, text=True).stdout


@pytest.fixture
async def site(tmp_path, monkeypatch):
    sockets = tempfile.mkdtemp(dir="/tmp")
    monkeypatch.setenv("TMUX_TMPDIR", sockets)
    monkeypatch.setenv("HOME", str(tmp_path))
    site = Site(tmp_path / "vignoble-test", Repository(tmp_path / "my repo", tmp_path))
    yield site
    await site.close()
    shutil.rmtree(sockets)


@pytest.mark.parametrize("runtime", ["process", "tmux"])
async def test_a_worker_is_launched_adopted_and_stopped_with_its_orphans(site, runtime):
    job = site.job(runtime=runtime, task="é" * 150_000)
    assert await site.host.probe(job.session) is Liveness.STOPPED
    pid = await site.host.launch(job)
    assert (await site.got(job, pid))["job"]["session"]["task"] == job.session.task
    orphan = await process_in(site.folder(job) / "orphan")

    later = site.new_host()
    assert await later.launch(job) == pid
    assert await later.probe(job.session) is Liveness.ALIVE
    await later.stop(job.session)
    assert (Process.find(pid), orphan.alive) == (None, False)
    assert await site.host.probe(job.session) is Liveness.STOPPED


async def test_the_next_launch_stops_what_a_killed_worker_left_and_keeps_its_files(site):
    job = site.job()
    await site.got(job, pid := await site.host.launch(job))
    orphan = await process_in(site.folder(job) / "orphan")
    (draft := Path(job.session.workspace, "draft.txt")).write_text("mine")
    os.kill(pid, signal.SIGKILL)
    await site.host.exited(job.session)
    assert await site.host.probe(job.session) is Liveness.DEAD
    assert await site.host.launch(site.job(launch=2)) != pid
    assert (orphan.alive, draft.read_text()) == (False, "mine")


async def test_secrets_reach_no_agent_worker_or_tmux(site, monkeypatch):
    secrets = {"SLACK_BOT_TOKEN": "hush-1", "PINARD_NATS_URL": "hush-2", "ANTHROPIC_API_KEY": "hush-3"}
    for name, value in (secrets | {"HOUSE_KEY": "hush-house", "TEAM": "red"}).items():
        monkeypatch.setenv(name, value)
    agent = ORPHAN.but(pass_env=("HOUSE_*",), env={"MODE": "fast"})
    job = site.job(agent=agent, runtime="tmux", pass_env=("TEAM", "SLACK_*"), post_create=("env > env.txt",))
    got = await site.got(job, await site.host.launch(job))
    assert got["agent_env"].items() >= {"HOUSE_KEY": "hush-house", "TEAM": "red", "MODE": "fast"}.items()
    assert not secrets.keys() & (got["agent_env"] | got["git_env"]).keys()
    prepared = Path(job.session.workspace, "env.txt").read_text()
    assert "TEAM=red" in prepared and "hush-1" not in prepared
    [holder] = site.workers()
    server = psutil.Process(holder.pid).parent()
    assert server.name().startswith("tmux")
    shown = f"{got['own_env']} {server.environ()} {server.cmdline()} {tmux('show-environment', '-g')}"
    shown += str(psutil.Process(site.server().pid).environ())
    assert "PATH=" in shown and "hush" not in shown and "the-bus-seed" not in shown


async def test_two_vignobles_of_one_name_leave_each_other_alone(site, tmp_path):
    twin = Site(tmp_path / "other/vignoble-test", Repository(tmp_path / "other/repo", tmp_path))
    ours, theirs = site.job(runtime="tmux"), twin.job(runtime="tmux")
    try:
        await site.got(ours, await site.host.launch(ours))
        await twin.got(theirs, await twin.host.launch(theirs))
        [pid] = (holder.pid for holder in twin.workers())
        assert tmux("list-sessions", "-F", "#S").split() == ["api--api-1", f"api--api-1-{pid}"]
        assert (await twin.host.attach_command(theirs.session))[-1] == f"=api--api-1-{pid}"
    finally:
        await twin.close()
    assert await site.host.probe(ours.session) is Liveness.ALIVE
    assert (await process_in(site.folder(ours) / "orphan")).alive


@pytest.mark.parametrize("runtime", ["process", "tmux"])
async def test_a_launch_uses_the_spare_and_a_used_or_dead_spare_is_replaced(site, runtime):
    await site.host.warm(runtime)
    [first] = await until(site.workers)
    first.signal(signal.SIGKILL)
    [second] = await until(lambda: site.workers() - {first})
    await until(lambda: site.host._reserves[runtime]._spare)
    await site.got(job := site.job(runtime=runtime), pid := await site.host.launch(job))
    assert site.host._launched(job.session).shown == second
    [third] = await until(lambda: site.workers() - {second})
    await site.host.close()
    await asyncio.wait_for(third.exited(), 30)
    assert second.alive and Process.find(pid) and not site.server().alive


@pytest.mark.parametrize("runtime", ["process", "tmux"])
async def test_forks_share_nothing_and_outlive_their_server_which_is_replaced(site, runtime):
    jobs = [site.job(f"api--api-{n}", runtime=runtime) for n in range(3)]
    pids = [await site.host.launch(job) for job in jobs[:2]]
    one, two = [await site.got(job, pid) for job, pid in zip(jobs, pids, strict=False)]
    assert one["random"] != two["random"]
    assert one["terminal"] is (runtime == "tmux")
    server = site.server()
    for worker in map(psutil.Process, pids):
        # Its three standard descriptors, and its own holder's connection.
        assert (worker.ppid(), worker.num_fds()) == (server.pid, 4)

    server.signal(signal.SIGKILL)
    await server.exited()
    await site.got(jobs[2], await site.host.launch(jobs[2]))
    assert site.server() != server
    assert [await site.host.probe(job.session) for job in jobs] == [Liveness.ALIVE] * 3
    await asyncio.gather(*(site.host.stop(job.session) for job in jobs))
    assert not site.workers()


@pytest.mark.parametrize("runtime", ["process", "tmux"])
async def test_a_worker_outlives_its_daemon(site, runtime):
    daemon = await site.daemon(runtime, job := site.job(runtime=runtime))
    assert await daemon.stdout.readline() == b"ready\n"
    [server] = (p for p in psutil.Process(daemon.pid).children() if "--fork-server" in p.cmdline())
    await kill(daemon)
    await until(lambda: not Process.find(server.pid))
    await until(lambda: list(site.folder(job).glob("got-*")))
    assert await site.host.probe(job.session) is Liveness.ALIVE


async def test_a_spare_exits_when_its_daemon_is_killed_before_it_listens(site):
    daemon = await site.daemon("process", worker=("sh", "-c", 'kill -STOP $$; exec "$@"', "sh", *LISTENER))
    assert await daemon.stdout.readline() == b"ready\n"
    [spare] = await until(site.workers)
    children = psutil.Process(daemon.pid).children()
    [server] = await until(lambda: [p for p in children if p.status() == psutil.STATUS_STOPPED])
    await kill(daemon)
    with contextlib.suppress(psutil.NoSuchProcess):
        server.resume()
    await until(lambda: not Process.find(server.pid))
    await asyncio.wait_for(spare.exited(), 30)
    assert not site.workers()


async def test_a_launch_killed_during_post_create_is_mended_by_the_next(site, tmp_path):
    once = f"mkdir built; test -e {tmp_path}/stuck || {{ echo $$ > {tmp_path}/stuck; sleep 300; }}"
    job = site.job(post_create=(f"set -e; {once}; touch built/done",))
    daemon = await site.daemon("process", job)
    stuck = family([await process_in(tmp_path / "stuck")])
    await kill(daemon)
    await site.got(job, await site.host.launch(job))
    assert not any(process.alive for process in stuck)
    assert Path(job.session.workspace, "built/done").exists()
    assert site.repo.worktrees() == 2


async def test_a_stop_does_not_wait_for_post_create(site, tmp_path):
    job = site.job(post_create=(f"echo $$ > {tmp_path}/stuck; sleep 300",))
    launching = asyncio.create_task(site.host.launch(job))
    await process_in(tmp_path / "stuck")
    await site.host.stop(job.session)
    with pytest.raises(PinardError, match="post_create"):
        await launching
    assert not site.workers()


async def test_twenty_launches_at_once_give_twenty_worktrees(site):
    jobs = [site.job(f"api--api-{n}", runtime="tmux") for n in range(20)]
    pids = await asyncio.gather(*map(site.host.launch, jobs))
    await asyncio.gather(*map(site.got, jobs, pids))
    assert site.repo.worktrees() == 21
    assert set(tmux("list-sessions", "-F", "#S").split()) == {job.session.id for job in jobs}


async def test_a_failed_launch_says_why_and_leaves_no_process(site):
    with pytest.raises(PinardError, match=r"(?s)post_create command.*no such package"):
        await site.host.launch(site.job(post_create=("echo no such package; false",)))
    assert (site.workers(), site.repo.worktrees()) == (set(), 1)
    with pytest.raises(PinardError, match=r"(?s)ended as it started.*No module named absent"):
        await site.new_host((sys.executable, "-m", "absent")).launch(site.job(launch=2))


async def test_a_worker_that_is_killed_as_it_starts_is_replaced(site, tmp_path):
    killed_once = ("sh", "-c", f'mkdir {tmp_path}/once 2>/dev/null && kill -9 $$; exec "$@"', "sh", *LISTENER)
    pid = await site.new_host(killed_once).launch(job := site.job())
    assert (await site.got(job, pid))["job"]["session"]["id"] == job.session.id
    assert (tmp_path / "once").exists()
    assert site.repo.worktrees() == 2


async def test_a_wrong_agent_or_runtime_gets_the_cause(site):
    agents = {"house": ORPHAN, "claude-code": AgentSettings(command=("absent-agent",))}
    assert await site.host.choose_agent("", agents) == "house"
    with pytest.raises(UsageError, match="Did you mean 'house'"):
        await site.host.choose_agent("hose", agents)
    with pytest.raises(UsageError, match="no program `absent-agent`"):
        await site.host.choose_agent("claude-code", agents)
    with pytest.raises(UsageError, match="Did you mean 'tmux'"):
        await site.host.warm("tmx")


def test_settings_override_a_built_in_agent_key_by_key():
    changed = profile_of("claude-code", {"claude-code": AgentSettings(command=("mine",))})
    assert changed == profile_of("claude-code", {}).but(command=("mine",))
