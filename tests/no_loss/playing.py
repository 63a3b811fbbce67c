"""Plays sequences against Pinard, with the checker around each of its steps."""

import contextlib
import itertools
import shlex
import shutil
import tempfile
import traceback
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from pinard_core.model.sessions import Runtime
from tests.no_loss.actions import Actor, Colleague
from tests.no_loss.checker import Broken, Checker
from tests.no_loss.installation import Driver, Installation
from tests.no_loss.sequences import Sequence

# Each has a project, and some of the daemon's work grows with their number.
PER_INSTALLATION = 50


@dataclass
class Played:
    sequence: Sequence
    # Each step that was taken, with how it went.
    log: list[str] = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)
    failure: Exception | None = None

    @property
    def rule(self):
        """The rule that was broken. A session that is stuck, or never rests, breaks `progress`."""
        return self.failure and getattr(self.failure, "rule", "progress")

    def __str__(self):
        sequence = self.sequence
        again = f"--steps {shlex.quote(str(sequence))}"
        if sequence.seed is not None:
            again = f"--seed {sequence.seed} --count 1"
        heading = f"Seed {sequence.seed}, {sequence.kind}: {_words(self.failure)}"
        return "\n    ".join((heading, *self.log, f"Again: python -m tests.no_loss {again}"))


def _words(failure):
    if isinstance(failure, AssertionError | TimeoutError):
        return str(failure)
    return "".join(traceback.format_exception(failure)) if failure else "no rule was broken."


async def play(sequences, keep=None):
    """Yields each as it has been played. `keep` is a folder in which to leave the installations."""
    sequences = iter(sequences)
    while projects := {f"p{n}": each for n, each in enumerate(itertools.islice(sequences, PER_INSTALLATION))}:
        folder = Path(tempfile.mkdtemp(prefix="no-loss-", dir=keep)).resolve()
        try:
            async with Installation(folder).running(projects) as installation:
                for project, sequence in projects.items():
                    yield await _Player(installation, project, sequence).play()
        finally:
            if not keep:
                shutil.rmtree(folder)


async def shrunk(played):
    """The same failure, with every step left out that it can do without."""
    for place in reversed(range(len(played.sequence.steps))):
        steps = played.sequence.steps
        shorter = replace(played.sequence, steps=steps[:place] + steps[place + 1 :], seed=None)
        [tried] = [each async for each in play([shorter])]
        if tried.rule == played.rule:
            played = tried
    return played


class _Player:
    def __init__(self, installation, project, sequence):
        self._installation = installation
        self._checkout = installation.checkout(project)
        self._pinard = Driver(installation, project)
        self._checker = Checker(self._checkout, installation.env)
        self._played = Played(sequence)
        self._numbers = itertools.count(1)

    async def play(self):
        try:
            await self._pinard_does("begin_turn")
            for step in self._played.sequence.steps:
                await self._take(step)
            await self._wind_up()
        except Exception as error:  # noqa: BLE001 (it is reported with its seed, and the run goes on)
            self._played.failure = error
            with contextlib.suppress(TimeoutError):
                await self._pinard.kill()
        self._played.counts["merges that landed"] = self._checker.merges
        return self._played

    async def _wind_up(self):
        """Remove the workspace, and restore it if anything is then out of sight."""
        await self._pinard_does("kill")
        if owed := self._checker.owed():
            await self._pinard_does("restore")
            if owed & self._checker.owed():
                raise Broken("found", f"{sorted(owed)} did not come back with a restore.")
            if not self._pinard.session.ended:
                await self._pinard.kill()

    async def _take(self, step):
        who, action, *arguments = step.split(" ", 2)
        if who == "pinard":
            if action not in ("kill", "end_turn"):
                await self._pinard_does("end_turn")
            await self._pinard_does(action)
            return
        if who == "agent":
            await self._pinard_does("begin_turn")
        if self._can(who, action):
            getattr(actor := self._actor(who), action)(*arguments)
            self._checker.people_acted()
            self._played.log.append(f"{step} (failed: {', '.join(actor.failed)})" if actor.failed else step)
            self._played.counts[f"steps of {who}"] += 1

    def _can(self, who, action):
        session = self._pinard.session
        match who:
            case "agent":
                return self._pinard.in_turn and not (action == "force_push" and session.sandboxed)
            case "by_hand":
                return not session.ended
            case "colleague":
                # git refuses a push to a branch that is checked out.
                return not (Path(session.workspace) / ".git").is_file()
        return True

    def _actor(self, who):
        session, installation = self._pinard.session, self._installation
        return (Colleague if who == "colleague" else Actor)(
            who,
            Path(session.workspace) if who in ("agent", "by_hand") else self._checkout,
            installation.env,
            numbers=self._numbers,
            branch=session.branch,
            checkout=self._checkout,
            library=installation.templates / "library",
        )

    def _applies(self, action):
        pinard, session = self._pinard, self._pinard.session
        if not session:
            return True
        if session.ended:
            return action == "restore"
        return {
            "begin_turn": not pinard.in_turn,
            "end_turn": pinard.in_turn,
            "restore": False,
            "approve": pinard.card,
            "park": session.runtime is Runtime.RUNNING,
        }.get(action, True)

    async def _pinard_does(self, action):
        pinard, checker, played = self._pinard, self._checker, self._played
        if not self._applies(action):
            return
        if action == "approve":
            checker.card_approved(pinard.card.id)
        checker.before(action)
        played.log.append(f"pinard {action}")
        outcome = await getattr(pinard, action)()
        played.log[-1] += f" -> {outcome}"
        played.counts[f"{action}: {outcome.partition(':')[0]}"] += 1
        checker.follow(Path(pinard.session.workspace), pinard.session.branch)
        checker.after()
        if card := pinard.card:
            listing = next(part.text for part in card.parts if part.label.endswith(" changed"))
            checker.card_shown(card.id, card.about["commit"], listing)
