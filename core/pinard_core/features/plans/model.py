"""A plan's tasks and what waits for what. A session has one hold for each that it waits for."""

from collections.abc import Collection, Mapping
from datetime import datetime
from graphlib import CycleError, TopologicalSorter

from pinard_core.agent_side.conductor_tools import MOST_TASKS, Proposal, Task
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.names import check_name, pick
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Origin, Session
from pinard_core.model.text import headline

_KEY = "after:"


def hold_key(first: str) -> str:
    return _KEY + first


def awaited(session: Session) -> list[str]:
    return [key.removeprefix(_KEY) for key in session.holds if key.startswith(_KEY)]


def waits_for(id: str, first: str, sessions: Mapping[str, Session]) -> bool:
    """Whether that session waits for `first`, directly or through others."""
    reached = [id]
    for one in reached:
        reached += {*(awaited(sessions[one]) if one in sessions else [])} - {*reached}
    return first in reached[1:]


def wait_sentence(first: str) -> str:
    return f"Waits for {first} to merge."


def _lands_elsewhere(first: Session, then: Session) -> bool:
    return first.vigne == then.vigne and first.target != then.target


def obstacle(first: Session, then: Session) -> str:
    """Why `then` will not get the work of `first` by waiting. Empty while it may, and once it has."""
    if not first.merged:
        return f"{first.id} ended without merging." if first.ended else ""
    if _lands_elsewhere(first, then):
        return f"{first.id} was merged into {first.target}, and this session starts from {then.target}."
    return ""


def check_targets(first: Session, then: Session, name: str) -> None:
    if _lands_elsewhere(first, then):
        raise Refused(
            f"{name} merges into {first.target}, so a session that starts from {then.target} would not have "
            "its work. Give both the same workstream or target branch."
        )


def waiting(session: Session, firsts: list[Session]) -> Session:
    """The draft, held until each of those has merged."""
    for first in firsts:
        if first.conducts:
            raise Refused(f"{first.id} is a conductor, and has nothing to merge.")
        check_targets(first, session, first.id)
        if why := obstacle(first, session):
            raise Refused(f"{why} Restore it first, or leave it out of --after.")
    holds = {hold_key(first.id): wait_sentence(first.id) for first in firsts if not first.merged}
    return session.but(holds=session.holds | holds)


# A person must be able to read all that their click starts.
TASK_CHARACTERS = 3000


class Step(Task):
    """A task with every default filled in and, once started, how its session stands."""

    model: str = ""
    target: str
    session: str = ""
    status: str = ""
    url: str = ""
    # It stays true even if the session goes on to another merge request.
    merged: bool = False
    over: bool = False


class Plan(Stored):
    """Tasks that start with one click. Its id is that of the ask which proposed it."""

    table = "plans"
    public = True
    collected = True

    title: str
    # Each comes after those that it waits for.
    steps: tuple[Step, ...]
    # Where the goal was given.
    origin: Origin
    proposed_by: str
    started_by: str = ""
    created_at: datetime
    # Why it could not start.
    failure: str = ""

    @property
    def starting(self) -> bool:
        return not self.failure and not any(step.session for step in self.steps)

    @property
    def ended(self) -> bool:
        return bool(self.failure) or all(step.over for step in self.steps)

    @property
    def sessions_needed(self) -> list[str]:
        return [step.session for step in self.steps if not (step.over or self.starting)]


def checked(proposal: Proposal, vignes: Collection[str]) -> Proposal:
    """The proposal with its names spelt exactly, and each task after those that it waits for."""
    if not proposal.title.strip():
        raise UsageError("The plan has no title. Give its goal in one line.")
    if not proposal.tasks:
        raise UsageError("The plan has no tasks.")
    if (count := len(proposal.tasks)) > MOST_TASKS:
        raise Refused(f"The plan has {count} tasks, and the limit is {MOST_TASKS}. Split the goal.")
    names = [check_name("task", task.name.strip()) for task in proposal.tasks]
    lowered = [name.lower() for name in names]
    if twice := next((name for name in names if lowered.count(name.lower()) > 1), None):
        raise UsageError(f"Two tasks are named '{twice}'. Give each a name of its own.")
    tasks = [_checked(task.but(name=task.name.strip()), names, vignes) for task in proposal.tasks]
    return Proposal(title=headline(proposal.title, 120), tasks=_in_order(tasks))


def _checked(task: Task, names: Collection[str], vignes: Collection[str]) -> Task:
    if not (text := task.task.strip()):
        raise UsageError(f"Task '{task.name}' does not say what to do.")
    if len(text) > TASK_CHARACTERS:
        raise Refused(f"Task '{task.name}' has {len(text)} characters, and the limit is {TASK_CHARACTERS}.")
    try:
        after = tuple(dict.fromkeys(pick("task", name.strip(), names) for name in task.after))
        return task.but(task=text, after=after, vigne=pick("project", task.vigne.strip(), vignes))
    except UsageError as error:
        raise UsageError(f"Task '{task.name}': {error}") from None


def _in_order(tasks: list[Task]) -> tuple[Task, ...]:
    by_name = {task.name: task for task in tasks}
    try:
        order = TopologicalSorter({task.name: task.after for task in tasks}).static_order()
        return tuple(by_name[name] for name in order)
    except CycleError as error:
        cycle = " waits for ".join(reversed(error.args[1]))
        raise UsageError(f"The plan has a cycle, so it could never finish: {cycle}.") from None
