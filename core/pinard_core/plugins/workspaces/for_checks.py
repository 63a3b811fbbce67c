"""The checkouts in which tests are run. An agent's code runs there, so each serves one run."""

import asyncio
import contextlib
import re
import secrets
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from pathlib import Path

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.git import worktrees
from pinard_core.git.runner import Git
from pinard_core.model.errors import PinardError
from pinard_core.model.names import digest
from pinard_core.plugins.installed_agents import installed
from pinard_core.plugins.protocols.scm import ScmContext
from pinard_core.plugins.workspaces import prepared
from pinard_core.plugins.workspaces.checkout import Checkout
from pinard_core.plugins.workspaces.preparation import prepare
from pinard_core.plugins.workspaces.source import Source
from pinard_core.sandbox import selftest
from pinard_core.sandbox.description import Sandbox
from pinard_core.sandbox.environment import agent_environment, git_environment
from pinard_core.sandbox.shell import Outcome, shell
from pinard_core.system.processes import MARKER, stop_family

# The shell's statuses for a program that cannot be run, or cannot be found.
_NOT_RUN = (126, 127)
# The last words of make, `python -m`, `uv run` and `poetry run`, which hide that status behind their own.
_NO_RUNNER = re.compile(
    r"make.*: \*\*\* .*Error 12[67]|\S*python[\d.]*: No module named \S+|error: Failed to spawn: .*"
    r"|Command not found: \S+"
)
_LAST_LINES = 2


@contextlib.asynccontextmanager
async def throwaway(
    vignoble: Vignoble, vigne: Vigne, commit: str, *, confined: bool
) -> AsyncIterator[Checkout]:
    """Check out a trusted commit with its submodules, and with no `symlinks` or `post_create` yet.

    Run git there through its `git`, and anything else in its `git.sandbox`, which has an empty home.
    """
    path = vignoble.workspaces(vigne.path) / f"trial-{secrets.token_hex(4)}"
    own = vignoble.state / "trials" / path.name
    folders = (*own.parents, *path.parents)
    new = sorted({folder for folder in folders if not folder.exists()}, reverse=True)
    git = Git(vigne.path, git_environment(vignoble.env))
    commit = await git("rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}")
    try:
        if confined:
            vignoble.state.mkdir(mode=0o700, parents=True, exist_ok=True)
            sandbox = worktrees.sandbox_for(vignoble.root, vignoble.env, vigne, path)
            git = replace(git, sandbox=sandbox.but(own_home=own / "home"))
        # Never a worktree, whose set-up could change the settings of the user's repository.
        made = Checkout(await Source.read(git), git.at(path), separate=True)
        await made.make(commit, commit)
        yield made
    finally:
        await asyncio.to_thread(worktrees.delete, own)
        await worktrees.discard(git, path)
        for folder in new:
            with contextlib.suppress(OSError):
                folder.rmdir()


