"""The verbs of chat that only show something."""

import asyncio
from functools import partial

from pinard_bot.inbound.verbs.call import Call
from pinard_bot.model.cards import help_card, more_help_card, status_card
from pinard_bot.model.diff_cards import change_card, files_to_show
from pinard_bot.model.fitting import whole_text
from pinard_bot.model.platform import Click, Command
from pinard_bot.outbound.poster import Slot
from pinard_core.bus.sign_in import LINK_LIFE, SURFACE, Holder, personal_link
from pinard_core.features.budgets.model import CostQuery, Costs, check_days, narrowed
from pinard_core.features.diffs.views import files_card, patch_card
from pinard_core.features.freeze.model import Freeze
from pinard_core.features.history.model.audit import AuditQuery
from pinard_core.features.history.model.digest import Report, ShowDigest, report_card
from pinard_core.features.history.views import explain, why_card
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Card, Part
from pinard_core.model.errors import UsageError
from pinard_core.model.names import digest
from pinard_core.model.privacy import may_see, require_sight, visible_asks
from pinard_core.model.sessions import Session, workers_in
from pinard_core.model.workspaces.diffs import Diff, DiffPart, DiffQuery, part_for

_MOST_ENDED = 10
_MOST_COSTS = 20


async def _status(call: Call) -> None:
    context, view, at = call.context, call.context.view, call.incoming.origin
    problems = [text for health in await context.bus.health() for text in health.problems.values()]
    freezes = [freeze.sentence for freeze in view.live(Freeze).values()]
    ended = await view.ended_records(Session) if call.request.all else []
    owner = call.actor.name if call.request.whose else None
    ended = sorted((one for one in ended if owner in (None, one.started_by)), key=lambda one: one.since)
    found = workers_in({**{one.id: one for one in ended[-_MOST_ENDED:]}, **view.live(Session)})
    wanted = [session for session in found.values() if owner in (None, session.started_by)]
    sessions = [_redacted(call, session) for session in wanted if may_see(view, call.actor, session, at)]
    card = status_card(
        sessions,
        len(visible_asks(view, call.actor, at)),
        problems,
        freezes,
        surface=context.platform.name,
        hidden=len(wanted) - len(sessions),
        limit=context.poster.limits.card_characters,
    )
    call.tell(card)


async def _why(call: Call) -> None:
    view, session = call.context.view, await _session(call)
    reasons = explain(
        session, visible_asks(view, call.actor, call.incoming.origin), view.live(Session).values()
    )
    call.tell(why_card(_redacted(call, session), reasons))


async def _session(call: Call) -> Session:
    view = call.context.view
    return require_sight(view, call.actor, await view.session(call.request.session), call.incoming.origin)


def _redacted(call: Call, session: Session) -> Session:
    """The task is redacted before a card clips it, which could cut a secret in two."""
    redact = call.context.poster.redact
    return session.but(task=redact(session.task), subject=redact(session.subject))


async def _diff(call: Call) -> None:
    session = await _session(call)
    part = part_for(call.request.file.strip().strip("`\"'“”‘’"))
    in_thread = call.context.notes.session_at(call.incoming.origin) == session.id and not call.context.local
    if not part.path and (in_thread or isinstance(call.incoming, Click)):
        await _show_change(call, session)
    else:
        call.tell((patch_card if part.path else files_card)(session.id, await _part(call, session, part)))


async def _part(call: Call, session: Session, part: DiffPart) -> Diff:
    return await call.query(DiffQuery(speaker=call.incoming.speaker, session=session.id, part=part), Diff)


async def _show_change(call: Call, session: Session) -> None:
    """Post the whole change in the session's thread, once for each state of it."""
    context, commit = call.context, _commit_on_card(call, session)
    diff = await _part(call, session, DiffPart(head=commit))
    parts = (DiffPart(base=diff.base, head=diff.head, path=file.path) for file in files_to_show(diff))
    card = change_card(diff, await asyncio.gather(*(_part(call, session, part) for part in parts)), commit)
    place = context.thread_of(session.id)
    if context.local or not (place and diff.file_count):
        call.tell(card)
        return
    # By what it shows, as a commit and its tree have different names.
    slot = Slot("notice", session.id, f"diff {digest(whole_text(card), 16)}")
    if context.poster.posted(slot):
        call.tell(card)
        return
    # Not awaited, so that a thread that takes no posts holds up none of its replies.
    context.tasks.schedule(slot, partial(context.poster.deliver, slot, place, card))
    if isinstance(call.incoming, Command) or call.incoming.origin.thread != place.thread:
        call.say("The diff is in the thread.")


def _commit_on_card(call: Call, session: Session) -> str:
    """The commit of the ask whose button was clicked. The workspace may have moved on from it."""
    for ask in call.context.view.live(Ask).values():
        if ask.session == session.id and isinstance(call.incoming, Click) and ask.details.commit:
            root = call.context.poster.posted(Slot("root", session.id))
            return "" if root and root.message == call.incoming.origin.message else ask.details.commit
    return ""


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
