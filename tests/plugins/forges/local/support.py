"""A repository with a branch to merge, and local forges on it."""

import asyncio

from pinard_core.config import schema
from pinard_core.model.forge import Proposal
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.scm import ScmContext
from tests.host.support import Repository

PROPOSAL = Proposal(branch="pinard/one", target="main", title="Fix it", description="")


class Site:
    def __init__(self, root):
        self.root, self.repo, self.work = root, Repository(root / "my repo", root), root / "work"
        self.repo.git("worktree", "add", "-b", PROPOSAL.branch, self.work)
        self.changed, self.forges = asyncio.Queue(), []
        self.head = self.commit({"a.txt": "fixed\n"})

    def commit(self, files):
        return self.repo.commit(files, at=self.work)

    def forge(self, command="", timeout_seconds=60, max_workers=8, **vigne):
        tests = schema.Tests(command=command, timeout_seconds=timeout_seconds)
        vigne = {"sandbox": False, "permissions": "auto-edit"} | vigne
        vignes = {"api": schema.Vigne(path=self.repo.path, tests=tests, **vigne)}
        config = schema.Config(vignes=vignes, max_workers=max_workers)
        env = self.repo.env | {"SLACK_BOT_TOKEN": "hush"}
        context = ScmContext(
            config, "api", env, self.root / "forge", self.root / "ws", self.changed.put_nowait
        )
        self.forges.append(registry.load("scm", "local")(context))
        return self.forges[-1]

    async def tested(self):
        return await self.forges[-1].snapshot(await asyncio.wait_for(self.changed.get(), 60))

    def hanging(self):
        """A command that hangs the first time, and passes after that."""
        return f"test -e {self.root}/pid || {{ echo $$ > {self.root}/pid; sleep 300; }}"

    @property
    def main(self):
        return self.repo.git("rev-parse", "main")
