import pytest

from pinard_core.config import schema
from pinard_core.contracts.scm import BRANCH, ScmRulesContract
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.scm import ScmContext
from tests.host.support import Repository


class Driver:
    person = ""

    def __init__(self, root):
        self.root, self.repo = root, Repository(root / "repo", root)

    def plugin(self):
        verdict = f"{self.root}/verdict-$(git rev-parse HEAD^2)"
        command = f"v={verdict}; until test -s $v; do sleep 0.02; done; cat $v; grep -q ^True $v"
        tests = schema.Tests(command=command)
        vigne = schema.Vigne(path=self.repo.path, tests=tests, sandbox=False, permissions="auto-edit")
        config = schema.Config(vignes={"api": vigne})
        folders = self.root / "forge", self.root / "ws"
        return registry.load("scm", "local")(
            ScmContext(config, "api", self.repo.env, *folders, lambda _: None)
        )

    async def push(self, branch, files):
        work = self.repo.path if branch == "main" else self.root / "work"
        if not work.exists():
            self.repo.git("worktree", "add", "-b", branch, work)
        return self.repo.commit(files, at=work)

    async def head(self, branch):
        return self.repo.git("rev-parse", branch)

    async def finish_pipeline(self, branch, commit, passed, log):
        (self.root / f"verdict-{commit}").write_text(f"{passed} {log}\n")

    async def merge(self, number):
        self.repo.git("merge", "--no-ff", BRANCH)

    async def close(self, number):
        self.repo.git("update-ref", "-d", f"refs/heads/{BRANCH}")


class TestScm(ScmRulesContract):
    @pytest.fixture
    def driver(self, tmp_path):
        return Driver(tmp_path)
