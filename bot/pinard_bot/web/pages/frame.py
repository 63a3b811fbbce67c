"""What every page has: its menu, its forms' way to the dispatch path, and changes from the bus."""

import contextlib
import secrets
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TypeVar

from markupsafe import Markup
from nicegui import background_tasks, ui
from nicegui.events import GenericEventArguments

from pinard_bot.inbound.dispatch import Dispatch
from pinard_bot.model.cards import said
from pinard_bot.model.fitting import reworded
from pinard_bot.model.privacy import visible_asks
from pinard_bot.web.access.sign_ins import Visit
from pinard_bot.web.pages.markup import card_html, h, joined
from pinard_bot.web.pages.regions import Region, Rows, box
from pinard_bot.web.pages.submissions import incoming_of
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Card
from pinard_core.model.errors import Unavailable, UsageError
from pinard_core.model.health import Health
from pinard_core.model.record import Stored
from pinard_core.model.roles import Actor, Directory, Role
from pinard_core.model.sessions import Session
from pinard_core.model.text import Redactor

S = TypeVar("S", bound=Stored)

_STATIC = Path(__file__).with_name("static")
# In the order of their names, so that `base` comes first.
HEAD = "".join(
    f"<{tag}>{file.read_text('utf-8')}</{tag}>"
    for tag, pattern in (("style", "*.css"), ("script", "*.js"))
    for file in sorted(_STATIC.glob(pattern))
)
# Ended records are looked for among this many changes, so that history slows no page down.
_RECENT_CHANGES = 20_000
# By title: the path, and the key that opens it.
_PAGES = {
    "Board": ("/", "b"),
    "Asks": ("/asks", "a"),
    "Plans": ("/plans", "p"),
    "Schedules": ("/schedules", "s"),
    "Notifications": ("/notifications", "i"),
    "Command": ("/command", ":"),
}


