"""The local forge's pipeline: the vigne's tests, on the merged result, in a checkout of their own."""

import asyncio
import logging

from pinard_core.git.runner import Git
from pinard_core.model.errors import PinardError
from pinard_core.model.forge import Checks, Pipeline
from pinard_core.model.names import digest
from pinard_core.model.text import Redactor, secrets_in, tail
from pinard_core.plugins.forges.local.landing import merge_commit
from pinard_core.plugins.forges.local.records import Candidate, RecordFolder, Run
from pinard_core.plugins.protocols.scm import ScmContext
from pinard_core.plugins.workspaces.for_checks import CheckoutsForChecks, could_not_run
from pinard_core.sandbox import selftest
from pinard_core.sandbox.shell import Outcome

log = logging.getLogger(__name__)

_LOG_CHARACTERS = 20_000


class Pipelines:
    def __init__(self, context: ScmContext, git: Git) -> None:
        self._context = context
        self._git = git
        self._vigne = context.config.vignes[context.vigne]
        self._settings = digest(self._vigne.model_dump_json())
        self._runs = RecordFolder(context.folder / "runs", Run)
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._checkouts = CheckoutsForChecks(context)
        self._slots = asyncio.Semaphore(context.config.max_workers)
        self._queued: set[int] = set()

    async def ensure(self, number: int, candidate: Candidate, *, same_base: bool = False) -> Pipeline:
        """That head's pipeline, started if need be.

        A pass holds only for its own base. A failure or a question stands on a later one, unless `same_base`.
        """
        vigne, last = self._vigne, self._runs.get(number)
        command, same_head = vigne.tests.command, last and last.candidate.head == candidate.head
        carries_over = last and (last.blocked or last.checks is Checks.FAILED) and not same_base
        if last and same_head and self._stands(last) and (last.candidate == candidate or carries_over):
            return last.pipeline.but(queued=number in self._queued)
        await self.halt(number)
        if not command:
            return Pipeline(checks=Checks.NONE)
        if not candidate.tree:
            # There is no merged result to test until the conflict is resolved.
            return Pipeline(checks=Checks.RUNNING, name=command)
        run = Run(number=number, count=last.count + 1 if last else 1, candidate=candidate, command=command)
        run = run.but(settings=self._settings, allowed=bool(last and same_head and last.allowed))
        confined = await selftest.confines(vigne, self._context.env)
        # A branch's own run has nothing in it that a person has not merged.
        if confined or vigne.permissions or run.allowed or candidate.head == candidate.base:
            self._runs.put(run)
            if len(self._tasks) >= self._context.config.max_workers:
                self._queued.add(number)
            self._tasks[number] = asyncio.create_task(self._run(run, confined))
            return run.pipeline.but(queued=number in self._queued)
        commands = "\n".join([*vigne.post_create, command])
        return self._runs.put(run.but(blocked="run_checks", log=commands)).pipeline

    def unblock(self, number: int, pipeline: Pipeline) -> None:
        """Make a blocked run look like one that was cut short, which `ensure` starts again."""
        if (run := self._runs.get(number)) and run.blocked and run.pipeline.id == pipeline.id:
            self._runs.put(run.but(blocked="", allowed=run.allowed or run.blocked == "run_checks"))

    def rerun(self, number: int, pipeline: Pipeline) -> None:
        """Make a failed run look like one that was cut short, which `ensure` starts again."""
        if (run := self._runs.get(number)) and run.checks is Checks.FAILED and run.pipeline.id == pipeline.id:
            self._runs.put(run.but(checks=Checks.RUNNING))

    def log(self, pipeline: Pipeline) -> str:
        number = pipeline.id.partition("-")[0]
        run = self._runs.get(int(number)) if number.isdecimal() else None
        return run.log if run and run.pipeline.id == pipeline.id else "A later run has replaced this one."

    async def halt(self, number: int) -> None:
        """Stop an unfinished run, be it this daemon's or an earlier one's."""
        self._queued.discard(number)
        if task := self._tasks.pop(number, None):
            task.cancel()
            await asyncio.wait([task])
        if (run := self._runs.get(number)) and run.checks is Checks.RUNNING and not run.blocked:
            await self._checkouts.clean(number)

    async def close(self) -> None:
        await asyncio.gather(*map(self.halt, list(self._tasks)))
        await self._checkouts.close()

    def _stands(self, run: Run) -> bool:
        """Whether it has the verdict, is on its way to one, or still waits for a person."""
        if run.blocked:
            return run.settings == self._settings
        under_way = run.number in self._tasks
        return run.command == self._vigne.tests.command and (under_way or run.checks is not Checks.RUNNING)

    async def _run(self, run: Run, confined: bool) -> None:
        async with self._slots:
            if run.number in self._queued:
                self._queued.remove(run.number)
                self._context.changed(run.number)
            try:
                run = judged(run, await self._test(run, confined))
            except (PinardError, OSError) as error:
                run = run.but(blocked="setup_failed", log=str(error))
            try:
                await self._checkouts.clean(run.number)
            except (PinardError, OSError) as error:
                log.warning("Could not remove %s: %s", self._checkouts.path(run.number), error)
        output = tail(Redactor(secrets_in(self._context.env))(run.log), _LOG_CHARACTERS)
        # Forgotten first, so that a result that cannot be saved is run again.
        self._tasks.pop(run.number, None)
        self._runs.put(run.but(log=output))
        self._context.changed(run.number)

    async def _test(self, run: Run, confined: bool) -> Outcome:
        commit = await merge_commit(self._git, run.candidate, "Trial merge")
        return await self._checkouts.test(run.number, commit, run.candidate.base, confined=confined)


def judged(run: Run, tests: Outcome) -> Run:
    """Give the run its verdict. Tests that never got to run have not failed."""
    run = run.but(log=tests.output or f"`{run.command}` ended with status {tests.code}.")
    if not tests.code:
        return run.but(checks=Checks.PASSED)
    return run.but(blocked="setup_failed") if could_not_run(tests) else run.but(checks=Checks.FAILED)
