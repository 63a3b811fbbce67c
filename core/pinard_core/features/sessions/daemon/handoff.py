"""Giving a session, with its workspace and its merge request, to another agent."""

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.sessions.daemon import drafts, sessions
from pinard_core.features.sessions.daemon.reading import check_can_be_held
from pinard_core.model.cards import Card, Part
from pinard_core.model.commands import Handoff, Result
from pinard_core.model.errors import Refused
from pinard_core.model.lifecycle import Trigger, awake
from pinard_core.model.limits import check_message
from pinard_core.model.messages import handover_of
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Runtime, Session
from pinard_core.store.change import Change

_CARRY_ON = "Finish whatever is left of the task. If nothing is, say so."


async def handoff(daemon: Daemon, change: Change, command: Handoff, actor: Actor) -> Result:
    check_message(command.text)
    if (named := sessions.live(daemon, command)).conducts:
        raise Refused(f"{named.id} is a conductor. Set `agent` or `model` under `conductors` in vignes.yaml.")
    agent, model = await drafts.choose(daemon, named.vigne, command.agent, command.model)
    if named.planning:
        await check_can_be_held(daemon, agent, sandboxed=named.sandboxed)
    # Read again, since the session may have moved on during the await.
    before = sessions.live(daemon, command)
    if (before.agent, before.model) == (agent, model):
        raise Refused(f"{before.id} has {before.driver} already. Name another agent, or add --model NAME.")
    # Grants were given to the requests of another agent.
    handover = _handover(before, agent, command.text.strip())
    session = before.but(agent=agent, model=model, losses=0, grants=(), handover=handover)
    if awake(session):
        sessions.move(change, session, Trigger.RECOVER, reason="handoff")
    else:
        sessions.wake(change, session)
    text = f"{actor.name} handed the session from {before.driver} to {session.driver}."
    change.tell(session, Card(parts=(Part(text=text),)))
    return Result(text=f"Handing {session.id} to {session.driver}.", session=session.id)


def _handover(before: Session, agent: str, note: str) -> str:
    """The message that the agent is owed, if any. The worker puts the conversation so far in front of it."""
    if before.handover:
        # An earlier handoff has not been heard yet, and its note still counts.
        if not note:
            return before.handover
        check_message(both := f"{before.handover.removesuffix(_CARRY_ON).rstrip()}\n\n{note}")
        return both
    # What an agent could not start on is still waiting, and a briefing would cost a second turn.
    if agent == before.agent or not before.launch or before.reason == "agent_failed":
        return note
    return (
        f"You take over this session from {before.driver}. Its commits and uncommitted changes are in this "
        f"folder: look at `git status` and `git log` first.\n\n{note or _CARRY_ON}"
    )


def _brief(daemon: Daemon, change: Change) -> None:
    """Send each handover once its new worker runs: until then the old one could take the message."""
    for session in change.live(Session).values():
        if session.handover and session.runtime is Runtime.RUNNING:
            change.send(session, handover_of(session))
            change.save(session.but(handover=""))


DUTY = Duty(
    reconcile(_brief, lambda record: isinstance(record, Session) and record.handover),
    verbs={"handoff": handoff},
)
