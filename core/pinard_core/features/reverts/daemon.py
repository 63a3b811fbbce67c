"""A revert is a session like any other, whose worker makes the commit itself where git can."""

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.reverts import model as reverts
from pinard_core.features.sessions.daemon import drafts
from pinard_core.features.sessions.daemon.drafts import SpawnOptions
from pinard_core.model.commands import Result
from pinard_core.model.messages import REVERT, InboxMessage
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


async def _revert(daemon: Daemon, change: Change, command: reverts.Revert, actor: Actor) -> Result:
    merged = daemon.store.session_named(command.session)
    seen = reverts.merge_of(merged, command.number)
    task = reverts.task(merged, seen)
    if other := next((each for each in change.live(Session).values() if each.task == task), None):
        return Result(text=f"{other.id} is reverting that already.", session=other.id)
    options = SpawnOptions(actor.name, command.origin, parcelle=merged.parcelle, target=merged.target)
    session = await drafts.draft(daemon, merged.vigne, task, options)
    if merged.private:
        # Its task names the private one's, so it is shown where that was.
        place = merged.origin.but(message="")
        session = session.but(private=True, origin=place, threading="joined" if place.thread else "new")
    change.save(session)
    order = InboxMessage(type=REVERT, message=task, sender=actor.name)
    change.send(session, order.but(commit=seen.head, merged_as=reverts.landing(merged, seen)))
    return Result(text=f"Starting {session.id}, to revert !{seen.number}.", session=session.id)


DUTY = Duty(verbs={"revert": _revert})
