"""The installation that a round runs on: Pinard, its stand-ins, and what a server and its CI would do."""

import asyncio
import base64
import contextlib
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from benchmarks.campaign import features
from benchmarks.campaign.chats import Chat, Discord, Slack
from benchmarks.campaign.plan import ON_THE_LOCAL_FORGE, PEOPLE, Round
from benchmarks.campaign.traps import Traps
from tests.standins.gitlab import FakeGitLab
from tests.support.cluster import Cluster, Node
from tests.support.gitlab import use_gitlab
from tests.support.hosts import Estate, FarHost, Relay
from tests.support.power import Disk
from tests.support.site import PATIENCE, Site

_AGENTS = {"campaign": "worker", "leader": "conductor", "critic": "reviewer"}
_CI_SECONDS = 0.1
# So that the longest cuts and pauses make the daemon give a host up for lost.
_HOST_SECONDS = 6


@dataclass
class Stage:
    round: Round
    site: Site
    chat: Chat
    gitlab: FakeGitLab
    traps: Traps
    links: dict[str, list[Relay]] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)
    hosts: list[FarHost] = field(default_factory=list)
    duties: list[asyncio.Task[None]] = field(default_factory=list)
    desktop: features.Desktop | None = None
    outside: features.Outside | None = None
    disk: Disk | None = None

    @property
    def agents(self) -> Path:
        """The agents' own files: all that a confined one may write outside its workspace."""
        return self.site.folder / "agents"

    @property
    def deeds(self) -> Path:
        return self.agents / "deeds.jsonl"

    @property
    def local_repo(self) -> Path:
        return self.site.folder / ON_THE_LOCAL_FORGE

    def overtake(self, session: str) -> None:
        """A colleague pushes to the session's branch just as GitLab is asked to merge it."""
        for request in self.gitlab.project.merge_requests.values():
            if request.source_branch.endswith(session) and request.state == "opened":
                self.gitlab.before(f"PUT .*/{request.iid}/merge$", partial(self._push, request.source_branch))

    def _push(self, branch: str) -> None:
        # The worker's own push may get there first.
        with contextlib.suppress(AssertionError):
            self.gitlab.project.push(branch, {"late-" + branch.rpartition("/")[2]: "unseen\n"})

    async def down(self) -> None:
        self.dismiss()
        for host in self.hosts:
            host.process.terminate()
        await self.site.pinard("down")

    def dismiss(self) -> None:
        for duty in self.duties:
            duty.cancel()


@contextlib.asynccontextmanager
async def staged(round: Round, folder: Path) -> AsyncIterator[Stage]:
    chat = Discord() if round.chat == "discord" else Slack()
    async with chat.fake, FakeGitLab(folder / "gitlab") as gitlab:
        stage = Stage(round, Site(folder), chat, gitlab, Traps(folder / "hooks", round.without))
        async with contextlib.AsyncExitStack() as stack:
            await _add_features(stage, stack)
            stack.push_async_callback(_quietly, stage.site.close)
            [port] = await _relay(stage, stack, "gitlab", [int(gitlab.url.rpartition(":")[2])])
            gitlab.url = f"http://127.0.0.1:{port}"
            await {"single": _up, "cluster": _on_a_cluster, "host": _with_a_host}[round.layout](stage, stack)
            stack.callback(stage.dismiss)
            duties = [_serve(stage.site), _run_pipelines(gitlab), *map(_serve_host, stage.hosts)]
            stage.duties = [*map(asyncio.create_task, duties)]
            await chat.fake.until(lambda: chat.fake.open_sockets, PATIENCE)
            yield stage


async def _add_features(stage: Stage, stack: contextlib.AsyncExitStack) -> None:
    site, wanted = stage.site, stage.round.features
    if "popups" in wanted:
        stage.desktop = features.Desktop()
        stack.push_async_callback(stage.desktop.close)
        await stage.desktop.open()
        site.env |= stage.desktop.env
    if "sandbox" in wanted:
        stage.outside = features.Outside(site)
        site.env |= {"http_proxy": await stage.outside.open(stack), "no_proxy": "127.0.0.1,localhost"}
        site.config |= {"sandbox": True, "sandbox_write": [str(stage.agents)]}
    if "conductors" in wanted:
        site.config["conductors"] = features.CONDUCTORS | {"agent": "leader"}
    if "reviews" in wanted:
        site.config["review"] = {"agent": "critic"}
    if "power" in wanted:
        stage.disk = features.mount(site, stack)


