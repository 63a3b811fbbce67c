"""Tries each commit's new tests without the rest of its change, and puts the verdict on its merge card."""

import asyncio
import contextlib
import itertools
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from weakref import WeakValueDictionary

from pinard_core.config.schema import Config
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import per_session
from pinard_core.features.merges.daemon.cards import show_evidence
from pinard_core.features.merges.model.merge_state import is_watched
from pinard_core.features.new_tests.model import files, verdict
from pinard_core.features.new_tests.model.verdict import Result, Run, Trial
from pinard_core.host.new_tests import Difference, Runner
from pinard_core.host.previews import Previews
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.forge import Evidence, Snapshot
from pinard_core.model.names import digest
from pinard_core.model.sessions import Session
from pinard_core.model.text import headline
from pinard_core.plugins.protocols.scm import fresh_git_env
from pinard_core.system.service import finishes, pauses

_NAME = "new_tests"
# For each project.
_AT_ONCE = 2
_LONGEST_WAIT_HOURS = 2
_MOST_FILES = 5000
_BASES_KEPT = 100
_READ_RETRIES = 4


class NewTests:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._slots: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_AT_ONCE))
        # Both are by a digest of the base and the project's settings.
        self._bases_passed: dict[str, bool] = {}
        self._base_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def run(self) -> None:
        await asyncio.gather(*(self._runner(name).sweep() for name in self._daemon.config.vignes))
        await per_session(self._daemon.store, _commit_to_try, self._try)

    async def _try(self, session: Session) -> None:
        commit = session.request.evidence[_NAME].commit
        try:
            evidence = await self._judge(session, commit)
        except PinardError as error:
            evidence = verdict.unknown(commit, headline(self._daemon.redact(str(error)), 400))
        self._show(session, evidence)

    async def _judge(self, session: Session, commit: str) -> Evidence:
        difference = await self._read(session, commit)
        if len(paths := difference.paths) > _MOST_FILES:
            raise Refused(f"The change has over {_MOST_FILES:,} files.")
        places = await asyncio.to_thread(files.places_to_search, paths)
        split = await asyncio.to_thread(
            files.split, paths, await difference.search(files.DECLARATION, places)
        )
        vigne = self._daemon.vigne(session.vigne)
        if not (written := tuple(difference.written(split.tests))) or not vigne.tests.command:
            return Evidence(commit=commit, state=verdict.NONE)

        trial = Trial(commit, session.target, difference.base, split, written, vigne.scm == "local")
        runner, base_key = self._runner(session.vigne), digest(f"{trial.base} {vigne.model_dump_json()}", 16)
        confined = await runner.confines(session)
        self._show(session, verdict.running(trial))

        async def test(run: Run) -> Result:
            partly_changed = await difference.commit_with(trial.paths(run))
            forge_env = await self._forge_env(session)
            outcome = await runner.run(partly_changed, trial.base, forge_env, confined=confined)
            return Result(not outcome.code, outcome.output)

        results: dict[Run, Result] = {}
        async with self._slot(session.vigne):
            while isinstance(step := verdict.next_step(trial, results), Run):
                make = partial(test, step)
                results[step] = await (self._base_result(base_key, make) if step is Run.NOTHING else make())
        return verdict.beside_tests(step, trial)

    async def _read(self, session: Session, commit: str) -> Difference:
        """Read what the commit would land. A forge that is away for a moment is asked again."""
        waits = itertools.islice(pauses(1, 8), _READ_RETRIES)
        path, env = self._daemon.vigne(session.vigne).path, self._daemon.vignoble.env
        while True:
            try:
                previews = Previews(session, path, env, await self._forge_env(session))
                return await Difference.read(previews, session.request.seen.but(head=commit))
            except PinardError as error:
                if isinstance(error, Refused) or not (pause := next(waits, 0)):
                    raise
                await asyncio.sleep(pause)

    async def _base_result(self, key: str, test: Callable[[], Awaitable[Result]]) -> Result:
        """Test a base once, however many sessions stand on it."""
        async with self._base_locks.setdefault(key, asyncio.Lock()):
            if key not in self._bases_passed:
                passed = (await test()).passed
                self._bases_passed = dict([*self._bases_passed.items(), (key, passed)][-_BASES_KEPT:])
            return Result(self._bases_passed[key])

    @contextlib.asynccontextmanager
    async def _slot(self, vigne: str) -> AsyncIterator[None]:
        slots = self._slots[vigne]
        if not await finishes(slots.acquire(), _LONGEST_WAIT_HOURS * 3600):
            raise Refused(f"They waited {_LONGEST_WAIT_HOURS} hours for other sessions' tests to finish.")
        try:
            yield
        finally:
            slots.release()

    def _runner(self, vigne: str) -> Runner:
        return Runner(self._daemon.forges.context(vigne), self._daemon.vignoble.state)

    async def _forge_env(self, session: Session) -> dict[str, str]:
        return await fresh_git_env(self._daemon.forges.scm(session.vigne), session.push_url)

    def _show(self, session: Session, evidence: Evidence) -> None:
        with self._daemon.store.change() as change:
            show_evidence(change, session.id, _NAME, evidence)


def _first_evidence(config: Config, session: Session, seen: Snapshot) -> Evidence | None:
    """It has no line yet, since most changes turn out to have no test file."""
    wanted = config.vigne(session.vigne).tests.command and not seen.conflict and not session.reads_only
    return Evidence(commit=seen.head, state=verdict.RUNNING) if wanted else None


def _commit_to_try(session: Session) -> str | None:
    request = session.merge_request
    if not request or not is_watched(session) or request.seen.state != "open":
        return None
    evidence = request.evidence_now.get(_NAME)
    return evidence.commit if evidence and evidence.state == verdict.RUNNING else None


DUTY = Duty(lambda daemon: NewTests(daemon).run(), evidence={_NAME: _first_evidence})
