"""The installation that a round runs on: Pinard, its stand-ins, and what a server and its CI would do."""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from benchmarks.campaign.link import Link
from benchmarks.campaign.plan import ON_THE_LOCAL_FORGE, PEOPLE, Round
from benchmarks.campaign.traps import Traps
from tests.standins.gitlab import FakeGitLab
from tests.standins.slack import FakeSlack
from tests.support.cluster import Cluster, Node
from tests.support.gitlab import use_gitlab
from tests.support.site import PATIENCE, Site

_CI_SECONDS = 0.1


@dataclass
class Stage:
    site: Site
    slack: FakeSlack
    gitlab: FakeGitLab
    traps: Traps
    links: dict[str, list[Link]]
    local_repo: Path
    nodes: list[Node] = field(default_factory=list)
    stopping: bool = False

    @property
    def deeds(self) -> Path:
        return self.site.folder / "deeds.jsonl"

    def overtake(self, session: str) -> None:
        """A colleague pushes to the session's branch just as GitLab is asked to merge it."""
        project = self.gitlab.project
        for request in project.merge_requests.values():
            if request.source_branch.endswith(session) and request.state == "opened":
                self.gitlab.before(f"PUT .*/{request.iid}/merge$", partial(self._push, request.source_branch))

    def _push(self, branch: str) -> None:
        # The worker's own push may get there first.
        with contextlib.suppress(AssertionError):
            self.gitlab.project.push(branch, {"late-" + branch.rpartition("/")[2]: "unseen\n"})

    async def serve(self) -> None:
        """As a service manager would, start `pinard up` again whenever it ends."""
        with (self.site.folder / "up.log").open("a") as log:
            while not self.stopping:
                self.site.supervisor = await self.site.start(
                    "up", stdin=subprocess.DEVNULL, stdout=log, stderr=log
                )
                await self.site.supervisor.wait()

    async def run_pipelines(self) -> None:
        project = self.gitlab.project
        while True:
            tested = {pipeline.sha for pipeline in project.pipelines}
            for request in project.merge_requests.values():
                if request.state == "opened" and request.sha not in tested:
                    project.run_pipeline(request, "success")
                elif request.state == "merged" and request.merge_commit_sha not in tested:
                    project.run_pipeline("main", "success", sha=request.merge_commit_sha)
            await asyncio.sleep(_CI_SECONDS)


@contextlib.asynccontextmanager
async def staged(round: Round, folder: Path) -> AsyncIterator[Stage]:
    async with contextlib.AsyncExitStack() as stack:
        slack = await stack.enter_async_context(FakeSlack())
        gitlab = await stack.enter_async_context(FakeGitLab(folder / "gitlab"))
        link = await stack.enter_async_context(Link(int(gitlab.url.rpartition(":")[2])))
        gitlab.url = f"http://127.0.0.1:{link.port}"
        site = Site(folder)
        stack.push_async_callback(_close, site)
        stage = Stage(
            site, slack, gitlab, Traps(folder / "hooks", round.without), {"gitlab": [link]}, folder / "docs"
        )
        _configure(stage)
        if round.layout == "cluster":
            await _use_a_cluster(stage, stack)
        for duty in (stage.serve, stage.run_pipelines):
            stack.callback(asyncio.create_task(duty()).cancel)
        await slack.until(lambda: slack.open_sockets, PATIENCE)
        yield stage


async def _use_a_cluster(stage: Stage, stack: contextlib.AsyncExitStack) -> None:
    cluster = await stack.enter_async_context(Cluster(stage.site.folder / "cluster"))
    stage.nodes = cluster.nodes
    stage.links["bus"] = links = [await stack.enter_async_context(Link(node.port)) for node in cluster.nodes]
    urls = ",".join(f"tls://127.0.0.1:{link.port}" for link in links)
    stage.site.env |= cluster.env() | {"PINARD_NATS_URL": urls}


def _configure(stage: Stage) -> None:
    site = stage.site
    stage.deeds.touch()
    site.git("clone", "-q", str(site.repo), str(stage.local_repo))
    site.git("remote", "remove", "origin", cwd=stage.local_repo)
    use_gitlab(site, stage.gitlab)
    site.env |= stage.slack.env | stage.traps.env
    site.config["vignes"][ON_THE_LOCAL_FORGE] = {"path": str(stage.local_repo), "tests": {"command": "true"}}
    names = [f"{name}{number}" for name in ("lead", "second") for number in range(PEOPLE)]
    site.configure(
        agent="campaign",
        agents={
            "campaign": {
                "command": [sys.executable, str(Path(__file__).with_name("agent.py")), str(site.folder)]
            }
        },
        people={name: {"role": "approver", "slack": f"U0{name.upper()}"} for name in names},
        chat={"slack": {"channel": stage.slack.channel}},
        approvals={"together": False},
        max_workers=PEOPLE,
        poll_seconds=0.5,
        park_seconds=2,
    )


async def _close(site: Site) -> None:
    # It prints the logs, which stay in the folder anyway.
    with contextlib.redirect_stdout(None):
        await site.close()