async def _relay(stage: Stage, stack: contextlib.AsyncExitStack, name: str, ports: list[int]) -> list[int]:
    stage.links[name] = relays = [Relay(port) for port in ports]
    for relay in relays:
        await relay.open()
        stack.callback(relay.close)
    return [relay.port for relay in relays]


async def _up(stage: Stage, _: object, estate: Estate | None = None) -> None:
    site = stage.site
    stage.agents.mkdir()
    stage.deeds.touch()
    site.git("init", "-qb", "main", str(stage.local_repo))
    site.commit("README.md", "# docs\n", cwd=stage.local_repo)
    site.config["vignes"][ON_THE_LOCAL_FORGE] = {"path": str(stage.local_repo), "tests": {"command": "true"}}
    if not estate:
        use_gitlab(site, stage.gitlab)
    names = [f"{name}{number}" for name in ("lead", "second") for number in range(PEOPLE)]
    agent = [sys.executable, str(Path(__file__).with_name("agent.py")), str(stage.agents)]
    chat = stage.chat
    # Only an admin may run a schedule.
    role = "admin" if "schedules" in stage.round.features else "approver"
    for name in names:
        stage.gitlab.user(name)
    await (estate or site).up(
        env=chat.fake.env | stage.traps.env,
        agent="campaign",
        agents={name: {"command": [*agent, part]} for name, part in _AGENTS.items()},
        people={name: {"role": role, chat.name: chat.account(name), "gitlab": name} for name in names},
        chat={chat.name: {"channel": chat.fake.channel}},
        max_workers=PEOPLE,
        poll_seconds=0.5,
        park_seconds=3,
    )


async def _on_a_cluster(stage: Stage, stack: contextlib.AsyncExitStack) -> None:
    cluster = await stack.enter_async_context(Cluster(stage.site.folder / "cluster"))
    stage.nodes = cluster.nodes
    ports = await _relay(stage, stack, "bus", [node.port for node in cluster.nodes])
    stage.site.env |= cluster.env() | {"PINARD_NATS_URL": ",".join(f"tls://127.0.0.1:{p}" for p in ports)}
    await _up(stage, stack)


async def _with_a_host(stage: Stage, stack: contextlib.AsyncExitStack) -> None:
    estate = Estate(stage.site, stage.gitlab)
    stack.push_async_callback(_quietly, estate.close)
    stage.site.configure({"runs_on": "far"}, host_seconds=_HOST_SECONDS)
    await _up(stage, stack, estate)
    host = await estate.host("far", slots=PEOPLE, labels=["far"], agents=tuple(_AGENTS), start=False)
    host.env |= stage.traps.env
    # Over HTTP, so that a cut of GitLab's link reaches the host too.
    login = base64.b64encode(f"oauth2:{stage.gitlab.token}".encode()).decode()
    (host.home / ".gitconfig").write_text(f"[http]\n\textraHeader = Authorization: Basic {login}\n")
    await host.start()
    stage.hosts, stage.links["host"] = [host], [host.link]


async def _serve(site: Site) -> None:
    """As a service manager would, start it again whenever it ends."""
    with (site.folder / "up.log").open("a") as log:
        while True:
            await site.supervisor.wait()
            site.supervisor = await site.start("up", stdin=subprocess.DEVNULL, stdout=log, stderr=log)


async def _serve_host(host: FarHost) -> None:
    while True:
        await host.process.wait()
        await host.start(wait=False)


async def _run_pipelines(gitlab: FakeGitLab) -> None:
    project = gitlab.project
    while True:
        tested = {pipeline.sha for pipeline in project.pipelines}
        for request in project.merge_requests.values():
            if request.state == "opened" and request.sha not in tested:
                project.run_pipeline(request, "success")
            elif request.state == "merged" and request.merge_commit_sha not in tested:
                project.run_pipeline("main", "success", sha=request.merge_commit_sha)
        await asyncio.sleep(_CI_SECONDS)


async def _quietly(close: Callable[[], Awaitable[None]]) -> None:
    # Closing prints the logs, which stay in the folder anyway.
    with contextlib.redirect_stdout(None):
        await close()
