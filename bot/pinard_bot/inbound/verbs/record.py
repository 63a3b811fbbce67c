"""`why` and `audit` in chat."""

from pinard_bot.inbound.verbs.call import Call
from pinard_bot.outbound.context import Context
from pinard_core.features.history.model.audit import AuditQuery
from pinard_core.features.history.views import explain, why_card
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Card
from pinard_core.model.sessions import Session


async def _why(context: Context, call: Call) -> None:
    view = context.view
    session = await view.session(call.request.target)
    reasons = explain(session, view.live(Ask).values(), view.live(Session).values())
    # The task is redacted before the card clips it, which could cut a secret in two.
    shown = session.but(task=context.poster.redact(session.task))
    context.poster.tell(call.incoming, why_card(shown, reasons))


async def _audit(context: Context, call: Call) -> None:
    query = AuditQuery(speaker=call.incoming.speaker, text=call.request.text.strip())
    context.poster.tell(call.incoming, await context.bus.query(context.principal, query, Card))


HANDLERS = {"why": _why, "audit": _audit}