class CheckoutsForChecks:
    """Runs a vigne's tests. Each run has a number, and its checkout's name starts with `name`."""

    def __init__(self, context: ScmContext, name: str = "checks", *, keeps_spare: bool = True) -> None:
        self._context = context
        self._name = name
        self._vigne = context.config.vignes[context.vigne]
        self._git = Git(self._vigne.path, git_environment(context.env))
        self._root = context.root or context.folder
        self._pool = prepared.Pool(Vignoble(self._root).state) if keeps_spare else None

    async def test(
        self,
        number: int,
        commit: str,
        base: str,
        *,
        confined: bool,
        forge_env: Mapping[str, str] | None = None,
    ) -> Outcome:
        """Check the commit out, and run `post_create` and `tests` there. Call `clean` afterwards."""
        env = await asyncio.to_thread(self._environment) | {MARKER: self._marker(number)}
        if self.path(number).exists() or self._folder(number).exists():
            await self.clean(number)
        if confined:
            await selftest.require(self._context.env)
        # Before anything else is made, so that `numbers` finds what a crash leaves.
        self._folder(number).mkdir(parents=True, mode=0o700)
        git = await self._make(number, commit, base, env, forge_env or {}, confined=confined)
        tests = self._vigne.tests
        outcome = await shell(tests.command, git.folder, env, tests.timeout_seconds, git.sandbox)
        # The checkout is gone when the agent reads this, and its name would tell two equal failures apart.
        return replace(outcome, output=outcome.output.replace(str(git.folder), "."))

    async def clean(self, number: int) -> None:
        """Stop and remove whatever that run had, even under a daemon that died."""
        await stop_family(marker=self._marker(number))
        await prepared.release(self._folder(number), self._git.env)
        await worktrees.discard(self._git, self.path(number))
        await asyncio.to_thread(worktrees.delete, self._folder(number))

    def numbers(self) -> list[int]:
        """List the runs that have begun, and have not been cleaned."""
        return [int(one.name) for one in self._folder(0).parent.glob("*") if one.name.isdecimal()]

    async def close(self) -> None:
        if self._pool:
            await self._pool.close()

    def path(self, number: int) -> Path:
        """Where its checkout is made if none is prepared."""
        return self._context.workspaces / f"{self._name}-{self._context.vigne}-{number}"

    async def _make(
        self,
        number: int,
        commit: str,
        base: str,
        env: Mapping[str, str],
        forge_env: Mapping[str, str],
        *,
        confined: bool,
    ) -> Git:
        """Give a git at a checkout of that commit, where `post_create` has run."""
        vigne, folder = self._vigne, self._folder(number)
        git = self._git.with_env(**{MARKER: self._marker(number)})
        recipe = prepared.Recipe(
            project=self._context.vigne,
            use="checks",
            vigne=vigne,
            workspaces=self._context.workspaces,
            ref=f"refs/heads/{vigne.default_branch}",
            separate=confined,
            sandbox=self._sandbox if confined else None,
            git_env=git.env,
            env=env,
        )
        spare = self._pool.claim(recipe, folder) if self._pool else None
        path = spare.path if spare else self.path(number)
        sandbox = self._sandbox(path).but(own_home=folder / "home") if confined else None
        made = Checkout(
            await Source.read(git), replace(git, folder=path, sandbox=sandbox), confined, forge_env
        )
        if await prepared.set_up(made, spare, commit, base, vigne):
            await made.add_tags()
        else:
            await _require_submodules(made, base, commit)
            await prepare(made.git, vigne, env)
        if self._pool:
            self._pool.refill(recipe)
        return made.git

    def _environment(self) -> dict[str, str]:
        config, env = self._context.config, self._context.env
        try:
            profile = installed(self._vigne.agent, config.agents, env, Path.cwd(), config.plugins)
        except PinardError:
            profile = AgentProfile(name="", command=())
        return agent_environment(env, profile, self._vigne)

    def _marker(self, number: int) -> str:
        return digest(str(self.path(number)))

    def _folder(self, number: int) -> Path:
        return self._context.folder / "homes" / str(number)

    def _sandbox(self, path: Path) -> Sandbox:
        sandbox = worktrees.sandbox_for(self._root, self._context.env, self._vigne, path)
        return sandbox.but(hosts=(*sandbox.hosts, *self._context.granted_hosts()))


def could_not_run(tests: Outcome) -> bool:
    """Whether a failed command lacked its test runner, or a host that the sandbox refused."""
    last = tests.output.strip().split("\n")[-_LAST_LINES:]
    # The sandbox's own note names each host once. One that the tests never mention is likely telemetry.
    cut_off = any(tests.output.count(host.partition(":")[0]) > 1 for host in tests.refused)
    return tests.code in _NOT_RUN or cut_off or any(map(_NO_RUNNER.fullmatch, last))


async def _require_submodules(made: Checkout, base: str, commit: str) -> None:
    """Tests that run without a submodule which the change moves say nothing of the change."""
    changes = ("diff-tree", "-r", "-z", "--name-only", base, commit, "--")
    moved = await made.source.git.names(*changes) if made.missing else []
    if any(path.is_relative_to(name) for path in made.missing for name in moved):
        raise PinardError(" ".join([*made.gaps, "Push the submodule's commit to its own repository first."]))
