"""Running candidates' set-up and tests, each in a throw-away checkout, until one works."""

import contextlib
import os
import re
import secrets
import shlex
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from pinard_core.app.projects.detection import SOURCE_SUFFIXES
from pinard_core.app.projects.outcome import Outcome, best_command, judge_tests
from pinard_core.app.projects.project import Candidate
from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.sandbox import OPEN
from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.git.runner import Git
from pinard_core.plugins.workspaces.for_checks import throwaway
from pinard_core.plugins.workspaces.other_checkout import leads_to
from pinard_core.plugins.workspaces.preparation import exclude_leftovers, leftovers, prepare
from pinard_core.sandbox import shell
from pinard_core.sandbox.environment import agent_environment, mirrors
from pinard_core.system.processes import MARKER, stop_family

SECONDS = 600
_ENVIRONMENTS = (".venv", "node_modules")
_NO_LANGUAGE = ")]}\n"
# Breaking these would fail the command, whichever copy of the source it runs.
_NOT_SOURCE = re.compile(
    r"(^|/)(\.[^/]*|_*(tests?|specs?)_*|docs?|examples?|scripts|bench(es|marks?)?|fixtures)/"
    r"|(^|[/._-])(tests?|spec|config|conf)[._-][^/]*$"
    r"|(^|/)(\.[^/]*|(conftest|setup|noxfile|manage)\.py|build\.rs|(run_?tests?|check)\.\w+)$"
)


@dataclass
class Trial:
    vignoble: Vignoble
    vigne: Vigne
    commit: str
    confined: bool
    progress: Callable[[str], None]
    # For all candidates together.
    seconds: float = SECONDS
    _started: float = field(default_factory=time.monotonic)

    @property
    def left(self) -> float:
        return self.seconds - (time.monotonic() - self._started)

    @property
    def _hosts(self) -> tuple[str, ...]:
        """`open` leaves out this machine, so a mirror here must be named."""
        own = mirrors(self.vignoble.env, self.vigne.path) if OPEN in self.vigne.network else []
        return (*self.vigne.network, *own)

    async def best_of(self, candidates: Sequence[Candidate]) -> Outcome:
        outcomes: list[Outcome] = []
        for candidate in candidates:
            if outcomes:
                self.progress("That did not work, so here is another way.")
            async with self._checkout() as checkout:
                outcomes.append(await checkout.attempt(candidate))
            if outcomes[-1].setup_suffices or self.left <= 0:
                break
        return max(outcomes, key=lambda outcome: outcome.rank)

    @contextlib.asynccontextmanager
    async def _checkout(self) -> AsyncIterator["_Checkout"]:
        marker = secrets.token_hex(16)
        env = agent_environment(self.vignoble.env, AgentProfile(name="", command=()), self.vigne)
        async with throwaway(self.vignoble, self.vigne, self.commit, confined=self.confined) as made:
            # With none of the user's downloads, so that every host that the set-up needs is seen.
            sandbox = made.git.sandbox and made.git.sandbox.but(warm=False, hosts=self._hosts)
            git = replace(made.git, sandbox=sandbox)
            for gap in made.gaps:
                self.progress(gap)
            try:
                await prepare(git, self.vigne.but(post_create=()), env)
                yield _Checkout(self, git, env | {MARKER: marker})
            finally:
                await stop_family(marker=marker)


async def start_of(git: Git, vigne: Vigne) -> str:
    """The commit that the user's clone has for the default branch, or ""."""
    branch = vigne.default_branch
    return await git.commit_of(f"refs/heads/{branch}") or await git.commit_of(f"refs/remotes/origin/{branch}")


@dataclass
class _Checkout:
    trial: Trial
    git: Git
    env: dict[str, str]
    reached: set[str] = field(default_factory=set)
    refused: set[str] = field(default_factory=set)

    async def attempt(self, candidate: Candidate) -> Outcome:
        outcome = await self._set_up(candidate.post_create)
        if outcome.verdict != "setup_failed":
            await exclude_leftovers(self.git)
            tried: list[Outcome] = []
            for command in candidate.tests:
                tried.append(await self._test(replace(outcome, tests=command, command=command)))
                if tried[-1].final or self.trial.left <= 0:
                    break
            outcome = best_command(tried or [outcome])
        return replace(outcome, reached=tuple(sorted(self.reached)), refused=tuple(sorted(self.refused)))

    async def _set_up(self, commands: tuple[str, ...]) -> Outcome:
        for command in commands:
            if (ran := await self._run(command)).code:
                return Outcome("setup_failed", commands, command=command, output=ran.output)
        # Such as the egg-info of a source distribution, which would count as the agent's change.
        if changed := await self._changed():
            commands += (shlex.join(["git", "checkout", "-q", "--", *changed]),)
            await self._run(commands[-1])
        return Outcome("no_tests", commands)

    async def _test(self, outcome: Outcome) -> Outcome:
        ran = await self._run(outcome.tests)
        outcome = replace(
            outcome,
            verdict=judge_tests(ran.code, ran.output, ran.timed_out),
            output=ran.output,
            ignore=tuple(await leftovers(self.git)),
        )
        if outcome.usable and (why := await self._other_code(outcome)):
            return replace(outcome, verdict="other_code", output=why)
        return outcome

    async def _other_code(self, outcome: Outcome) -> str:
        """Why the command does not test this checkout, if so. Each check finds what the other misses."""
        repository = self.trial.vigne.path
        for name in _ENVIRONMENTS:
            if sign := leads_to(self.git.folder / name, repository):
                return f"{sign.relative_to(self.git.folder)} leads to {repository}."
        sources = source_files(await self.git.names("ls-files", "-z"))
        if outcome.verdict != "passed" or not sources:
            return ""
        _break_sources(self.git.folder, sources)
        if (await self._run(outcome.tests, "the same on broken source, where it must fail")).code:
            return ""
        await self.git("checkout", "-q", "--", ".")
        return "It still passes when every source file has been broken."

    async def _changed(self) -> list[str]:
        return await self.git.names("diff", "-z", "--name-only", "--ignore-submodules")

    async def _run(self, command: str, shown: str = "") -> shell.Outcome:
        self.trial.progress(f"  {shown or command}")
        ran = await shell.shell(
            command, self.git.folder, self.env, max(round(self.trial.left), 1), self.git.sandbox
        )
        self.reached.update(ran.reached)
        self.refused.update(ran.refused)
        return ran


def source_files(names: Iterable[str]) -> list[str]:
    return [
        name
        for name in names
        if PurePosixPath(name).suffix in SOURCE_SUFFIXES and not _NOT_SOURCE.search(name)
    ]


def _break_sources(checkout: Path, names: Iterable[str]) -> None:
    """Ruin these files of a throw-away checkout, to see whether its tests notice."""
    for name in names:
        file = checkout.resolve() / name
        # The project's code has run here, and may have left a link to a file that is not ours to ruin.
        if os.path.realpath(file) == str(file) and file.is_file():
            file.unlink()
            file.write_text(_NO_LANGUAGE)
