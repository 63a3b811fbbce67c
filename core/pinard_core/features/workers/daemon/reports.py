"""Takes in what workers report."""

from pinard_core.config.schema import Config
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.agent_tools.daemon import open_question
from pinard_core.features.budgets.daemon import charge_side_question
from pinard_core.features.conductors.daemon import call
from pinard_core.features.grants.daemon import permissions
from pinard_core.features.merges.model.merge_state import answered
from pinard_core.features.pushes.daemon import ask_about_secrets
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model import events
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.lifecycle import Trigger, activity, awake, silent
from pinard_core.model.sessions import PushTries, Session, Work
from pinard_core.model.text import plural
from pinard_core.store.change import Change

_FILES_SHOWN = 20


async def hear_forever(daemon: Daemon) -> None:
    bus = daemon.bus
    while True:
        message = await bus.connection.next(bus.subjects.daemon_events)
        happening = bus.happening(message)
        if happening and isinstance(event := happening.event, events.WorkerEvent):
            with daemon.store.change() as change:
                session = change.live(Session).get(happening.address.session)
                if session and isinstance(event, events.AgentNotice) and not event.seq:
                    # A worker that cannot write its journal has no number to give.
                    hear(change, session, event, daemon.config)
                elif session and event.seq > session.last_event:
                    for note in filter(None, (duty.on_event for duty in daemon.duties)):
                        if (noted := note(session, event)) != session:
                            change.save(session := noted.but(last_event=event.seq))
                    hear(change, session.but(last_event=event.seq), event, daemon.config)
                    if isinstance(event, events.TurnEnded):
                        for after_turn in filter(None, (duty.after_turn for duty in daemon.duties)):
                            after_turn(daemon, change, change.session(session.id), event)
                    elif isinstance(event, events.BtwReply):
                        charge_side_question(daemon, change, change.session(session.id), event)
        await bus.connection.acknowledge(message)


def hear(change: Change, session: Session, event: events.WorkerEvent, config: Config) -> None:
    if isinstance(event, events.TurnEnded):
        _turn_ended(change, session.but(progress=""), event)
    elif isinstance(event, events.AgentNotified):
        if session.private:
            change.tell(session, Card(tone="attention", parts=(Part(text=event.text),)))
        else:
            change.notify(f"{session.id}: {event.text}", event.priority)
        _alive(change, session)
    elif isinstance(event, events.QuestionAsked) and not session.ending:
        session = open_question(change, session, event)
        (_act if event.launch == session.launch and awake(session) else sessions.save)(change, session)
    # A worker that has been replaced can still tell what it did, but not what it is doing.
    elif event.launch == session.launch and awake(session):
        _present(change, session, event, config)


def _present(change: Change, session: Session, event: events.WorkerEvent, config: Config) -> None:
    match event:
        case events.TurnStarted():
            call.turn_started(change, session.id, event)
            _act(change, session.but(busy=True, parking=False, progress=""))
        case events.AgentProgress():
            _alive(change, session.but(progress=event.text))
        case events.AgentIdle():
            # Some agents start a turn when a job ends, so the wait to park begins afresh.
            since = change.now if session.jobs and not event.jobs else session.since
            _act(
                change, session.but(busy=False, parking=False, open_requests=(), jobs=event.jobs, since=since)
            )
            ask_about_secrets(change, session)
        case events.AgentNotice():
            change.save(session)
            change.tell(session, Card(parts=(Part(text=event.text),)))
        case events.PermissionRequested():
            if permissions.consider(change, session, event, config.grants):
                _act(change, session.but(open_requests=(*session.open_requests, event.request)))
            else:
                change.save(session)
        case events.PermissionClosed():
            _act(
                change,
                session.but(open_requests=tuple(r for r in session.open_requests if r != event.request)),
            )
        case events.SessionEnded(reason="parked"):
            sessions.move(change, session, Trigger.PARK)
        case events.SessionEnded(reason="agent_exited"):
            sessions.lose(change, session, event.detail)
        case events.SessionEnded(reason="cannot_start"):
            sessions.fail(change, session, "The agent could not start.", event.detail)


def _act(change: Change, session: Session) -> None:
    sessions.move(change, session, activity(session))


def _alive(change: Change, session: Session) -> None:
    (_act if silent(session) and awake(session) else sessions.save)(change, session)


def _turn_ended(change: Change, session: Session, event: events.TurnEnded) -> None:
    work, before, usage = event.work, session.work, session.usage.plus(event.usage)
    # The summary is for the merge card, so small talk does not replace the account of the work.
    if event.summary and (work != before or not work.head):
        session = session.but(summary=event.summary)
    if event.outcome == "finished":
        session = session.but(losses=0)
    if session.merge_request:
        session = session.but(merge_request=answered(session.merge_request, event, before))
    tries = session.push_tries.but(pending=False) if work.push_error else PushTries()
    sessions.save(change, session.but(work=work, push_tries=tries, last_turn=event.outcome, usage=usage))
    # Said once: an ask follows if it goes on failing.
    if work.push_error and not work.leaks and (before.leaks or not before.push_error):
        parts = (Part(style="code", text=work.push_error),)
        footer = "The commits are safe in the workspace. Pinard asks here if it cannot be mended."
        change.tell(session, Card(title="The push failed.", tone="bad", parts=parts, footer=footer))
    if work.uncommitted and work != before:
        change.tell(session, _uncommitted_card(session, work))
    if names := [name for name in work.side_branches if name not in before.side_branches]:
        title = "Commits on other branches were not pushed."
        footer = "To deliver them, tell the agent to merge them into its branch."
        parts = (Part(style="code", text="\n".join(names)),)
        change.tell(session, Card(title=title, tone="attention", parts=parts, footer=footer))


def _uncommitted_card(session: Session, work: Work) -> Card:
    return Card(
        title=f"The turn ended with uncommitted changes in {plural(len(work.uncommitted), 'file')}.",
        tone="attention",
        parts=(Part(style="code", text="\n".join(work.uncommitted[:_FILES_SHOWN])),),
        buttons=(Button(label="Commit them", action=f"commit:{session.id}"),),
    )


DUTY = Duty(hear_forever)
