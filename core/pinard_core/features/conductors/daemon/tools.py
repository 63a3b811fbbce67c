"""What each of the conductors' tools does."""

import asyncio
import contextlib
import secrets
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from pinard_core.agent_side import conductor_tools as tools
from pinard_core.agent_side.tools import Arguments
from pinard_core.bus.steering import steer
from pinard_core.config_files import schedules
from pinard_core.daemon.context import Daemon
from pinard_core.features.conductors import views
from pinard_core.features.conductors.daemon import issue_tools
from pinard_core.features.conductors.daemon.call import ToolCall
from pinard_core.features.conductors.model.authority import SURFACE
from pinard_core.features.plans.daemon import plans
from pinard_core.features.schedules.asks import Run
from pinard_core.features.schedules.model import ChangeSchedule, ScheduleState, named
from pinard_core.features.tracking.model import Adoption, TrackMr
from pinard_core.model.asks import Ask
from pinard_core.model.commands import COMMANDS, LOCAL, Decide, Result
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.messages import Deed, Steer, ToolUse
from pinard_core.model.names import pick_by_part
from pinard_core.model.record import Stored
from pinard_core.model.roles import Actor, Role, Speaker
from pinard_core.model.sessions import REGISSEUR, Origin, Session
from pinard_core.model.workspaces.diffs import DiffPart
from pinard_core.verbs import VERBS

# Less than a call may take, so that there is time to say that the answer will follow.
_PATIENCE_SECONDS = 20

# The event loop keeps no strong reference to a task.
_steering: set[asyncio.Task[str]] = set()


async def answer(daemon: Daemon, conductor: Session, use: ToolUse, arguments: Arguments) -> str:
    call = ToolCall(daemon, conductor, use)
    if call.count_call():
        # Refusals alone would not end a loop inside one turn.
        pinard = Actor(name="pinard", role=Role.OPERATOR, speaker=Speaker(surface=SURFACE, user="pinard"))
        _start_steering(daemon, pinard, secrets.token_hex(8), "interrupt", conductor)
    call.check_running()
    with call.checking():
        call.authority.require(least_role(use.tool), use.tool.replace("_", " "))
    return await WORK[use.tool](call, arguments)


def least_role(tool: str) -> Role:
    """The role that the turn must have. A command that the tool gives is checked again."""
    if tool in ("list", "events", "read_issue", "schedule"):
        return Role.VIEWER
    row = VERBS.get(tool.replace("_", "-"))
    return Role(row.role) if row and row.tool else Role.OPERATOR


async def _give(verb: str, call: ToolCall, arguments: Arguments) -> str:
    """Give the command of a verb whose row makes it a tool, and that has no code of its own here."""
    fields = arguments.model_dump(exclude_none=True)
    if "session" in fields:
        fields["session"] = call.session(fields["session"]).id
    elif parcelle := call.authority.confined_to:
        with call.checking():
            raise Refused(f"That reaches outside your parcelle, {parcelle}. Report it to the régisseur.")
    command = call.command(COMMANDS[verb], repeatable=True, origin=Origin(surface=SURFACE), **fields)
    return (await call.give(command)).text


def _start_steering(
    daemon: Daemon, actor: Actor, id: str, deed: Deed, session: Session, text: str = ""
) -> asyncio.Task[str]:
    request = Steer(id=id, speaker=actor.speaker, deed=deed, session=session.id, text=text)
    # The role is the actor's. `local` only vouches for the name in the audit trail.
    task = asyncio.create_task(steer(daemon.bus, LOCAL, actor, request))
    _steering.add(task)
    task.add_done_callback(_steering.discard)
    return task


async def _steer(deed: Deed, call: ToolCall, to: Any) -> str:
    session = call.session(to.session, maitres_too=True)
    call.spend("messages")
    text = "" if deed == "interrupt" else to.text
    id = call.id if deed == "send" else secrets.token_hex(8)
    task = _start_steering(call.daemon, call.authority.actor, id, deed, session, text)
    if (await asyncio.wait([task], timeout=_PATIENCE_SECONDS))[0]:
        return task.result()
    task.add_done_callback(partial(_pass_on_late, call, f"Your {deed} to {session.id}"))
    return f"{session.id} has not answered yet. The answer will come as a message."


def _pass_on_late(call: ToolCall, subject: str, task: asyncio.Task[str]) -> None:
    if task.cancelled():
        return
    try:
        text = f"{subject} was answered:\n{views.quoted(task.result())}"
    except PinardError as error:
        text = f"{subject} failed: {error}"
    with call.daemon.store.change() as change:
        change.send(call.authority.conductor, call.message(text, "late_answer"))


def _parcelle_of_schedule(call: ToolCall, name: str) -> str:
    schedule = named(name, schedules.load(call.daemon.vignoble, call.daemon.config))
    return schedule.parcelle or schedule.project


def _parcelle_of_ask(call: ToolCall, ask: Ask) -> str:
    store = call.daemon.store
    if ask.session and (session := store.get(Session, ask.session)):
        return session.parcelle
    schedule = store.live(ScheduleState).get(Run.of(ask).schedule) if ask.policy.details is Run else None
    return (schedule.parcelle or schedule.project) if schedule else ""


