"""The pages that are one list: plans, schedules and notifications."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from markupsafe import Markup

from pinard_bot.model.cards import PRIORITY_TONES
from pinard_bot.web.inbox import Notice
from pinard_bot.web.pages.frame import Page
from pinard_bot.web.pages.markup import badge, empty, h, joined, moment, outside_link, session_path
from pinard_bot.web.pages.plans import plan_html
from pinard_bot.web.pages.regions import Region, Rows, batched
from pinard_bot.web.pages.schedules import schedule_html
from pinard_bot.web.pages.tiles import name_of
from pinard_core.features.plans.model import Plan
from pinard_core.features.schedules.model import ScheduleState
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session
from pinard_core.model.titles import names_in, titled

S = TypeVar("S", bound=Stored)

_MOST_ENDED_PLANS = 10


async def _follow(
    page: Page,
    kind: type[S],
    draw: Callable[[S], Awaitable[Markup]],
    order: Callable[[S], float | str],
    otherwise: Markup,
    ended: Iterable[S] | None = None,
) -> None:
    """The live records of a kind. With `ended`, those too, and a record stays when it ends."""
    rows = Rows(".stack")
    drawn: dict[str, tuple[float | str, Markup]] = {}
    changes: asyncio.Queue[S] = asyncio.Queue()

    async def show(*records: S) -> None:
        for record in records:
            drawn[record.id] = order(record), await draw(record)
            if record.ended and ended is None:
                del drawn[record.id]
        rows.show({id: drawn[id][1] for id in sorted(drawn, key=drawn.__getitem__)}, otherwise)

    async def keep_up() -> None:
        while True:
            await show(await changes.get())

    page.on_change(lambda record: changes.put_nowait(record) if isinstance(record, kind) else None)
    await show(*(ended or ()), *page.view.live(kind).values())
    page.run(keep_up)


async def plans(page: Page) -> None:
    async def draw(plan: Plan) -> Markup:
        return plan_html(plan, page.redact)

    advice = (
        "Give the conductor a goal with ",
        h("code", "ask"),
        ". Start its plan under Asks, and follow it here.",
    )
    way_on = h("a.button", "Type a command", href="/command") if page.steers else None
    ended = await page.lately_ended(Plan, _MOST_ENDED_PLANS)
    nothing = empty("No plans", advice, way_on)
    await _follow(page, Plan, draw, lambda plan: -plan.created_at.timestamp(), nothing, ended)


async def schedules(page: Page) -> None:
    async def draw(state: ScheduleState) -> Markup:
        sessions = await page.sessions_in(" ".join(f"{run.session} {run.reason}" for run in state.runs))
        return schedule_html(state, {id: each.title for id, each in sessions.items()}, page.clean)

    example = h("code", 'schedule add NAME PROJECT "0 9 * * 1-5" PROMPT')
    nothing = empty(
        "No schedules", "A schedule starts a session at set times. An admin adds one with ", example
    )
    # By name: in the order of their next runs, Pause would slide another card under the pointer.
    await _follow(page, ScheduleState, draw, lambda state: state.name.casefold(), nothing)


def notifications(page: Page) -> None:
    inbox, person = page.visit.inbox, page.visit.actor.name
    summary, rows = Region(".line.summary"), Rows(".notices")
    advice = (
        "News is kept here while ",
        h("code", "dashboard"),
        " is on in vignes.yaml, or among its notifiers.",
    )
    drawn: dict[tuple[int, bool], Markup] = {}

    def show() -> None:
        nonlocal drawn
        read = inbox.read_by(person)
        notices = {(notice.sequence, read.has(notice.sequence)): notice for notice in inbox.notices}
        drawn = {key: drawn.get(key) or _notice(page, each, read=key[1]) for key, each in notices.items()}
        rows.show({str(key[0]): html for key, html in drawn.items()}, empty("No notifications", advice))
        summary.show(_unread(inbox.unread(person), inbox.notices[0].sequence) if notices else Markup())

    show()
    page.on_notices(batched(show))
    page.on_action("read", lambda place: inbox.mark(person, lambda read: read.and_one(int(place))))
    page.on_action("read-all", lambda place: inbox.mark(person, lambda read: read.and_all(int(place))))


def _unread(count: int, newest: int) -> Markup:
    # The action names the newest one shown, so one that arrives during the click stays unread.
    mark = h("form", h("button.button", "Mark all as read"), data_action=f"read-all:{newest}")
    return joined((h("span.grow.muted", f"{count} unread" if count else "All read"), mark if count else None))


def _notice(page: Page, notice: Notice, *, read: bool) -> Markup:
    alert = notice.alert
    session = notice.session and page.redacted(notice.session)

    def find(id: str) -> Session | None:
        found = session if session and session.id == id else page.view.current(Session, id)
        return found and page.redacted(found)

    names = names_in(f"{alert.title}\n{alert.text}", find)
    called = name_of(session) if session and not session.private else alert.session
    mark = h("form", h("button.button.quiet", "Mark as read"), data_action=f"read:{notice.sequence}")
    return h(
        "article.notice",
        h(".line", h("h3.grow", titled(alert.title, names)), moment(alert.at)),
        alert.text and h("p.text", titled(alert.text, names)),
        h(
            ".line",
            badge(alert.priority.title(), PRIORITY_TONES.get(alert.priority, "neutral")),
            called and h("a", called, href=session_path(alert.session)),
            alert.url and outside_link("On the forge", alert.url),
            None if read else mark,
        ),
        data_unread=not read,
    )