class Page:
    """One open page. It is made at the start of the page's function, which then draws inside `main`."""

    def __init__(
        self, visit: Visit, dispatch: Dispatch, redact: Redactor, title: str, width: str = ""
    ) -> None:
        self.visit, self.bus, self.view, self.redact = visit, visit.bus, visit.view, redact
        self.client = ui.context.client
        # The ids of what was submitted here.
        self.submitted: set[str] = set()
        # Given each answer, with the id of what it answers.
        self.show_answer: Callable[[str, Card], None] = self._toast
        self._dispatch, self._title, self._role = dispatch, title, visit.actor.role
        self._toasts: list[Card] = []
        self._toasted = ""
        self._listeners: list[Callable[[Stored], None]] = []
        ui.page_title(f"{title} · Pinard")
        Region("", h("a.skip.button", "Skip to the content", href="#content"))
        with box("header.top"):
            Region(".brand", brand(visit.vignoble.name))
            self._menu = Region("nav.menu", links(title, self._asks))
            Region(".tools", tools(visit.actor))
        self._problems = Region(".problems")
        with box(role="status"):
            self._answers = Rows(".answers.stack")
        self.main = box(f"main.page.{width}", id="content", tabindex="-1")
        ui.on("submitted", self._submit)
        ui.on("dismissed", lambda: self._answers.show({}))
        self.view.listeners.append(self._changed)
        self.client.on_delete(lambda: self.view.listeners.remove(self._changed))
        self.run(self._follow_problems)

    @property
    def steers(self) -> bool:
        """Whether to offer the controls. The dispatch path decides what is allowed."""
        return self.visit.actor.may(Role.OPERATOR)

    @property
    def _asks(self) -> int:
        return sum(not ask.covered_by for ask in visible_asks(self.view, self.visit.actor))

    def clean(self, card: Card) -> Card:
        return reworded(card, self.redact)

    def redacted(self, session: Session) -> Session:
        """The session with its secrets hidden, before a tile clips the task and could cut one in two."""
        return session.but(
            **{name: self.redact(getattr(session, name)) for name in ("task", "subject", "detail")}
        )

    def on_change(self, listener: Callable[[Stored], None]) -> None:
        self._listeners.append(listener)

    def on_filter(self, listener: Callable[[Mapping[str, str]], None]) -> None:
        ui.on("filtered", lambda event: listener(event.args))

    def run(self, work: Callable[[], Awaitable[None]]) -> None:
        """Run the work for as long as the page is open."""
        task = background_tasks.create(work(), name=f"page {self._title}")
        self.client.on_delete(lambda: task.cancel())

    async def lately_ended(self, kind: type[S], most: int) -> list[S]:
        """The latest ended records. None while the bus is down: the live ones are still worth a page."""
        if self.bus.connection.connected:
            with contextlib.suppress(Unavailable):
                after = max(0, self.view.revision - _RECENT_CHANGES)
                return (await self.view.ended_records(kind, after))[-most:]
        return []

    def _changed(self, record: Stored) -> None:
        if isinstance(record, Directory) and self.visit.actor.role != self._role:
            self.client.run_javascript("location.reload()")
        if isinstance(record, Ask):
            self._menu.show(links(self._title, self._asks))
        for listener in self._listeners:
            listener(record)

    async def _follow_problems(self) -> None:
        known: dict[str, list[str]] = {}
        async with contextlib.aclosing(self.bus.notes.entries("health.*", follow=True)) as entries:
            async for entry in entries:
                known[entry.key] = list(Health.model_validate_json(entry.value).problems.values())
                self._problems.show(joined(h("p", self.redact(t)) for ts in known.values() for t in ts))

    async def _submit(self, event: GenericEventArguments) -> None:
        ticket, id = int(event.args["ticket"]), f"web:{secrets.token_hex(8)}"

        async def answer(card: Card) -> None:
            if not self.client.is_deleted:
                self.show_answer(id, card)
                self.client.run_javascript(f"pinard.settle({ticket}, {int(card.tone != 'bad')})")

        if self.visit.actor.role is None:
            await answer(said("You are signed out. Get a new link, and try again.", "bad"))
            return
        try:
            incoming = incoming_of(event.args["action"], event.args["fields"], id, self.visit.speaker, answer)
        except UsageError as error:
            await answer(said(str(error), "bad"))
            return
        self.submitted.add(id)
        await self._dispatch.handle(incoming)

    def _toast(self, id: str, card: Card) -> None:
        self._toasts, self._toasted = [*(self._toasts if id == self._toasted else ()), card], id
        # A plain confirmation leaves by itself. A refusal or an answer stays until it is dismissed.
        brief = card.tone == "neutral" and not (card.title or card.footer or card.buttons)
        close = h("button.button.quiet", "\N{MULTIPLICATION SIGN}", aria_label="Dismiss", data_dismiss=True)
        rows = {
            f"{id} {number}": h(".brief" if brief else "", card_html(each), close)
            for number, each in enumerate(self._toasts)
        }
        self._answers.show(rows)


def brand(vignoble: str) -> Markup:
    return h("a", h("i", aria_hidden="true"), "Pinard", h("small", vignoble), href="/")


def links(current: str, asks: int) -> Markup:
    return joined(
        h(
            "a",
            title,
            h("span.count", str(asks)) if title == "Asks" and asks else None,
            href=path,
            data_key=key,
            aria_keyshortcuts=key,
            aria_current="page" if title == current else None,
        )
        for title, (path, key) in _PAGES.items()
    )


def tools(actor: Actor) -> Markup:
    spawn = h("a.button.primary", "New session", href="/spawn", data_key="n")
    theme = h("button.button.quiet", h("span.half"), aria_label="Light or dark", data_theme_switch=True)
    leave = h("button.button.quiet", "Sign out", title=f"{actor.name}, {actor.role}")
    sign_out = h("form", leave, method="post", action="/sign-out")
    return joined((theme, sign_out, spawn if actor.may(Role.OPERATOR) else None))