async def _list(call: ToolCall, _: Arguments) -> str:
    store, authority = call.daemon.store, call.authority
    others = (
        s for s in store.live(Session).values() if s.id != authority.conductor.id and s.post != "reviewer"
    )
    return views.listing(
        call.daemon.config.vignes,
        (session for session in others if authority.reaches(session.parcelle)),
        (ask for ask in store.live(Ask).values() if authority.reaches(_parcelle_of_ask(call, ask))),
    )


async def _events(call: ToolCall, wanted: tools.ReadEvents) -> str:
    session, lines = call.session(wanted.session, maitres_too=True), deque[str](maxlen=wanted.count)
    async with contextlib.aclosing(call.daemon.bus.events(session.address, follow=False)) as happenings:
        async for happening in happenings:
            if line := views.event_line(happening.event):
                lines.append(line)
    return "\n".join([f"{session.id} is {session.status}. {session.detail}".strip(), *lines])


async def _diff(call: ToolCall, wanted: tools.ReadDiff) -> str:
    session, part = call.session(wanted.session), DiffPart(path=wanted.path, start=wanted.start)
    diff = await call.daemon.host.diff(session, call.daemon.vigne(session.vigne), part)
    return views.diff_text(diff, of_file=bool(wanted.path))


async def _track(call: ToolCall, wanted: tools.Track) -> str:
    with call.checking():
        if call.authority.confined_to and not wanted.session:
            raise Refused("Name the session of your parcelle that is to look after it.")
    fields = wanted.model_dump() | {"session": wanted.session and call.session(wanted.session).id}
    command = call.command(TrackMr, repeatable=True, origin=Origin(surface=SURFACE), **fields)
    outcomes: asyncio.Queue[Result] = asyncio.Queue()

    def notice(record: Stored) -> None:
        if isinstance(record, Adoption) and record.id == command.adoption and record.result:
            outcomes.put_nowait(record.result)

    call.daemon.store.listeners.append(notice)
    try:
        await call.give(command, "spawns")
        return (await outcomes.get()).checked().text
    finally:
        call.daemon.store.listeners.remove(notice)


async def _schedule(call: ToolCall, wanted: tools.Schedules) -> str:
    authority = call.authority
    if wanted.action == "list":
        known = schedules.load(call.daemon.vignoble, call.daemon.config)
        own = {
            id for id, schedule in known.items() if authority.reaches(schedule.parcelle or schedule.project)
        }
        return views.schedule_listing(
            state for state in call.daemon.store.live(ScheduleState).values() if state.id in own
        )
    adding = wanted.action == "add"
    parcelle = (
        (wanted.parcelle or authority.confined_to) if adding else _parcelle_of_schedule(call, wanted.name)
    )
    with call.checking(wanted.name):
        authority.check_parcelle(parcelle, f"The schedule '{wanted.name}'")
    fields = wanted.model_dump(exclude={"vigne"}) | {"project": wanted.vigne, "parcelle": parcelle}
    starts = adding or wanted.action == "run"
    command = call.command(ChangeSchedule, repeatable=not starts, **fields)
    return (await call.give(command, "spawns" if starts else None)).text


async def _acknowledge(call: ToolCall, which: tools.Acknowledge) -> str:
    asks = call.daemon.store.live(Ask)
    ask = asks[pick_by_part("open ask", which.ask, asks)]
    with call.checking(ask.session):
        call.authority.check_acknowledgement(ask, _parcelle_of_ask(call, ask))
    return (await call.give(call.command(Decide, ask=ask.id, option="ack"))).text


async def _report(call: ToolCall, report: tools.Report) -> str:
    call.spend("messages")
    own = call.authority.conductor.id
    with call.daemon.store.change() as change:
        call.audit(change, "", report.text)
        above = change.live(Session).get(REGISSEUR)
        if own == REGISSEUR or not above or above.ending:
            change.notify(f"{own}: {report.text}")
            return "Queued for the team."
        change.send(above, call.message(f"{own} reports:\n{views.quoted(report.text)}", "report"))
        return "Queued for the régisseur."


async def _propose(call: ToolCall, proposal: tools.Propose) -> str:
    call.spend("messages")
    ask = await plans.propose(
        call.daemon, proposal, by=call.authority.actor.name, origin=call.authority.origin
    )
    return f"Proposed, as ask {ask.id}. It starts when a person accepts it, so spawn none of it yourself."


WORK: dict[str, Callable[[ToolCall, Any], Awaitable[str]]] = {
    **{name.replace("-", "_"): partial(_give, name) for name, verb in VERBS.items() if verb.tool},
    "list": _list,
    "events": _events,
    "diff": _diff,
    "read_issue": issue_tools.read,
    "schedule": _schedule,
    "spawn": issue_tools.spawn,
    "send": partial(_steer, "send"),
    "btw": partial(_steer, "btw"),
    "interrupt": partial(_steer, "interrupt"),
    "track_mr": _track,
    "create_issue": issue_tools.create,
    "acknowledge": _acknowledge,
    "report": _report,
    "propose_plan": _propose,
}
