"""The pages that are one list: asks, plans, schedules and notifications."""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

from markupsafe import Markup

from pinard_bot.model.cards import PRIORITY_TONES
from pinard_bot.model.queue_cards import entry_card, queue_of
from pinard_bot.web.pages.frame import Page
from pinard_bot.web.pages.markup import badge, card_html, empty, h, moment, outside_link, session_path
from pinard_bot.web.pages.regions import Rows
from pinard_bot.web.pages.tiles import name_of
from pinard_core.features.attention.model import Entry
from pinard_core.features.plans.model import Plan
from pinard_core.features.plans.views import plan_card
from pinard_core.features.schedules.model import ScheduleState, outlook
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.notifications import Alert
from pinard_core.model.record import Stored
from pinard_core.model.roles import Role
from pinard_core.model.sessions import Session
from pinard_core.system.service import retry_forever

S = TypeVar("S", bound=Stored)

_MOST_ENDED_PLANS = 10
_MOST_ALERTS = 500
_STANDINGS = {"others": "For someone else", "snoozed": "Snoozed"}


def _follow(
    page: Page,
    kind: type[S],
    draw: Callable[[S], Markup],
    order: Callable[[S], float],
    otherwise: Markup,
    ended: Iterable[S] | None = None,
) -> None:
    """The live records of a kind. With `ended`, those too, and a record stays when it ends."""
    rows = Rows(".stack")
    drawn = {r.id: (order(r), draw(r)) for r in (*(ended or ()), *page.view.live(kind).values())}

    def show() -> None:
        rows.show({id: drawn[id][1] for id in sorted(drawn, key=drawn.__getitem__)}, otherwise)

    def changed(record: Stored) -> None:
        if isinstance(record, kind):
            drawn[record.id] = order(record), draw(record)
            if record.ended and ended is None:
                del drawn[record.id]
            show()

    show()
    page.on_change(changed)


def asks(page: Page) -> None:
    rows = Rows(".stack")
    advice = "Permissions, questions and merges to approve show here the moment that they need someone."

    def draw(entry: Entry) -> Markup:
        ask = entry.ask
        session = page.view.current(Session, ask.session)
        name = name_of(page.redacted(session)) if session else ask.session
        source = h("a", name, href=session_path(ask.session)) if name else h("span.muted", ask.vigne)
        aside = badge(_STANDINGS[entry.standing], "neutral") if entry.standing in _STANDINGS else None
        above = h(".line", h("span.buttons", aside, source), moment(ask.created_at))
        return card_html(page.clean(entry_card(entry, page.visit.actor)), above)

    def show() -> None:
        entries = queue_of(page.view, page.visit.actor)
        rows.show({entry.ask.id: draw(entry) for entry in entries}, empty("Nothing is waiting", advice))

    show()
    page.on_change(lambda record: show() if isinstance(record, Ask | Session) else None)


async def plans(page: Page) -> None:
    def draw(plan: Plan) -> Markup:
        started = [step for step in plan.steps if step.session]
        links = [h("a", step.name, href=session_path(step.session)) for step in started]
        above = h(".line", h("span.buttons", links), moment(plan.created_at))
        return card_html(page.clean(plan_card(plan)), above)

    advice = (
        "Give the conductor a goal with ",
        h("code", "ask"),
        ". Start its plan under Asks, and follow it here.",
    )
    nothing = empty("No plans", advice, h("a.button", "Type a command", href="/command"))
    ended = await page.lately_ended(Plan, _MOST_ENDED_PLANS)
    _follow(page, Plan, draw, lambda plan: -plan.created_at.timestamp(), nothing, ended)


def schedules(page: Page) -> None:
    def draw(state: ScheduleState) -> Markup:
        switch = "pause" if state.enabled else "resume"
        buttons = (
            Button(label="Run now", action=f"schedule:{state.name}:run"),
            Button(label=switch.title(), action=f"schedule:{state.name}:{switch}"),
        )
        card = Card(
            title=state.name,
            parts=(Part(text=state.title),) if state.title else (),
            buttons=buttons if page.visit.actor.may(Role.ADMIN) else (),
            footer=" · ".join(filter(None, (state.project, state.cron, state.timezone))),
        )
        status = badge(outlook(state), "good" if state.next_run else "neutral")
        return card_html(
            page.clean(card), h(".line", status, moment(state.next_run) if state.next_run else None)
        )

    example = h("code", 'schedule add NAME PROJECT "0 9 * * 1-5" PROMPT')
    nothing = empty(
        "No schedules", "A schedule starts a session at set times. An admin adds one with ", example
    )
    _follow(page, ScheduleState, draw, lambda s: s.next_run.timestamp() if s.next_run else math.inf, nothing)


def notifications(page: Page) -> None:
    rows = Rows(".stack")
    drawn: deque[tuple[str, Markup]] = deque(maxlen=_MOST_ALERTS)
    advice = (
        "News is kept here while ",
        h("code", "dashboard"),
        " is on in vignes.yaml, or among its notifiers.",
    )
    nothing = empty("No notifications", advice)
    cursor = 0

    async def read(*, follow: bool) -> None:
        nonlocal cursor
        async with contextlib.aclosing(page.bus.alerts(cursor, follow=follow)) as alerts:
            async for alert, cursor in alerts:
                drawn.appendleft((str(cursor), _alert(alert)))
                if follow:
                    rows.show(dict(drawn))

    async def keep_up() -> None:
        await retry_forever(lambda: read(follow=False))
        rows.show(dict(drawn), nothing)
        await read(follow=True)

    page.run(keep_up)


def _alert(alert: Alert) -> Markup:
    links = (
        alert.session and h("a", alert.session, href=session_path(alert.session)),
        alert.url and outside_link("On the forge", alert.url),
    )
    parts = (Part(text=alert.text),) if alert.text else ()
    card = Card(title=alert.title, tone=PRIORITY_TONES.get(alert.priority, "neutral"), parts=parts)
    above = h(".line", h("span.buttons", badge(alert.priority.title(), card.tone), links), moment(alert.at))
    return card_html(card, above)
