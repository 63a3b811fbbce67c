"""The verbs of chat that only show something."""

from pinard_bot.inbound.verbs.call import Call
from pinard_bot.model.cards import help_card, more_help_card, status_card
from pinard_core.bus.sign_in import LINK_LIFE, SURFACE, Holder, personal_link
from pinard_core.features.budgets.model import CostQuery, Costs, check_days, narrowed
from pinard_core.features.diffs.views import files_card, patch_card
from pinard_core.features.freeze.model import Freeze
from pinard_core.features.history.model.audit import AuditQuery
from pinard_core.features.history.model.digest import Report, ShowDigest, report_card
from pinard_core.features.history.views import explain, why_card
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Card, Part
from pinard_core.model.diffs import Diff, DiffQuery, part_for
from pinard_core.model.errors import UsageError
from pinard_core.model.sessions import Session, workers_in

_MOST_ENDED = 10
_MOST_COSTS = 20


async def _status(call: Call) -> None:
    view = call.context.view
    problems = [text for health in await call.context.bus.health() for text in health.problems.values()]
    freezes = [freeze.sentence for freeze in view.live(Freeze).values()]
    ended = await view.ended_records(Session) if call.request.all else []
    latest = {one.id: one for one in sorted(ended, key=lambda one: one.since)[-_MOST_ENDED:]}
    sessions = [_redacted(call, session) for session in workers_in({**latest, **view.live(Session)}).values()]
    call.tell(status_card(sessions, len(view.live(Ask)), problems, freezes))


async def _why(call: Call) -> None:
    view = call.context.view
    session = await view.session(call.request.session)
    reasons = explain(session, view.live(Ask).values(), view.live(Session).values())
    call.tell(why_card(_redacted(call, session), reasons))


def _redacted(call: Call, session: Session) -> Session:
    """The task is redacted before a card clips it, which could cut a secret in two."""
    return session.but(task=call.context.poster.redact(session.task))


async def _diff(call: Call) -> None:
    session = (await call.context.view.session(call.request.session)).id
    part = part_for(call.request.file.strip().strip("`\"'“”‘’"))
    diff = await call.query(DiffQuery(speaker=call.incoming.speaker, session=session, part=part), Diff)
    call.tell((patch_card if part.path else files_card)(session, diff))


async def _digest(call: Call) -> None:
    call.tell(report_card(await call.query(ShowDigest(speaker=call.incoming.speaker), Report)))


async def _cost(call: Call) -> None:
    request = call.request
    query = CostQuery(speaker=call.incoming.speaker, days=check_days(request.days))
    call.tell(cost_card(await call.query(narrowed(query, f"{request.grouping} by {request.by}"), Costs)))


def cost_card(costs: Costs) -> Card:
    most, parts = _MOST_COSTS // len(costs.rows), []
    for scope, rows in costs.rows.items():
        lines = [f"{row.name}: {row.words}" for row in rows[:most]]
        if more := len(rows) - len(lines) + costs.left_out[scope]:
            lines.append(f"And {more} more, which `pinard cost` lists.")
        if lines:
            parts.append(Part(label=f"By {'project' if scope == 'vigne' else scope}", text="\n".join(lines)))
    return Card(
        title=costs.title, parts=tuple(parts), footer="As the agents report it. Try: cost person today"
    )


async def _audit(call: Call) -> None:
    """The daemon reads the words, in which `who=sam` stands for `--who sam`."""
    given = ((each, call.request.values[each.key]) for each in call.request.row.options)
    terms = (each.name if each.is_switch else f'{each.name}="{value}"' for each, value in given if value)
    query = AuditQuery(speaker=call.incoming.speaker, text=" ".join([*terms, call.request.text]).strip())
    call.tell(await call.query(query, Card))


async def _dashboard(call: Call) -> None:
    """Give the speaker a sign-in link of their own."""
    if call.actor.speaker.surface == SURFACE:
        # Or a sign-in could renew itself for ever.
        raise UsageError("For another browser, ask in chat, or run `pinard dashboard` on Pinard's machine.")
    holder = Holder(name=call.actor.name, account=None if call.context.local else call.actor.speaker)
    minutes = LINK_LIFE.seconds // 60
    card = Card(
        title="Your link to the dashboard",
        parts=(Part(style="markdown", text=f"<{await personal_link(call.context.bus, holder)}>"),),
        footer=f"It works once, within {minutes} minutes. Whoever opens it is signed in as you.",
    )
    call.tell(card)


async def _help(call: Call) -> None:
    word = call.request.subject
    call.tell(more_help_card(word) if word else help_card(call.context.view.directory.vignes))


HANDLERS = {
    "status": _status,
    "why": _why,
    "diff": _diff,
    "digest": _digest,
    "cost": _cost,
    "audit": _audit,
    "dashboard": _dashboard,
    "help": _help,
}
