"""What every page has: its menu, its forms' way to the dispatch path, and changes from the bus."""

import asyncio
import contextlib
import secrets
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TypeVar

from nicegui import background_tasks, ui
from nicegui.events import GenericEventArguments

from pinard_bot.inbound.dispatch import Dispatch
from pinard_bot.model.cards import said
from pinard_bot.model.fitting import reworded
from pinard_bot.model.platform import Incoming
from pinard_bot.web.access.sign_ins import Visit
from pinard_bot.web.pages import header, outages
from pinard_bot.web.pages.buttons import usable
from pinard_bot.web.pages.markup import card_html, h, joined
from pinard_bot.web.pages.regions import Region, Rows, batched, box
from pinard_bot.web.pages.submissions import incoming_of
from pinard_core.features.freeze.model import Freeze
from pinard_core.model.asks import Ask
from pinard_core.model.cards import Card
from pinard_core.model.errors import PinardError, Refused, Unavailable
from pinard_core.model.health import Health
from pinard_core.model.privacy import may_see, visible_asks
from pinard_core.model.record import Stored
from pinard_core.model.roles import Directory, Role
from pinard_core.model.sessions import Session
from pinard_core.model.text import Redactor
from pinard_core.model.titles import ids_in, names_in, own_words, titled_card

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
_OUTAGE_LOOK_SECONDS = 2
# With no answer by then, a page looks whether the daemon is down.
_SLOW_SECONDS = 0.5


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
        self._actions: dict[str, Callable[[str], Awaitable[None]]] = {}
        # The forms that wait on the bus for a daemon that is down.
        self._saved: set[str] = set()
        ui.page_title(f"{title} · Pinard")
        Region("", h("a.skip.button", "Skip to the content", href="#content"))
        with box("header.top"):
            Region(".brand", header.brand(visit.vignoble.name))
            self._menu = Region("nav.menu")
            Region(".tools", header.tools(visit.actor))
        self._freezes = Region(".freezes")
        self._problems = Region(".problems")
        with box(".dock", role="status"):
            # The browser fills this one, when it cannot reach the server.
            Region(".offline")
            self._outage = Region(".outage")
            self._answers = Rows(".answers")
        self.main = box(f"main.page.{width}", id="content", tabindex="-1")
        ui.on("submitted", self._submit)
        self.view.listeners.append(self._changed)
        self.client.on_delete(lambda: self.view.listeners.remove(self._changed))
        self._show_menu()
        self._show_menu_soon = batched(self._show_menu)
        self.on_notices(self._show_menu_soon)
        self._show_freezes()
        self.run(self._follow_problems)
        self.run(self._follow_outages)

    @property
    def steers(self) -> bool:
        """Whether to offer the controls. The dispatch path decides what is allowed."""
        return self.visit.actor.may(Role.OPERATOR)

    @property
    def _asks(self) -> int:
        return sum(not ask.covered_by for ask in visible_asks(self.view, self.visit.actor))

    def clean(self, card: Card) -> Card:
        """The card as this person gets it: with no secrets, and no button that would only refuse."""
        asks, sessions = partial(self.view.current, Ask), partial(self.view.current, Session)
        return usable(reworded(card, self.redact), self.visit.actor, asks, sessions)

    def redacted(self, session: Session) -> Session:
        """The session with its secrets hidden, before a tile clips the task and could cut one in two."""
        return session.but(
            **{name: self.redact(getattr(session, name)) for name in ("task", "subject", "detail")}
        )

    def on_change(self, listener: Callable[[Stored], None]) -> None:
        self._listeners.append(listener)

    def on_filter(self, listener: Callable[[Mapping[str, str]], None]) -> None:
        ui.on("filtered", lambda event: listener(event.args))

    def on_notices(self, listener: Callable[[], None]) -> None:
        """Call the listener when a notification arrives or is read."""
        self.visit.inbox.listeners.append(listener)
        self.client.on_delete(lambda: self.visit.inbox.listeners.remove(listener))

    def on_action(self, name: str, handler: Callable[[str], Awaitable[None]]) -> None:
        """Handle the forms whose action is `name:argument` here, and not in the dispatch path."""
        self._actions[name] = handler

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

    async def sessions_in(self, text: str) -> dict[str, Session]:
        """The sessions that the text names by id and this person may see, with their secrets hidden."""
        found = {}
        for id in ids_in(text):
            with contextlib.suppress(Unavailable):
                session = await self.view.get(Session, id)
                if session and may_see(self.view, self.visit.actor, session):
                    found[id] = self.redacted(session)
        return found

    def _show_menu(self) -> None:
        counts = {"Asks": self._asks, "Notifications": self.visit.inbox.unread(self.visit.actor.name)}
        self._menu.show(header.links(self._title, counts))

    def _show_freezes(self) -> None:
        self._freezes.show(header.freeze_banners(self.view.live(Freeze).values(), self.visit.actor))

    def _changed(self, record: Stored) -> None:
        if isinstance(record, Directory) and self.visit.actor.role != self._role:
            self.client.run_javascript("location.reload()")
        if isinstance(record, Ask):
            self._show_menu_soon()
        if isinstance(record, Freeze):
            self._show_freezes()
        for listener in self._listeners:
            listener(record)

    async def _follow_problems(self) -> None:
        known: dict[str, list[str]] = {}
        async with contextlib.aclosing(self.bus.notes.entries("health.*", follow=True)) as entries:
            async for entry in entries:
                known[entry.key] = list(Health.model_validate_json(entry.value).problems.values())
                self._problems.show(joined(h("p", self.redact(t)) for ts in known.values() for t in ts))

    async def _follow_outages(self) -> None:
        while True:
            down = await outages.outage(self.bus, self.visit.principal)
            self._outage.show(h("p", down) if down else joined(None))
            if not down:
                self._saved.clear()
            await asyncio.sleep(_OUTAGE_LOOK_SECONDS)

    async def _submit(self, event: GenericEventArguments) -> None:
        ticket, id = int(event.args["ticket"]), f"web:{secrets.token_hex(8)}"
        action, fields = event.args["action"], event.args["fields"]
        self.client.run_javascript(f"pinard.heard({ticket})")

        def settle(*, accepted: bool) -> None:
            if not self.client.is_deleted:
                self.client.run_javascript(f"pinard.settle({ticket}, {int(accepted)})")

        async def answer(card: Card, *, keep_text: bool = False) -> None:
            card = titled_card(card, names_in(words := own_words(card), (await self.sessions_in(words)).get))
            if not self.client.is_deleted:
                self.show_answer(id, self.clean(card))
            settle(accepted=card.tone != "bad" and not keep_text)

        name, _, argument = action.partition(":")
        try:
            if self.visit.actor.role is None:
                raise Refused("You are signed out. Get a new link, and try again.")
            if not self.bus.connection.connected:
                raise Unavailable(outages.NOT_SENT)
            if name in self._actions:
                await self._actions[name](argument)
                settle(accepted=True)
            else:
                incoming = incoming_of(action, fields, id, self.visit.speaker, answer)
                waits = partial(answer, said(outages.SAVED, "attention"), keep_text=True)
                await self._hand_over(incoming, f"{action} {fields}", waits)
        except PinardError as error:
            await answer(said(str(error), "bad"))

    async def _hand_over(self, incoming: Incoming, form: str, waits: Callable[[], Awaitable[None]]) -> None:
        """Dispatch a form. If it must wait for the daemon, `waits` says so, and a repeat is not sent."""
        daemon_is_down = partial(outages.daemon_is_down, self.bus, self.visit.principal)
        if form in self._saved and await daemon_is_down():
            await waits()
            return
        self.submitted.add(incoming.id)
        handling = background_tasks.create(self._dispatch.handle(incoming), name=incoming.id)
        await asyncio.wait([handling], timeout=_SLOW_SECONDS)
        if not handling.done() and await daemon_is_down():
            self._saved.add(form)
            await waits()

    def _toast(self, id: str, card: Card) -> None:
        self._toasts, self._toasted = [*(self._toasts if id == self._toasted else ()), card], id
        # A plain confirmation leaves by itself. A refusal or an answer stays until it is dismissed.
        brief = card.tone == "neutral" and not (card.title or card.footer or card.buttons)
        close = h("button.button.quiet", "\N{MULTIPLICATION SIGN}", aria_label="Dismiss", data_dismiss=True)
        rows = {
            f"{id} {number}": h(".toast.brief" if brief else ".toast", card_html(each), close)
            for number, each in enumerate(self._toasts)
        }
        self._answers.show(rows)
