"""The `merges` verb, and the duty that moves each run of merges on."""

from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.asks.daemon.decisions import decide_one
from pinard_core.features.merges.daemon import queue
from pinard_core.features.merges.model.batches import ApproveMerges, MergeRun, mark, shown_up_to, waiting
from pinard_core.model.asks import Ask
from pinard_core.model.commands import Result
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.roles import Actor
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


async def _approve(daemon: Daemon, change: Change, command: ApproveMerges, actor: Actor) -> Result:
    done, left = [], []
    for ask in (shown := shown_up_to(change.live(Ask).values(), command.mark)):
        try:
            done.append(f"{ask.session}: {decide_one(daemon, change, ask, actor, 'approve', '').text}")
        except PinardError as error:
            left.append(f"Not for {ask.session}: {error}")
        else:
            change.audit(actor.name, actor.speaker.surface, "decide", ask.session, f"{ask.id} approve")
    if not done:
        raise Refused("\n".join(left) or "Those were all decided, or have changed. Type merges again.")
    queue.line_up(change)
    if newer := [ask.session for ask in waiting(change.live(Ask).values()) if mark(ask) > mark(shown[-1])]:
        left.append(f"Not approved, as new or changed since that listing: {', '.join(newer)}.")
    return Result(text="\n".join((*done, *left)))


def _advance(daemon: Daemon, change: Change) -> None:
    for run in change.live(MergeRun).values():
        queue.advance(change, run)


DUTY = Duty(
    reconcile(_advance, lambda record: isinstance(record, Session | MergeRun)),
    verbs={ApproveMerges.verb: _approve},
)
